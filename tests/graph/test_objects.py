"""Making, opening, copying and refusing graphs."""

import copy
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import heri_spec
from benchmarks.cities import check_shape, generate_city, multigraph
from heri_spec.errors import HeriError, UnavailableError
from heri_spec.graph import Links, Multigraph, memory, queries, require_memory
from tests.graph.cases import LINK_TYPES, town

EYE = np.eye(2)


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    done = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    "form", [np.array, np.ndarray.tolist, sparse.csc_matrix, sparse.coo_array, sparse.dok_array]
)
def test_the_kernel_is_kept_exactly(form):
    kernel = np.array([[1 / 3, 2e-16, 0], [2e-16, 0, 0], [0, 0, 1]])
    links = Links(np.array([2, 0, 1], np.uint8), form(kernel))
    assert isinstance(links.kernel, sparse.csr_array)
    assert links.kernel.toarray().tolist() == kernel.tolist()
    assert (links.groups.tolist(), links.num_edges) == ([2, 0, 1], 1)


def test_stored_zeros_are_no_links():
    kernel = sparse.csr_array(([1.0, 0, 0, 1], [0, 1, 0, 1], [0, 2, 4]))
    assert Links([0, 1], kernel).num_edges == 0
    assert kernel.nnz == 4


def test_links_cannot_be_changed_behind_their_back():
    groups, kernel = np.array([0, 1], np.int32), sparse.csr_array(EYE)
    links = Links(groups, kernel)
    groups[:], kernel.data[:], links.degree()[:] = 0, 5, 9
    assert (links @ [1, 2]).tolist() == [1, 2]
    assert links.degree().tolist() == [0, 0]
    for array in (links.groups, links.kernel.data):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 7


@pytest.mark.parametrize(
    ("groups", "kernel", "message"),
    [
        ([0], [[1, 1], [0, 1]], r"symmetric, but \[0, 1\] is 1.0"),
        ([0], [[np.nan]], "finite"),
        ([0], sparse.csr_array([[np.inf]]), "finite"),
        ([0], np.ones((1, 2)), "square"),
        ([0], [1], "square"),
        ([0], [[1], [1, 2]], "array of numbers"),
        ([0], [["1"]], "real numbers"),
        ([0], sparse.csr_array(([1.0], [5], [0, 1]), shape=(1, 1)), "not a valid"),
        ([2], EYE, "below 2, but include 2"),
        ([-1], EYE, "include -1"),
        ([0.5], EYE, "integers"),
        ([[0]], EYE, "one-dimensional"),
    ],
)
def test_bad_parts(groups, kernel, message):
    with pytest.raises(HeriError, match=message):
        Links(groups, kernel)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda g: g @ np.ones(3), "each of the 2 posts"),
        (lambda g: g @ np.ones((2, 1, 1)), "vector or matrix"),
        (lambda g: g @ sparse.eye_array(2), "dense"),
        (lambda g: g @ np.array([1j, 2]), "real numbers"),
        (lambda g: g.neighbors(2), "below 2"),
        (lambda g: g.neighbors("5231"), "by its row"),
        (lambda g: g.subgraph([True]), "mask"),
        (lambda g: g.sample_neighbors([0], -2), "count"),
        (lambda g: g.edges(0), "batch_size"),
        (lambda g: g.weights([0], [0, 1]), "as many"),
        (lambda g: g.weights([0], [2]), "below 2"),
        (lambda g: g.normalized("column"), "symmetric, row"),
        (lambda g: g.shared_edges(g.subgraph([0])), "same 2 posts"),
        (lambda g: Multigraph(social=g, spatial=g.subgraph([0])), "spatial has 1"),
        (lambda g: Multigraph(temporal=g, social=EYE), "social must be Links"),
        (lambda g: Multigraph(social=g, topical=g)["visual"], "social, topical, simple"),
        (lambda g: Multigraph(), "at least one"),
        (lambda g: Multigraph(simple=g), "names the union"),
        (lambda g: Multigraph(social=g).only("spatial"), "no link type 'spatial'"),
        (
            lambda g: Multigraph(**dict.fromkeys("abcdefghi", g))["simple"] @ np.ones(len(g)),
            "up to 8",
        ),
    ],
)
def test_bad_use(use, message):
    with pytest.raises(HeriError, match=message):
        use(Links([0, 1], EYE))


def test_a_multigraph_is_a_mapping():
    graph = town()[0]
    assert list(graph) == ["temporal", "social", "spatial", "simple"]
    assert "visual" not in graph


def test_the_union_of_some_link_types():
    graph, dense = town()
    some = graph.only("spatial", "temporal")
    assert list(some) == ["spatial", "temporal", "simple"]
    union = (dense["spatial"] + dense["temporal"]) > 0
    np.testing.assert_array_equal(some["simple"].to_scipy().toarray(), union)


class Store:
    def __init__(self, missing=None):
        self.missing, self.loaded = missing, []

    def load(self, name):
        if name == self.missing:
            raise UnavailableError(name)
        self.loaded.append(name)
        return town()[0][name]


