"""Features that have the right form, but that no working model gives."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from heri_spec.reference import field_label
from heri_spec.schema import Block, Column
from heri_spec.schema.heads import PROBS
from heri_spec.table_data import TableData
from heri_validation.contents import Contents, is_good_part
from heri_validation.findings import Finding, finding

# The length of a block's row. Encoders give from 1 to a few hundred.
SHORTEST_ROW, LONGEST_ROW = 0.001, 2000
# Fewer posts than this can share a row by chance, or through a photo that was posted again.
LEAST_COPIES = 3
LEAST_COPIES_OF_A_PHOTO = 10
# A correction gives one of a pair another label, so only pairs throughout a city are a fault.
LEAST_PAIRS = 10
# The total variation distance beyond which two labels did not come from one input.
OTHER_LABEL = 0.1
# The columns of a block's summary.
LENGTH, PROJECTION, IS_FLAT = range(3)


def summarised(data: TableData) -> TableData:
    """The table with three numbers a row in place of each feature block, for `check_features`."""
    summaries = {
        block.name: _summary(data[block.name])
        for block in data.table.blocks
        if block.feature and block.name in data
    }
    return replace(data, blocks=data.blocks | summaries)


def _summary(values: np.ndarray) -> np.ndarray:
    direction = np.random.default_rng(0).standard_normal(int(values.shape[1])).astype(values.dtype)
    # BLAS would sum equal rows in different orders, and so tell them apart.
    rows = np.ascontiguousarray(values) if values.strides[1] != values.itemsize else values
    with np.errstate(over="ignore", invalid="ignore"):
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        projections = np.einsum("ij,j->i", rows, direction)
    return np.column_stack([lengths, projections, (rows == rows[:, :1]).all(axis=1)])


def check_features(contents: Contents) -> Iterator[Finding]:
    """Look for huge, flat and repeated rows in tables that `summarised` has been through."""
    for name in contents.tables:
        if (data := contents.aligned(name)) is None:
            continue
        file = contents.feature_files.get(name, contents.tables[name][0])
        for field in data.table.fields:
            if field.feature and field.name in data:
                for code, message, rows in _faults(field, data, contents):
                    column = field_label(field)
                    yield finding(code, file, message, column=column, ids=contents.ids, rows=rows)


def _faults(
    field: Column | Block, data: TableData, contents: Contents
) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each fault's code, message and rows."""
    values = data[field.name]
    lengths = values[:, LENGTH] if isinstance(field, Block) else np.abs(values)
    if (huge := lengths > LONGEST_ROW).any():
        message = f"The row's length is above {LONGEST_ROW:,}, far beyond what a model gives."
        yield "huge-features", message, huge
    if not isinstance(field, Block) or len(field.names) == 1:
        return
    filled = ~np.isnan(lengths)
    if field.allowed:
        if filled.sum() >= LEAST_COPIES_OF_A_PHOTO and not lengths[filled].any():
            yield "unset-flags", "None of these flags is set for any post.", filled
        return
    flat = filled & ((values[:, IS_FLAT] == 1) | (lengths < SHORTEST_ROW))
    if is_good_part(flat.sum(), filled.sum()):
        yield "flat-features", "The row holds one number throughout, or is next to 0.", flat
        return
    copies, pairs = _copies(values, filled)
    witnesses = _witnesses(field, data, contents)
    unexplained = [rows for rows in copies if any(_differ(seen, rows) for seen in witnesses)]
    unexplained += _unexplained_pairs(pairs, witnesses, filled.sum())
    if is_good_part(sum(map(len, unexplained)), filled.sum()):
        message = (
            "These posts have the same row, although their labels or other features show that "
            "their inputs differ."
        )
        yield "repeated-features", message, np.sort(np.concatenate(unexplained))
    elif copies and not field.only_if and field is _widest_block(data):
        # Captions repeat all the time, but photos do not.
        rows = max(copies, key=len)
        if len(rows) >= LEAST_COPIES_OF_A_PHOTO and is_good_part(len(rows), filled.sum()):
            message = "These posts have the same photo, such as a placeholder for a missing one."
            yield "repeated-photo", message, rows


def _widest_block(data: TableData) -> Block:
    return max(data.table.blocks, key=lambda block: len(block.names))


def _keys(summary: np.ndarray) -> np.ndarray:
    """Equal for equal rows."""
    with np.errstate(invalid="ignore"):
        return summary[:, LENGTH] + 1j * summary[:, PROJECTION]


def _copies(summary: np.ndarray, filled: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """The posts of each row that stands several times, and the two of each that stands twice."""
    rows = np.flatnonzero(filled)
    _, codes, sizes = np.unique(_keys(summary[rows]), return_inverse=True, return_counts=True)

    def posts_of(chosen: np.ndarray) -> np.ndarray:
        return rows[chosen[codes]][np.argsort(codes[chosen[codes]], kind="stable")]

    repeated = sizes >= LEAST_COPIES
    copies = np.split(posts_of(repeated), np.cumsum(sizes[repeated]))[:-1]
    return copies, posts_of(sizes == 2).reshape(-1, 2)


def _unexplained_pairs(
    pairs: np.ndarray, witnesses: list[np.ndarray], posts: int
) -> list[np.ndarray]:
    """The posts of the pairs whose labels differ, if those are most posts."""
    for labels in (seen for seen in witnesses if seen.ndim == 2):
        with np.errstate(invalid="ignore", over="ignore"):
            distances = np.abs(labels[pairs[:, 0]] - labels[pairs[:, 1]]).sum(axis=1) / 2
        differing = pairs[distances > OTHER_LABEL]
        if len(differing) >= LEAST_PAIRS and differing.size > posts / 2:
            return [differing.ravel()]
    return []


def _witnesses(block: Block, data: TableData, contents: Contents) -> list[np.ndarray]:
    """What else follows from the block's input: its table's other blocks, and the first labels."""
    witnesses = [
        _keys(data[other.name])
        for other in data.table.blocks
        if other.feature and other is not block and not other.allowed and other.name in data
    ]
    spec = contents.header.spec
    for head in spec.heads.values():
        if spec.table(head.table).block(PROBS).only_if == block.only_if:
            labels = contents.aligned(head.table, PROBS)
            return witnesses if labels is None else [*witnesses, labels[PROBS]]
    return witnesses


def _differ(witness: np.ndarray, rows: np.ndarray) -> bool:
    """Whether most of these posts differ, in keys of rows or in probabilities."""
    seen = witness[rows]
    if seen.ndim == 1:
        counts = np.unique(seen, return_counts=True)[1]
        return len(counts) >= LEAST_COPIES and counts.max() <= len(rows) / 2
    with np.errstate(invalid="ignore", over="ignore"):
        distances = np.abs(seen - np.median(seen, axis=0)).sum(axis=1) / 2
    return (distances > OTHER_LABEL).mean() > 1 / 2
