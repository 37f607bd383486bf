"""`@` gives the expanded matrix's answer, for NumPy and torch."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import eigsh

from heri_spec.errors import HeriError
from heri_spec.graph import Links, tensors
from tests.graph.cases import cities, normalized, off_diagonal, pairs, town

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.fixture(params=["cpu", "cuda's code on the cpu", pytest.param("cuda", marks=NO_GPU)])
def device(request, monkeypatch):
    if request.param in ("cpu", "cuda"):
        return request.param
    monkeypatch.setattr(tensors, "TORCH_DEVICES", {"cpu"})
    return "cpu"


def operators(graph, dense):
    yield graph.operator(), dense
    yield graph.operator(self_links=False), off_diagonal(dense)
    yield graph.operator(weighted=False), (dense != 0).astype(float)
    for kind, self_links in itertools.product(("symmetric", "row"), (True, False)):
        yield graph.normalized(kind, self_links=self_links), normalized(dense, kind, self_links)
    mean = graph.normalized("row", self_links=False, weighted=False)
    yield mean, normalized(dense, "row", self_links=False, weighted=False)


def assert_product(out, matrix, x):
    """Within rounding of the sum of magnitudes, as any way of summing is."""
    bound = 100 * np.finfo(out.dtype).eps * (abs(matrix) @ abs(x.astype(float)))
    assert out.shape == x.shape
    assert (abs(out - matrix @ x) <= bound).all()


@given(cities(), st.sampled_from([(), (1,), (5,), (128,), (131,)]), st.sampled_from(["f4", "f8"]))
def test_products_and_their_transposes(city, columns, dtype):
    for graph, dense in pairs(city):
        random, shape = np.random.default_rng(0), (len(graph), *columns)
        x = (random.uniform(1, 2, shape) * random.choice([-1, 1], shape)).astype(dtype)
        assert (graph @ x).dtype == dtype
        assert_product(graph @ x, dense, x)
        for operator, matrix in operators(graph, dense):
            assert_product(operator @ x, matrix, x)
            assert_product(operator.T @ x, matrix.T, x)


@pytest.mark.parametrize(
    ("given_type", "result_type"),
    [("?", "f8"), ("i1", "f8"), ("u8", "f8"), ("f2", "f2"), (">f4", "f4")],
)
def test_other_number_types(given_type, result_type):
    x = np.random.default_rng(0).integers(100, size=(300, 3)).astype(given_type)
    for graph, dense in pairs(town()):
        assert (graph @ x).dtype == result_type
        assert_product(graph @ x, dense, x)


def test_any_memory_layout(tmp_path):
    x = np.random.default_rng(0).normal(size=(300, 140)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(x.shape)
    views = [mapped, mapped[:, 3:9], x[::-1], x[:, ::-2], x[:, 7], x[:, :0], unaligned]
    views += [np.asfortranarray(x), np.broadcast_to(x[0], x.shape)]
    for (graph, dense), view in itertools.product(pairs(town()), views):
        assert_product(graph @ view, dense, view)


def test_a_huge_row_disturbs_only_its_neighbors():
    x = np.ones(300, np.float32)
    x[17] = 1e30
    for graph, dense in pairs(town()):
        assert_product(graph @ x, dense, x)


def test_the_mean_over_one_tiny_link_is_that_neighbor():
    graph = Links([0, 1], [[1, 2e-16], [2e-16, 1]])
    x = np.array([3, 5], np.float32)
    np.testing.assert_allclose(graph.normalized("row", self_links=False) @ x, [5, 3], rtol=1e-6)


def test_nan_and_infinity_reach_only_neighbors(device):
    x = np.random.default_rng(0).uniform(1, 2, (300, 4))
    x[5, 0], x[6, 1], x[7, 2], x[8:30, 2] = np.nan, np.inf, np.inf, -np.inf
    for graph, dense in pairs(town()):
        for operator, matrix in operators(graph, dense):
            expected = sparse.csr_array(matrix) @ x
            np.testing.assert_allclose(operator @ x, expected)
            np.testing.assert_allclose((operator @ torch.tensor(x, device=device)).cpu(), expected)


def test_negative_weights_multiply_but_do_not_normalise():
    graph = Links([0, 0, 1], [[1, -2], [-2, 1]])
    assert (graph @ [1, 2, 4]).tolist() == [-5, -5, -2]
    assert (graph.operator(self_links=False) @ [1, 2, np.inf]).tolist() == [-np.inf, -np.inf, -6]
    with pytest.raises(HeriError, match="weighted=False"):
        graph.normalized()


def test_results_stay_intact_while_memory_is_reused():
    graph = Links(np.arange(3_000) % 50, np.eye(50))
    x = np.ones((3_000, 128), np.float32)
    kept = [(graph @ x)[5:, 3], graph @ torch.ones(3_000, 128), memoryview(graph @ x)]
    for _ in range(6):
        graph @ (2 * x)
    assert all((np.asarray(result) == 60).all() for result in kept)


def test_calls_from_several_threads():
    graph, dense = town(3_000)
    inputs = np.random.default_rng(0).normal(size=(8, 3_000, 64))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: graph["simple"] @ x, inputs))
    np.testing.assert_allclose(results, dense["simple"] @ inputs, atol=1e-10)


def test_linear_operator():
    for graph, dense in pairs(town()):
        largest = eigsh(graph.to_linear_operator(), 1, v0=np.ones(300), return_eigenvectors=False)
        np.testing.assert_allclose(largest, np.linalg.eigvalsh(dense)[-1])
        rows, x = graph.normalized("row").to_linear_operator(), np.arange(600.0).reshape(300, 2)
        assert_product(rows.T @ x, normalized(dense, "row").T, x)


@pytest.mark.parametrize("shape", [(300,), (300, 5)])
def test_tensors_and_gradients(device, shape):
    x, upstream = np.random.default_rng(0).uniform(1, 2, (2, *shape)).astype(np.float32)
    for graph, dense in pairs(town()):
        for operator, matrix in operators(graph, dense):
            tensor = torch.tensor(x, device=device, requires_grad=True)
            out = (operator @ tensor).mul_(1)  # Layers change results in place.
            assert (out.dtype, out.device) == (tensor.dtype, tensor.device)
            out.backward(torch.tensor(upstream, device=device))
            assert_product(out.numpy(force=True), matrix, x)
            assert_product(tensor.grad.numpy(force=True), matrix.T, upstream)


def test_second_derivatives(device):
    operator = town(12)[0]["simple"].normalized("row", self_links=False)
    x = torch.linspace(0, 1, 24, dtype=torch.float64, device=device).view(2, 12).requires_grad_()
    assert torch.autograd.gradgradcheck(lambda x: (operator @ x.T) ** 2, x, nondet_tol=1e-12)


def test_other_tensor_types_and_autocast(device):
    graph, dense = town()
    types = {torch.bfloat16: torch.bfloat16, torch.float32: torch.float32, torch.bool: torch.double}
    for given_type, result_type in types.items():
        with torch.autocast(device):
            out = graph["simple"] @ torch.ones(300, dtype=given_type, device=device)
        assert torch.equal(out.cpu(), torch.tensor(dense["simple"].sum(axis=1)).to(result_type))


def test_an_operator_first_used_in_inference_mode_can_train(device):
    operator = town()[0]["simple"].normalized()
    with torch.inference_mode():
        expected = operator @ torch.ones(300, device=device)
    x = torch.zeros(300, device=device, requires_grad=True)
    (operator @ x).sum().backward()
    torch.testing.assert_close(x.grad, expected)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_post_without_links_gets_zeros_whatever_it_holds(bad):
    graph, x = Links([0, 1, 1], np.eye(2)), np.array([bad, 2, 3])
    assert (graph.operator(self_links=False) @ x).tolist() == [0, 3, 2]
    assert (graph.normalized(self_links=False) @ x).tolist() == [0, 3, 2]


@pytest.mark.parametrize("weight", [1e-50, 1e50])
@pytest.mark.parametrize("kind", ["symmetric", "row"])
def test_weights_beyond_single_precision_are_normalised(kind, weight, device):
    swap = Links([0, 1], [[1, weight], [weight, 1]]).normalized(kind, self_links=False)
    x = np.array([3, 5], np.float32)
    for out in (swap @ x, swap.T @ x, (swap @ torch.tensor(x, device=device)).cpu().numpy()):
        np.testing.assert_allclose(out, x[::-1], rtol=1e-6, strict=True)


def test_a_compiled_model_can_multiply():
    graph, dense = town()
    mean = graph["simple"].normalized("row")
    x = torch.rand(300, 1024, requires_grad=True)
    out = torch.compile(lambda x: (mean @ x) * 2, backend="eager")(x)
    out.sum().backward()
    matrix = 2 * normalized(dense["simple"], "row")
    assert_product(out.detach().numpy(), matrix, x.detach().numpy())
    assert_product(x.grad.numpy(), matrix.T, np.ones(x.shape))