def test_deferred_links_load_once_and_only_when_used():
    store = Store(missing="spatial")
    graph = Multigraph.deferred(LINK_TYPES, store.load, len)
    assert [graph[name].num_edges for name in graph] == [8, 6, 7, 6]
    assert "social" in repr(dict(graph))
    assert store.loaded == []
    np.testing.assert_array_equal(graph["social"].to_scipy().toarray()[0], town()[1]["social"][0])
    assert len(graph["social"].groups) == 300
    assert store.loaded == ["social"]
    with pytest.raises(UnavailableError):
        graph["simple"].degree()
    store.missing = None
    np.testing.assert_array_equal(graph["simple"].degree(), town()[1]["simple"].sum(axis=1) - 1)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies_of_used_graphs(clone):
    x = np.arange(300.0)
    for graph in (town()[0], Multigraph.deferred(LINK_TYPES, Store().load, len)):
        for name in graph:
            mean = graph[name].normalized("row", self_links=False)
            expected = graph[name] @ x, mean @ x
            np.testing.assert_array_equal((clone(graph)[name] @ x, clone(mean) @ x), expected)


def test_stored_edge_counts_import_nothing_heavy():
    code = """
import sys
from heri_spec.graph import Multigraph
assert [g.num_edges for g in Multigraph.deferred(["spatial"], None, len).values()] == [7, 6]
print({"scipy", "numba", "torch", "networkx", "psutil"} & set(sys.modules))
"""
    assert run_python(code) == "set()"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_products_after_a_fork_and_at_exit():
    code = """
import atexit, multiprocessing, numpy as np
from heri_spec.graph import Links
graph = Links(np.arange(40_000) % 100, np.eye(100))
def product():
    return (graph @ np.ones((40_000, 128), np.float32)).mean()
product()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(product))
atexit.register(lambda: print(product()))
"""
    assert run_python(code, OMP_NUM_THREADS="2", NUMBA_NUM_THREADS="2").split() == ["400.0"] * 2


def test_works_where_compiled_code_cannot_be_kept(tmp_path):
    package = tmp_path / "heri_spec"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(heri_spec.__file__).parent, package, ignore=ignore)
    # A file in a folder's place stops root as well, which permissions do not.
    (blocked := package / "graph/__pycache__").touch()
    code = "import heri_spec.graph as g; print(g.__file__, g.Links([0, 0], [[1]]) @ [1, 2])"
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    printed = run_python(code, PYTHONPATH=str(tmp_path), **folders)
    assert printed == f"{package / 'graph/__init__.py'} [3. 3.]"


@pytest.mark.parametrize(("expand", "size"), [("to_scipy", "16,000.00 GB"), ("to_networkx", "GB")])
def test_an_expansion_that_cannot_fit_is_refused(expand, size):
    graph = Links(np.zeros(1_000_000, int), [[1]])
    with pytest.raises(HeriError, match=rf"499,999,500,000 edges .*{size}.* edges\(\)"):
        getattr(graph, expand)()


@pytest.mark.parametrize(
    ("own", "folder", "limit", "usage", "cache"),
    [
        ("0::/job/step", "job", "memory.max", "memory.current", "inactive_file"),
        (
            "4:memory:/docker/abc",
            "memory",
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "total_inactive_file",
        ),
    ],
)
def test_a_containers_limit_counts(tmp_path, monkeypatch, own, folder, limit, usage, cache):
    (tmp_path / "job/step").mkdir(parents=True)
    (tmp_path / "job/step/memory.max").write_text("max\n")
    (tmp_path / folder).mkdir(exist_ok=True)
    for name, text in {
        limit: 3 * 10**8,
        usage: 25 * 10**7,
        "memory.stat": f"{cache} {10**8}",
    }.items():
        (tmp_path / folder / name).write_text(f"{text}\n")
    (tmp_path / "own").write_text(f"7:cpu,cpuacct:/\n{own}\n")
    monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    require_memory(14 * 10**7, "It")
    with pytest.raises(HeriError, match=r"It would take 0\.16 GB, and 0\.15 GB"):
        require_memory(16 * 10**7, "It")


def test_benchmark_cities_have_the_shape_of_venice_xl():
    check_shape(multigraph(generate_city(seed=77)))
    with pytest.raises(AssertionError, match="Venice-XL has 2,734"):
        check_shape(town()[0])


def test_a_kernel_that_was_handed_out_cannot_change_the_graph():
    links = Links([0, 1], np.eye(2))
    kernel = links.kernel
    kernel.data = kernel.data * 3
    assert links.kernel.sum() == pickle.loads(pickle.dumps(links)).to_scipy().sum() == 2


def test_a_large_sparse_citys_edges_are_counted_without_visiting_every_pair(monkeypatch):
    monkeypatch.delattr(queries, "entries_in_rows")
    simple = multigraph(generate_city(seed=1, scale=2))["simple"]
    rows = range(0, len(simple), 5000)
    assert simple.degree()[rows].tolist() == [len(simple.neighbors(row)) for row in rows]
