"""Runs a Transformer encoder over texts, so that a text's numbers never depend on its batch.

Padding wastes about half of a plain batch, and a matrix product rounds differently when its shape
changes. So texts are laid end to end in packs of one fixed length, and attention runs on each
text's own span.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from heri_builders.models.batching import NamedArrays, single_threaded_workers
from heri_builders.models.checkpoints import Checkpoint, loading
from heri_builders.models.devices import Precision, choose_device, torch_dtype
from heri_builders.models.onnx_graphs import OnnxGraph
from heri_spec.errors import HeriError, needs_extra
from heri_spec.specs import load_spec

with needs_extra("build"):
    import torch
    from torch.nn.functional import scaled_dot_product_attention

MAX_TOKENS = 200  # As for the published features.
_PACK_TOKENS = 512
_PACKED_ATTENTION = "heri_packed"
# Where only attention mixes tokens and positions are absolute. Others read one text at a time.
_BERT_TYPES = ("bert", "electra")
_ROBERTA_TYPES = ("roberta", "xlm-roberta", "camembert")
T = TypeVar("T")


class Encoded(NamedTuple):
    """One text, and its tokens' states in every layer."""

    text: str
    layers: list[torch.Tensor]


@dataclass(frozen=True)
class TextEncoder:
    """A picklable handle. The weights load on first use, once in each process."""

    model: Checkpoint
    precision: Precision
    max_tokens: int = MAX_TOKENS

    def read(self, texts: Sequence[str], reading: Callable[[Encoded], T]) -> list[T]:
        """What `reading` makes of each text's states. It runs in threads that each use one core."""
        tokenizer, network = _load(self.model, self.precision)
        limit = min(self.max_tokens, _PACK_TOKENS, tokenizer.model_max_length)
        token_ids = tokenizer(list(texts), truncation=True, max_length=limit)["input_ids"]
        packable = _is_packable(network.config)
        lengths = [len(ids) for ids in token_ids]
        packs = _packs(lengths) if packable else [[row] for row in range(len(texts))]

        @torch.no_grad()
        def read_pack(rows: list[int]) -> list[tuple[int, T]]:
            spans = list(pairwise(accumulate((lengths[row] for row in rows), initial=0)))
            tokens = [token for row in rows for token in token_ids[row]]
            inputs = _packed_inputs(network, tokens, spans) if packable else {}
            inputs.setdefault("input_ids", torch.tensor([tokens], device=network.device))
            layers = network(**inputs, output_hidden_states=True).hidden_states
            return [
                (row, reading(Encoded(texts[row], [layer[0, start:end] for layer in layers])))
                for row, (start, end) in zip(rows, spans, strict=True)
            ]

        with single_threaded_workers() as workers:
            map_packs = workers.map if network.device.type == "cpu" else map
            by_row = dict(chain.from_iterable(map_packs(read_pack, packs)))
        return [by_row[row] for row in range(len(texts))]

    def means(self, texts: Sequence[str]) -> np.ndarray:
        """Each text's mean token in the last layer."""
        return np.stack(self.read(texts, lambda text: mean_state(text.layers[-1])))

    def __call__(self, texts: list[str]) -> NamedArrays:
        """The means, at the width of the feature table."""
        return {"embedding": np.stack([fit_width(mean) for mean in self.means(texts)])}


def mean_state(tokens: torch.Tensor) -> np.ndarray:
    """The mean of a text's tokens in one layer, in float32."""
    return tokens.float().cpu().numpy().mean(axis=0)


@cache
def feature_width() -> int:
    """How many columns the feature table has for an embedding."""
    return len(load_spec("heri_graphs").table("Textual_Features").block("embedding").names)


def fit_width(vector: np.ndarray) -> np.ndarray:
    """Pad with zeros, which keeps every distance, or project at random, which nearly does."""
    width = feature_width()
    if len(vector) <= width:
        return np.pad(vector, (0, width - len(vector)))
    return (vector @ _projection(len(vector), width)).astype(np.float32)


