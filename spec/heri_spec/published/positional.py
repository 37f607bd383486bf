"""The published files that hold no table of posts: flags, splits, edges and travel times."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from heri_spec.errors import DamagedFileError
from heri_spec.published.arrays import read_array
from heri_spec.published.matrices import Factors, factor
from heri_spec.reading import parse_column, parse_matrix, read_table
from heri_spec.schema import ArrayFile, Spec
from heri_spec.table_data import TableData


def read_flags(path: Path) -> np.ndarray:
    return _whole_numbers(read_array(path), path)


def read_splits(spec: Spec, path: Path) -> dict[str, np.ndarray]:
    members = spec.array("splits").members
    return {name: _whole_numbers(read_array(path, keys), path) for name, keys in members.items()}


def _whole_numbers(values: np.ndarray, path: Path) -> np.ndarray:
    if values.ndim != 1 or (values.size and values.dtype.kind not in "iub"):
        raise DamagedFileError(
            f"{path} holds {values.dtype} in the shape {values.shape}. "
            "Save it as a list of integers.",
            path.name,
        )
    return values.astype(np.int64)


def edge_list_factors(edges: TableData, array: ArrayFile, ids: pd.Index) -> Factors | None:
    """One link type of an edge list, or None if its column is empty."""
    file, weights = str(edges.table.file), edges[str(array.edge_column)]
    if np.isnan(weights).all() and len(ids) > 1:
        return None
    ends = [edges.columns[column.name] for column in edges.table.columns[:2]]
    first, second = (ids.get_indexer(end) for end in ends)
    for end, rows in zip(ends, (first, second), strict=True):
        if (rows < 0).any():
            stranger = end.iloc[np.argmin(rows)]
            raise DamagedFileError(f"{file} links the photo {stranger}, which no table has.", file)
    linked = (np.nan_to_num(weights) != 0) & (first != second)
    shape = (len(ids), len(ids))
    matrix = sparse.csr_array((weights[linked], (first[linked], second[linked])), shape=shape)
    if matrix.nnz < linked.sum():
        raise DamagedFileError(f"{file} lists a pair twice in one direction. Keep one row.", file)
    return factor(matrix + sparse.eye_array(len(ids)))


def read_node_times(path: Path, used_nodes: Iterable[str]) -> np.ndarray:
    """The directed travel times between these street nodes, in their order."""
    cells, nodes = read_table(path), pd.Index(list(used_nodes))
    starts = pd.Index(parse_column(cells, cells.column_names[0], "id", path).to_pandas())
    if not starts.is_unique:
        raise DamagedFileError(f"{path} lists a street node twice. Keep one row.", path.name)
    if len(lacking := nodes.difference(starts.intersection(cells.column_names))):
        raise DamagedFileError(
            f"{path} has no times for the street node {lacking[0]}, where a post lies.", path.name
        )
    times = parse_matrix(cells, list(nodes), path)[starts.get_indexer(nodes)]
    # An empty cell elsewhere is no route, like `inf`.
    if (unsound := (times < 0).any(axis=1) | np.isnan(times.diagonal())).any():
        raise DamagedFileError(
            f"{path} has a blank row or a negative time for the street node "
            f"{nodes[unsound.argmax()]}. Get a whole copy of it.",
            path.name,
        )
    return times


def owner_pair_codes(pairs: TableData, owners: pd.Index) -> np.ndarray:
    """Both ends of each row as positions in `owners`, or -1. Every pair of them must be listed."""
    ends = np.array([owners.get_indexer(pairs.columns[c.name]) for c in pairs.table.columns[:2]])
    first, second = ends[:, (ends >= 0).all(axis=0) & (ends[0] != ends[1])]
    listed, due = len(np.unique(first * len(owners) + second)), len(owners) * (len(owners) - 1)
    if listed < due:
        file = str(pairs.table.file)
        raise DamagedFileError(
            f"{file} lists {listed:,} of the {due:,} ordered pairs of the posts' owners. "
            "Get a whole copy of it.",
            file,
        )
    return ends
