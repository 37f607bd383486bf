import numpy as np
import pytest
import torch
from scipy.special import softmax

from heri_datasets.baselines.fusion.combiners import COMBINERS, FusionHead
from heri_datasets.baselines.fusion.layers import CombinerOptions, narrowing

TEXT = 24
NAMES = list(COMBINERS)


def made(number, text=TEXT, **others):
    """A combiner by its published number, with inputs for it."""
    torch.manual_seed(0)
    combiner = COMBINERS[NAMES[number - 1]](text, others, CombinerOptions()).eval()
    inputs = {name: torch.randn(5, width) for name, width in others.items()}
    return combiner.requires_grad_(False), torch.randn(5, text), inputs


def test_hidden_widths_are_the_published_ones():
    assert narrowing(768, 2, 4) == [192, 48, 12, 3]
    assert narrowing(30, 15, 4) == []


@pytest.mark.parametrize(
    ("number", "added"), list(enumerate([0, 30 + 6, 15 + 6, 15 + 3, 6, 0, 0, 0], start=1))
)
def test_output_widths_are_the_published_ones(number, added):
    combiner, text, inputs = made(number, text=768, categorical=30, numerical=6)
    assert combiner(text, inputs).shape[1] == combiner.width == 768 + added


def test_attention_follows_its_formula():
    combiner, text, inputs = made(6, categorical=7, numerical=3)
    pairs = zip([text, *inputs.values()], combiner.projections, strict=True)
    u = np.stack([x.numpy() @ layer.weight.numpy().T for x, layer in pairs])
    a = combiner.score.weight.numpy()[0]
    scores = u[0] @ a[:TEXT] + u @ a[TEXT:]
    shares = softmax(np.where(scores > 0, scores, 0.02 * scores), axis=0)
    np.testing.assert_allclose(combiner(text, inputs), (shares[..., None] * u).sum(0), atol=1e-5)


@pytest.mark.parametrize("size", [0.01, 10])
def test_gating_follows_its_formula(size):
    combiner, text, inputs = made(7, numerical=3)
    x, n, gate = text.numpy(), size * inputs["numerical"].numpy(), combiner.gates["numerical"][0]
    opening = np.maximum(np.hstack([x, n]) @ gate.weight.numpy().T + gate.bias.numpy(), 0)
    h = opening * (n @ combiner.shifts["numerical"].weight.numpy().T)
    alpha = np.minimum(1, 0.2 * np.linalg.norm(x, axis=1) / np.linalg.norm(h, axis=1))
    assert (alpha == 1).all() == (size < 1)
    combined = combiner(text, {"numerical": torch.from_numpy(n)})
    np.testing.assert_allclose(combined, x + alpha[:, None] * h, atol=1e-5)


def test_gating_survives_a_shift_of_zero():
    combiner, text, _ = made(7, numerical=3)
    combined = combiner.requires_grad_()(text, {"numerical": torch.zeros(5, 3)})
    combined.sum().backward()
    assert torch.equal(combined, text)
    assert all(parameter.grad.isfinite().all() for parameter in combiner.parameters())


def test_weighted_sum_follows_its_formula():
    combiner, text, inputs = made(8, numerical=3)
    layer = combiner.branches["numerical"][0]
    projected = inputs["numerical"] @ layer.weight.T + layer.bias
    expected = text + combiner.shares["numerical"] * projected
    np.testing.assert_allclose(combiner(text, inputs), expected, atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "others",
    [
        {},
        {"numerical": 1},
        {"categorical": 1},
        {"image": 200},
        {"categorical": 500, "numerical": 130, "image": 9},
    ],
    ids=str,
)
def test_every_input_and_parameter_takes_part(name, others):
    torch.manual_seed(0)
    options = CombinerOptions(combine_feat_method=name, mlp_act="tanh", use_simple_classifier=False)
    head = FusionHead(TEXT, others, 2, options)
    inputs = {key: torch.randn(6, width, requires_grad=True) for key, width in others.items()}
    head(torch.randn(6, TEXT), inputs).square().sum().backward()
    if name != "text_only":
        assert all(x.grad.any() for x in inputs.values())
        assert all(parameter.grad is not None for parameter in head.parameters())
    single = {key: x[:1] for key, x in inputs.items()}
    assert head(torch.randn(1, TEXT), single).shape == (1, 2)
