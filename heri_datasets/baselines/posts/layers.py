"""Graph layers on factored links. They equal PyG's `GCNConv` and `SAGEConv`, summed over graphs."""

from collections.abc import Sequence

import torch
from torch import nn

from heri_spec.graph import Graph, Operator


class GCNLayer(nn.Module):
    """The sum of `A @ x @ W` over the graphs, with a `W` for each."""

    def __init__(self, inputs: int, outputs: int, graphs: int) -> None:
        super().__init__()
        self.neighbours = nn.ModuleList(
            nn.Linear(inputs, outputs, bias=False) for _ in range(graphs)
        )
        self.bias = nn.Parameter(torch.zeros(outputs))

    @staticmethod
    def operator(links: Graph) -> Operator:
        return links.normalized("symmetric")

    def forward(self, x: torch.Tensor, operators: Sequence[Operator]) -> torch.Tensor:
        return _add_messages(self.bias, x, operators, self.neighbours)


class SAGELayer(nn.Module):
    """A post's own features, plus the plain mean of its neighbours' in each graph."""

    def __init__(self, inputs: int, outputs: int, graphs: int) -> None:
        super().__init__()
        self.neighbours = nn.ModuleList(
            nn.Linear(inputs, outputs, bias=False) for _ in range(graphs)
        )
        self.own = nn.Linear(inputs, outputs)

    @staticmethod
    def operator(links: Graph) -> Operator:
        return links.normalized("row", self_links=False, weighted=False)

    def forward(self, x: torch.Tensor, operators: Sequence[Operator]) -> torch.Tensor:
        return _add_messages(self.own(x), x, operators, self.neighbours)


def _add_messages(
    total: torch.Tensor, x: torch.Tensor, operators: Sequence[Operator], linears: nn.ModuleList
) -> torch.Tensor:
    for operator, linear in zip(operators, linears, strict=True):
        # The two products commute, so the graph multiplies the narrower side.
        widens = x.shape[1] <= total.shape[-1]
        total = total + (linear(operator @ x) if widens else operator @ linear(x))
    return total
