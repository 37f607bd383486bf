"""One full-batch GCN epoch on a synthetic city of Venice-XL's size, beside PyG. Needs 5 GB.

An epoch is a training step and a validation pass: two layers, 128 hidden columns, simple graph.
The peer gets every advantage: a normalised int32 CSR adjacency that is built beforehand, and a
backward pass that knows the matrix to be symmetric. Unaided, torch transposes it in every backward
pass, which takes several times as long and about 50 bytes an entry, or 15 GB.
"""

import argparse
import warnings
from types import SimpleNamespace

import numpy as np
import torch
from torch.nn import functional
from torch_geometric.nn import GCNConv
from torch_geometric.utils import spmm

from benchmarks import cities, timing
from heri_datasets.baselines import train
from heri_spec.specs import load_spec

TRAIN, VAL = 11_569, 19_961
EPOCHS = 10


class City(SimpleNamespace):
    def __len__(self) -> int:
        return len(self.ids)

    def has_table(self, name: str) -> bool:
        return True


def synthetic_city(columns: int) -> City:
    """Random features and labels on the generated graph."""
    graph = cities.multigraph(cities.generate_city(seed=0))
    cities.check_shape(graph)
    random, posts = np.random.default_rng(0), cities.POSTS

    def labels(head: str) -> SimpleNamespace:
        classes = load_spec("heri_graphs").vocabularies[head]
        probs = random.dirichlet(np.ones(len(classes)), posts).astype(np.float32)
        return SimpleNamespace(probs=probs, labelled=np.ones(posts, bool), classes=classes)

    x = random.standard_normal((posts, columns), dtype=np.float32)
    splits = np.split(random.permutation(posts), [TRAIN, TRAIN + VAL])
    return City(
        ids=np.arange(posts).astype(str),
        has_text=np.ones(posts, bool),
        x=x,
        visual=x[:, : columns // 2],
        textual=x[:, columns // 2 :],
        value_labels=labels("values"),
        attribute_labels=labels("attributes"),
        splits=dict(zip(("train", "val", "test"), splits, strict=True)),
        graph=graph,
    )


def our_epoch(city: City) -> float:
    """What one more epoch adds to a call of `train`."""

    def run(epochs: int) -> float:
        options = {"epochs": epochs, "patience": epochs, "device": "cpu"}
        return timing.seconds(lambda: train(city, "gcn", **options), repeats=1, warm_up=False)

    run(1)
    return (run(1 + EPOCHS) - run(1)) / EPOCHS


class SymmetricProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx, adjacency, x):
        ctx.adjacency = adjacency
        return spmm(adjacency, x)

    @staticmethod
    def backward(ctx, gradient):
        return None, spmm(ctx.adjacency, gradient.contiguous())


class SymmetricGCNConv(GCNConv):
    def message_and_aggregate(self, adj_t, x):
        return SymmetricProduct.apply(adj_t, x)


def normalised_adjacency(graph) -> torch.Tensor:
    degree = graph.degree(self_links=True)
    starts = np.concatenate([[0], degree.cumsum()]).astype(np.int32)
    columns, weights = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    scale, done = degree**-0.5, 0
    for rows, others, _ in graph.edges(both_directions=True, self_links=True):
        batch = slice(done, done + len(rows))
        columns[batch], weights[batch] = others, scale[rows] * scale[others]
        done = batch.stop
    parts = map(torch.from_numpy, (starts, columns, weights))
    return torch.sparse_csr_tensor(*parts, graph.shape, check_invariants=False)


def peer_epoch(city: City, adjacency: torch.Tensor) -> float:
    x = torch.from_numpy(city.x)
    heads = [torch.from_numpy(head.probs) for head in (city.attribute_labels, city.value_labels)]
    widths = [head.shape[1] for head in heads]
    first = SymmetricGCNConv(x.shape[1], 128, normalize=False)
    second = SymmetricGCNConv(128, sum(widths), normalize=False)
    optimizer = torch.optim.AdamW([*first.parameters(), *second.parameters()])

    def loss(split: str) -> torch.Tensor:
        hidden = functional.dropout(first(x, adjacency).relu(), 0.3, training=split == "train")
        rows = city.splits[split]
        logits = second(hidden, adjacency)[rows].split(widths, dim=1)
        return sum(map(functional.cross_entropy, logits, (head[rows] for head in heads)))

    def epoch() -> None:
        loss("train").backward()
        optimizer.step()
        with torch.no_grad():
            loss("val")

    return timing.seconds(epoch, repeats=1, warm_up=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("columns", type=int, nargs="*", default=[128], help="real cities have 1753")
    widths = parser.parse_args().columns
    warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
    adjacency = None
    print(timing.HEADER)
    for columns in widths:
        city = synthetic_city(columns)
        if adjacency is None:
            adjacency = normalised_adjacency(city.graph["simple"])
        task = f"GCN epoch, {columns:,} feature columns, against PyG on a CSR adjacency"
        timing.report(task, our_epoch(city), peer_epoch(city, adjacency), target=20)


if __name__ == "__main__":
    main()
