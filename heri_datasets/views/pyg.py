"""A city as PyTorch Geometric data."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from heri_datasets.city import HeriGraphs
from heri_spec.errors import needs_extra
from heri_spec.graph import Graph, require_memory

with needs_extra("torch"):
    import torch
    from torch_geometric.data import Data, HeteroData

NODE_TYPE = "post"
# Two int64 ends and a float32 weight, in both directions.
BYTES_PER_EDGE = 2 * (8 + 8 + 4)


def to_pyg(city: HeriGraphs, links: Sequence[str], hetero: bool) -> Data | HeteroData:
    """Edges stand in both directions. Self-links are left out, since PyG's layers add their own."""
    edges = sum(city.graph[name].num_edges for name in links)
    features = len(city) * len(city.feature_names) * 4 * ("features" in city.parts)
    require_memory(edges * BYTES_PER_EDGE + features, f"The {' and '.join(links)} graph in PyG")
    nodes = _nodes(city)
    if not hetero:
        return Data(**nodes, **_edges(city.graph[links[0]]))
    data = HeteroData()
    data[NODE_TYPE].update(nodes)
    for name in links:
        data[NODE_TYPE, name, NODE_TYPE].update(_edges(city.graph[name]))
    return data


def _nodes(city: HeriGraphs) -> dict[str, Any]:
    columns = city.columns()
    del columns["id"]
    if blocks := [columns.pop(name) for name in ("visual", "textual") if name in columns]:
        columns["x"] = city.x if len(blocks) == 2 else blocks[0]
    for name, rows in city.splits.items() if "splits" in city.parts else ():
        columns[f"{name}_mask"] = np.isin(np.arange(len(city)), rows)
    tensors = {name: torch.from_numpy(np.array(values)) for name, values in columns.items()}
    return {**tensors, "num_nodes": len(city)}


def _edges(graph: Graph) -> dict[str, torch.Tensor]:
    ends = np.empty((2, 2 * graph.num_edges), np.int64)
    weights = np.empty(ends.shape[1], np.float32)
    start = 0
    for rows, cols, batch_weights in graph.edges(both_directions=True):
        batch = slice(start, start + len(rows))
        ends[0, batch], ends[1, batch], weights[batch] = rows, cols, batch_weights
        start = batch.stop
    return {"edge_index": torch.from_numpy(ends), "edge_weight": torch.from_numpy(weights)}
