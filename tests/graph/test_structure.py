"""Every question about links has the expanded matrix's answer."""

import tracemalloc
from unittest.mock import patch

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components

from heri_spec.graph import Links, Multigraph, expansion, multigraph
from tests.graph.cases import LINK_TYPES, cities, off_diagonal, pairs, town


@given(cities())
def test_counts_and_degrees(city):
    for graph, dense in pairs(city):
        assert graph.shape == dense.shape == (len(graph), len(graph))
        assert graph.num_edges == np.count_nonzero(np.triu(dense, 1))
        for self_links, matrix in ((False, off_diagonal(dense)), (True, dense)):
            plain = graph.degree(self_links=self_links)
            assert plain.dtype == np.int64
            np.testing.assert_array_equal(plain, np.count_nonzero(matrix, axis=1))
            weighted = graph.degree(weighted=True, self_links=self_links)
            np.testing.assert_allclose(weighted, matrix.sum(axis=1), rtol=1e-13)


@given(cities())
def test_a_large_union_is_counted_as_a_small_one_is(city):
    with patch.object(multigraph, "MOST_POSTS_AS_BITS", 0):
        for graph, dense in pairs(city):
            np.testing.assert_array_equal(graph.degree(), np.count_nonzero(off_diagonal(dense), 1))


@given(cities())
def test_expansion(city):
    for graph, dense in pairs(city):
        matrix = graph.to_scipy()
        assert matrix.dtype == np.float64
        assert matrix.has_canonical_format
        assert matrix.nnz == np.count_nonzero(dense)
        np.testing.assert_array_equal(matrix.toarray(), dense)
        np.testing.assert_array_equal(nx.to_numpy_array(graph.to_networkx()), off_diagonal(dense))


@given(cities())
def test_neighbors_and_weights(city):
    for graph, dense in pairs(city):
        without = off_diagonal(dense)
        for post in range(len(graph)):
            graph.neighbors(post)[:] = -1  # The caller's own copy.
            assert graph.neighbors(post).tolist() == np.flatnonzero(without[post]).tolist()
            with_self = graph.neighbors(post, self_links=True)
            assert with_self.tolist() == np.flatnonzero(dense[post]).tolist()
        rows, columns = np.indices(dense.shape).reshape(2, -1)
        np.testing.assert_array_equal(graph.weights(rows, columns), dense.ravel())


@given(cities(), st.sampled_from([7, 200, 10**12]), st.booleans(), st.booleans())
def test_streamed_edges(city, batch_size, both_directions, self_links):
    for graph, dense in pairs(city):
        matrix = dense if self_links else off_diagonal(dense)
        matrix = matrix if both_directions else np.triu(matrix)
        batches = list(
            graph.edges(batch_size, both_directions=both_directions, self_links=self_links)
        )
        assert all(0 < len(rows) <= batch_size for rows, _, _ in batches)
        np.testing.assert_array_equal(
            np.hstack([np.empty((3, 0)), *batches]), [*matrix.nonzero(), matrix[matrix != 0]]
        )


@pytest.mark.parametrize("limit", ["BYTES_MARKED_AT_ONCE", "BYTES_OF_KEPT_ROWS"])
@given(cities())
def test_a_large_graph_is_listed_as_a_small_one_is(limit, city):
    for graph, dense in pairs(city):
        upper = np.triu(dense, 1)
        with patch.object(expansion, limit, 0):
            edges, matrix = np.hstack([np.empty((3, 0)), *graph.edges(500)]), graph.to_scipy()
        np.testing.assert_array_equal(edges, [*upper.nonzero(), upper[upper != 0]])
        np.testing.assert_array_equal(matrix.toarray(), dense)


def test_neighbors_in_a_large_graph():
    graph = Links(np.arange(9_000) % 3, np.eye(3))
    assert graph.neighbors(4).tolist() == [1, *range(7, 9_000, 3)]


