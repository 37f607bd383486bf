import pytest
import torch
from torch_geometric.nn import GCNConv, SAGEConv
from torch_geometric.utils import from_scipy_sparse_matrix, remove_self_loops

from heri_datasets.baselines.posts.layers import GCNLayer, SAGELayer
from heri_spec.graph import LINK_TYPES
from tests.evaluation.city import make_city

GRAPH = make_city(posts=60).graph
pytestmark = [
    pytest.mark.parametrize("names", [("simple",), LINK_TYPES], ids=["simple", "links"]),
    pytest.mark.parametrize("widths", [(7, 3), (3, 7)], ids=["narrows", "widens"]),
]


def edges(name):
    return remove_self_loops(*from_scipy_sparse_matrix(GRAPH[name].to_scipy()))


def assert_same(layer, names, peer, parameters):
    """`parameters` pairs each of ours with the peer's."""
    with torch.no_grad():
        for ours, theirs in parameters:
            theirs.copy_(ours.normal_())
    x = torch.randn(60, layer.neighbours[0].in_features, dtype=torch.float64, requires_grad=True)
    outputs = layer(x, [layer.operator(GRAPH[name]) for name in names]), peer(x)
    torch.testing.assert_close(*outputs)
    direction = torch.randn_like(outputs[0])
    gradients = [
        torch.autograd.grad(output, [x, *weights], direction)
        for output, weights in zip(outputs, zip(*parameters, strict=True), strict=True)
    ]
    assert len(parameters) == len(list(layer.parameters()))
    torch.testing.assert_close(*gradients)


def test_gcn_matches_pyg(names, widths):
    torch.manual_seed(0)
    layer = GCNLayer(*widths, len(names)).double()
    convs = [GCNConv(*widths, bias=name == names[0]).double() for name in names]
    pairs = [(a.weight, b.lin.weight) for a, b in zip(layer.neighbours, convs, strict=True)]

    def peer(x):
        return sum(conv(x, *edges(name)) for conv, name in zip(convs, names, strict=True))

    assert_same(layer, names, peer, [*pairs, (layer.bias, convs[0].bias)])


def test_sage_matches_pyg(names, widths):
    torch.manual_seed(0)
    layer = SAGELayer(*widths, len(names)).double()
    convs = [SAGEConv(*widths, root_weight=n == names[0], bias=n == names[0]) for n in names]
    convs = [conv.double() for conv in convs]
    pairs = [(a.weight, b.lin_l.weight) for a, b in zip(layer.neighbours, convs, strict=True)]
    pairs += [(layer.own.weight, convs[0].lin_r.weight), (layer.own.bias, convs[0].lin_l.bias)]

    def peer(x):
        return sum(conv(x, edges(name)[0]) for conv, name in zip(convs, names, strict=True))

    assert_same(layer, names, peer, pairs)