@cache
def _projection(inputs: int, outputs: int) -> np.ndarray:
    """Random orthogonal directions, scaled so that lengths stay the same on average."""
    # Unlike a Generator, RandomState promises the same stream in every version of NumPy.
    directions, _ = np.linalg.qr(np.random.RandomState(0).normal(size=(inputs, outputs)))
    return directions * (inputs / outputs) ** 0.5


def _packs(lengths: list[int]) -> list[list[int]]:
    """First-fit decreasing, which leaves next to no room unused."""
    packs: list[list[int]] = []
    room: list[int] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        place = next((i for i, free in enumerate(room) if free >= lengths[row]), len(room))
        if place == len(room):
            packs.append([])
            room.append(_PACK_TOKENS)
        packs[place].append(row)
        room[place] -= lengths[row]
    return packs


def _packed_inputs(network: Any, tokens: list[int], spans: list[tuple[int, int]]) -> dict[str, Any]:
    config = network.config
    first = config.pad_token_id + 1 if config.model_type in _ROBERTA_TYPES else 0
    positions = [first + step for start, end in spans for step in range(end - start)]
    filler = [0] * (_PACK_TOKENS - len(tokens))
    input_ids = torch.tensor([tokens + filler], device=network.device)
    return {
        "input_ids": input_ids,
        "position_ids": torch.tensor([positions + filler], device=network.device),
        "token_type_ids": torch.zeros_like(input_ids),
        "spans": spans,
    }


def _attend_within_spans(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    *,
    scaling: float,
    spans: list[tuple[int, int]],
    **unused: Any,
) -> tuple[torch.Tensor, None]:
    output = torch.zeros_like(query)
    if query.device.type == "cpu":  # There, spans this short are faster in float32.
        query, key, value = query.float(), key.float(), value.float()
    for start, end in spans:
        own = np.s_[:, :, start:end]
        output[own] = scaled_dot_product_attention(query[own], key[own], value[own], scale=scaling)
    return output.transpose(1, 2), None


class _OnnxLinear(torch.nn.Module):
    """A linear layer over a pack. ONNX Runtime multiplies float32 faster than torch's BLAS does."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        graph = OnnxGraph((_PACK_TOKENS, linear.in_features))
        weight, bias = linear.weight.detach().numpy(), linear.bias.detach().numpy()
        self._run = graph.compiled(graph.add("Gemm", graph.input, weight, bias, transB=1))

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(self._run(states[0].numpy()))[None]


def _is_packable(config: Any) -> bool:
    return config.model_type in _BERT_TYPES + _ROBERTA_TYPES


@cache
def _load(model: Checkpoint, precision: Precision) -> tuple[Any, Any]:
    # It takes seconds to import, and a city without text never needs it.
    with needs_extra("build"):
        from transformers import AttentionInterface, AutoConfig, AutoModel, AutoTokenizer

    AttentionInterface.register(_PACKED_ATTENTION, _attend_within_spans)
    folder = model.path()
    with loading(model):
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if config.is_encoder_decoder or not hasattr(config, "vocab_size"):
            raise HeriError(
                f"{model.name} is a {config.model_type} model, not a text encoder. Name one of "
                "the BERT kind, such as a sentence-transformers model."
            )
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        network = AutoModel.from_pretrained(
            folder,
            dtype=torch_dtype(precision),
            attn_implementation=_PACKED_ATTENTION if _is_packable(config) else None,
            use_safetensors=True,
            trust_remote_code=False,
        )
    network = network.to(choose_device()).eval()
    if _is_packable(config) and precision == "float32" and network.device.type == "cpu":
        layers = network.encoder
        linear = [name for name, part in layers.named_modules() if type(part) is torch.nn.Linear]
        for name in linear:
            layers.set_submodule(name, _OnnxLinear(layers.get_submodule(name)))
    return tokenizer, network