def test_streaming_takes_flat_memory():
    graph = Links(np.zeros(4_000, int), [[1]])
    next(graph.edges(10_000))
    tracemalloc.start()
    count = sum(len(rows) for rows, _, _ in graph.edges(10_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 4_000 * 3_999 // 2
    assert peak < 2e6


@given(cities())
def test_connected_components(city):
    for graph, dense in pairs(city):
        count, labels = graph.connected_components()
        expected = connected_components(sparse.csr_array(dense), directed=False)
        assert (count, labels.tolist()) == (expected[0], expected[1].tolist())


@given(cities(), st.data())
def test_subgraphs(city, data):
    graph, dense = city
    posts = len(dense["simple"])
    indices = np.array(data.draw(st.lists(st.integers(0, posts - 1))), int)
    for rows in (indices, np.isin(np.arange(posts), indices)):
        part = graph.subgraph(rows)
        for name, matrix in dense.items():
            expected = matrix[rows][:, rows]
            np.testing.assert_array_equal(part[name].to_scipy().toarray(), expected)
            ones = np.ones(len(expected))
            np.testing.assert_allclose(graph[name].subgraph(rows) @ ones, expected @ ones)
        for name in city[0].links:
            assert set(part[name].groups) == set(range(part[name].kernel.shape[0]))


@given(cities(posts=130), cities(posts=130))
def test_shared_edges(old, new):
    for first, first_dense in pairs(old):
        for second, second_dense in pairs(new):
            both = (first_dense != 0) & (second_dense != 0)
            assert first.shared_edges(second) == np.count_nonzero(np.triu(both, 1))


@given(cities(), st.sampled_from([0, 1, 5, 1000]))
def test_samples_are_distinct_neighbors(city, count):
    for graph, dense in pairs(city):
        linked = off_diagonal(dense) != 0
        rows, drawn = graph.sample_neighbors(np.arange(len(graph)), count)
        assert linked[rows, drawn].all()
        assert len(set(zip(rows, drawn, strict=True))) == len(rows)
        expected = np.minimum(linked.sum(axis=1), count)
        np.testing.assert_array_equal(np.bincount(rows, minlength=len(graph)), expected)


def test_samples_are_uniform_and_seeded():
    for graph, dense in pairs(town()):
        post = np.count_nonzero(dense, axis=1).argmax()
        draws = [graph.sample_neighbors([post] * 10_000, 2, seed)[1] for seed in (1, 1, 2)]
        assert draws[0].tolist() == draws[1].tolist() != draws[2].tolist()
        counts = np.bincount(draws[0], minlength=len(dense))[off_diagonal(dense)[post] != 0]
        assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("count", [3, 60], ids=["drawn by chance", "drawn from a list"])
def test_a_generator_draws_anew_and_evenly_where_link_types_overlap(count):
    posts = np.arange(240)
    graph = Multigraph(a=Links(posts % 3, np.eye(3)), b=Links(posts % 4, np.eye(4)))["simple"]
    linked = posts[(posts % 3 == 0) | (posts % 4 == 0)][1:]
    assert sorted(graph.sample_neighbors([0], -1)[1]) == linked.tolist()
    random = np.random.default_rng(0)
    first, second = (graph.sample_neighbors([0] * 3_000, count, random)[1] for _ in range(2))
    assert first.tolist() != second.tolist()
    assert stats.chisquare(np.bincount(first)[linked]).pvalue > 0.001


def test_link_types_whose_groups_have_more_combinations_than_an_integer_holds():
    random, groups = np.random.default_rng(0), 70_000
    codes = random.choice([0, 1, groups - 1], (6, 200))
    links = {f"kind{n}": Links(each, sparse.eye_array(groups)) for n, each in enumerate(codes)}
    graph = Multigraph(**links)
    union = (codes[:, :, None] == codes[:, None, :]).any(axis=0)
    assert graph["simple"].shared_edges(graph["simple"]) == np.count_nonzero(np.triu(union, 1))
    rows, columns = np.indices(union.shape).reshape(2, -1)
    np.testing.assert_array_equal(graph["simple"].weights(rows, columns), union.ravel())


@pytest.mark.parametrize("groups", [200, 9_000])
def test_a_city_of_several_blocks_and_chunks(groups):
    random, posts = np.random.default_rng(groups), 9_000
    links, matrices = [], []
    for _ in LINK_TYPES:
        ends = random.integers(groups, size=(2, groups // 3))
        kernel = sparse.coo_array((random.random(groups // 3), ends), shape=(groups, groups))
        kernel = (kernel + kernel.T + sparse.eye_array(groups)).tocsr()
        codes = random.integers(groups, size=posts)
        links.append(Links(codes, kernel))
        matrices.append(kernel[codes][:, codes])
    simple, union = (
        Multigraph(**dict(zip(LINK_TYPES, links, strict=True)))["simple"],
        (sum(matrices) > 0).astype(float),
    )
    assert (simple.to_scipy() != union).nnz == 0
    assert (links[0].to_scipy() != matrices[0]).nnz == 0
    upper = sparse.triu(union, 1, "csr").sorted_indices()
    np.testing.assert_array_equal(np.hstack(list(simple.edges(50_000)))[:2], upper.nonzero())
    assert links[0].shared_edges(links[1]) == sparse.triu(matrices[0] * matrices[1], 1).nnz
    assert simple.shared_edges(links[2]) == links[2].num_edges
    x = random.normal(size=(posts, 512)).astype(np.float32)
    np.testing.assert_allclose(simple @ x, union @ x, atol=1e-4)


def test_no_posts():
    for graph in town()[0].subgraph([]).values():
        assert graph.num_edges == graph.shared_edges(graph) == 0
        assert list(graph.edges()) == []
        assert graph.connected_components()[0] == 0
        assert (graph.normalized() @ np.ones((0, 3))).shape == (0, 3)


def test_real_venice(shared):
    folder = shared / "mirror/Heri_Graphs/dataset_np/Venice"
    *published, union = (
        sparse.load_npz(folder / f"A_{name}.npz").tocsr() for name in ("TEM", "SOC", "SPA", "simp")
    )
    links = []
    for matrix in published:
        numbers = {}
        codes = [numbers.setdefault(row.tobytes(), len(numbers)) for row in matrix.toarray()]
        first = np.unique(codes, return_index=True)[1]
        links.append(Links(codes, matrix[first][:, first]))
    graphs = Multigraph(**dict(zip(LINK_TYPES, links, strict=True))).values()
    assert [graph.num_edges for graph in graphs] == [249_120, 242_576, 221_414, 534_513]
    x = np.random.default_rng(0).random((2_951, 9))
    for graph, matrix in zip(graphs, [*published, union], strict=True):
        assert (graph.to_scipy() != matrix).nnz == 0
        np.testing.assert_allclose(graph @ x, matrix @ x, rtol=1e-12)
