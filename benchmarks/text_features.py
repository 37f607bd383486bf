"""The text stage on real posts of Venice and Amsterdam, with no cached rows.

Run as `python -m benchmarks.text_features [TEXTS]`. Every side has its models loaded, and ours
also cleans, detects languages and labels. Only the comparison with ONNX Runtime is of the encoder
alone, and only the first build includes start-up.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import torch
from transformers import AutoModel, AutoTokenizer

from benchmarks.agreement import least_cosine
from benchmarks.timing import HEADER, heri, readable, report
from benchmarks.value_classifiers import write_recipe
from heri_builders.models.checkpoints import resolve_checkpoint
from heri_builders.models.devices import choose_precision
from heri_builders.models.onnx_graphs import import_onnxruntime
from heri_builders.net.fetch import Fetcher
from heri_builders.text.encoder import MAX_TOKENS, TextEncoder
from heri_builders.text.settings import DEFAULT_ENCODER, TextSettings
from heri_builders.text.stage import TextColumns, TextStage
from heri_builders.text.values.examples import CITIES, city_posts

BATCH = 32
WARM_UP = ["The old bridge", "La chiesa è molto bella.", "苏州的园林", "De oude molen"]
T = TypeVar("T")


class MeanToken(torch.nn.Module):
    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        states = self.network(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        mask = attention_mask[..., None]
        return (states * mask).sum(1) / mask.sum(1)


def timed(task: Callable[..., T], *arguments: object) -> tuple[T, float]:
    start = time.perf_counter()
    return task(*arguments), time.perf_counter() - start


def tokenised(tokenizer: Any, texts: list[str]) -> dict[str, torch.Tensor]:
    options = {"padding": True, "truncation": True, "max_length": MAX_TOKENS}
    inputs = tokenizer(texts, **options, return_tensors="pt")
    return {name: inputs[name] for name in ("input_ids", "attention_mask")}


@torch.inference_mode()
def plain_loop(tokenizer: Any, network: MeanToken, texts: list[str]) -> np.ndarray:
    batches = (texts[start : start + BATCH] for start in range(0, len(texts), BATCH))
    return torch.cat([network(**tokenised(tokenizer, batch)) for batch in batches]).numpy()


def onnx_loop(tokenizer: Any, network: MeanToken) -> Callable[[list[str]], np.ndarray]:
    """The exported network, on small batches of texts of like length, which wastes least."""
    example = tokenised(tokenizer, WARM_UP)
    axes = {name: {0: "text", 1: "token"} for name in example}
    with tempfile.TemporaryDirectory() as folder:
        file = f"{folder}/encoder.onnx"
        options = {"input_names": list(example), "dynamic_axes": axes, "dynamo": False}
        torch.onnx.export(network, tuple(example.values()), file, **options)
        runtime = import_onnxruntime()
        settings = runtime.SessionOptions()
        settings.intra_op_num_threads = torch.get_num_threads()
        session = runtime.InferenceSession(file, settings, providers=["CPUExecutionProvider"])

    def encode(texts: list[str]) -> np.ndarray:
        order = np.argsort([len(ids) for ids in tokenizer(texts, truncation=True)["input_ids"]])
        means = []
        for rows in np.split(order, range(8, len(order), 8)):
            inputs = tokenised(tokenizer, [texts[row] for row in rows])
            means.append(session.run(None, {k: v.numpy() for k, v in inputs.items()})[0])
        return np.concatenate(means)[np.argsort(order)]

    return encode


def run_stage(texts: list[str], precision: str) -> tuple[TextColumns, float]:
    with tempfile.TemporaryDirectory() as cache:
        settings = TextSettings.model_validate({"precision": precision})
        stage = TextStage(settings, language="it", cache_dir=cache)
        stage.run(pd.DataFrame({"text": WARM_UP}))
        return timed(stage.run, pd.DataFrame({"text": texts}))


def first_build(texts: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        words = pd.DataFrame({"text": texts})
        recipe = write_recipe(Path(folder), words, language="it", models={"precision": "float32"})
        os.environ["HERI_CACHE"] = f"{folder}/cache"
        duration, _ = heri("build", recipe)
    print(f"| First build of {len(texts)} texts, float32 | {readable(duration)} | | | 120 s |")


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    posts = pd.concat([city_posts(Fetcher(), city) for city in CITIES])["text"].drop_duplicates()
    # In the posts' own order, as a loop would get them.
    texts = posts.reset_index(drop=True).sample(count, random_state=0).sort_index().tolist()
    model = resolve_checkpoint(DEFAULT_ENCODER)
    tokenizer = AutoTokenizer.from_pretrained(model.path())
    network = MeanToken(AutoModel.from_pretrained(model.path(), dtype=torch.float32)).eval()
    print(HEADER)

    runs = {name: run_stage(texts, name) for name in dict.fromkeys(["float32", choose_precision()])}
    # The peers get the cleaned texts, so that all sides encode the same words.
    cleaned = [text for text in runs["float32"][0].revised_text if text]
    plain_loop(tokenizer, network, WARM_UP)
    expected, peer = timed(plain_loop, tokenizer, network, cleaned)
    for precision, (columns, ours) in runs.items():
        cosine = least_cosine(columns.features[columns.has_text, : expected.shape[1]], expected)
        task = f"{count:,} distinct texts, {precision} (cosine {cosine:.5f}), beside a plain loop"
        report(task, ours, peer, 3 if precision == "float32" else 6)

    some, exported = cleaned[:256], onnx_loop(tokenizer, network)
    exported(WARM_UP)
    expected, peer = timed(exported, some)
    found, ours = timed(TextEncoder(model, "float32").means, some)
    least_cosine(found, expected)
    report(f"The encoder on {len(some)} texts, float32, beside ONNX Runtime", ours, peer, 1)
    first_build(texts[:400])


if __name__ == "__main__":
    main()
