"""Scores a file of predictions: one with IDs and named columns, or one of the follow-up study."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from heri_datasets.evaluation.checks import numbers
from heri_datasets.evaluation.posts import HEADS, labelled_rows, score_posts
from heri_datasets.evaluation.predictions import ID_COLUMN, SPLIT_COLUMN, as_cell, column_name
from heri_spec import HeriError
from heri_spec.reading import parse_column, parse_matrix, read_table, require_columns
from heri_spec.specs import HERI_GRAPHS, load_spec

ROW_NUMBER = "0"
# Eleven probabilities that are rounded to two decimals can miss 1 by this much.
SUM_TOLERANCE = 0.06


def score_file(ds: Any, path: str | Path, split: str = "test") -> dict[str, float]:
    path = Path(path)
    classes = load_spec(HERI_GRAPHS).vocabularies
    columns = {head: [column_name(head, name) for name in classes[head]] for head in HEADS}
    named = [name for names in columns.values() for name in names]
    table = read_table(path, expected=[ID_COLUMN, SPLIT_COLUMN, *named])
    numbered = [str(place) for place in range(len(named) + 1)]
    if ID_COLUMN in table.column_names and set(named) & set(table.column_names):
        heads = _by_id(ds, table, columns, split, path.name)
    elif [name for name in table.column_names if name.isdecimal()] == numbered:
        heads = _by_row_number(ds, table, columns, path.name)
    else:
        raise HeriError(
            f"{path.name} has {table.num_columns} columns, starting {table.column_names[:3]}. "
            f"Expected {ID_COLUMN!r} and columns such as {named[0]!r} or {named[-1]!r}, as `heri "
            f"train` writes them, or the header 0 to {numbered[-1]} above a row number, the "
            "attribute probabilities and the value probabilities."
        )
    return score_posts(ds, **heads, split=split)


def _by_id(
    ds: Any, table: pa.Table, columns: dict[str, list[str]], split: str, file: str
) -> dict[str, np.ndarray]:
    listed = parse_column(table, ID_COLUMN, "id", file, required=True).to_pylist()
    line_of: dict[str, int] = {}
    for line, post in enumerate(listed):
        if line_of.setdefault(post, line) != line:
            raise HeriError(f"{file} lists post {post} more than once. Keep one row for each post.")
    lines = np.array([line_of.get(as_cell(post), -1) for post in ds.ids])
    heads = {}
    for head, names in columns.items():
        if not set(names) & set(table.column_names):
            continue
        require_columns(table, names, file)
        scored = labelled_rows(ds, head, split)
        if len(missing := scored[lines[scored] < 0]):
            raise HeriError(
                f"{file} has no row for {len(missing):,} of the {len(scored):,} {split} posts "
                f"labelled for {head}, such as {ds.ids[missing[0]]}. Check that it was made for "
                "this city."
            )
        if split != "train":
            _refuse_training_posts(table, lines[scored], split, file)
        matrix = numbers(parse_matrix(table, names, file, required=True), file)
        # Posts that the file lacks take its last row, and are not scored.
        heads[head] = matrix[lines]
    return heads


def _refuse_training_posts(table: pa.Table, lines: np.ndarray, split: str, file: str) -> None:
    if SPLIT_COLUMN in table.column_names:
        seen = table[SPLIT_COLUMN].take(lines).to_pylist().count("train")
        if seen:
            raise HeriError(
                f"By its {SPLIT_COLUMN!r} column, {file} comes from a model that was trained on "
                f"{seen:,} of these {split} posts. Give the same --scheme as in training."
            )


def _by_row_number(
    ds: Any, table: pa.Table, columns: dict[str, list[str]], file: str
) -> dict[str, np.ndarray]:
    rows = parse_matrix(table, [ROW_NUMBER], file, required=True)[:, 0]
    order = np.argsort(rows)
    if not np.array_equal(rows[order], np.arange(len(ds))):
        raise HeriError(
            f"{file} has {len(rows):,} rows, but its first column must number this city's "
            f"{len(ds):,} posts from 0, each once. Check that it was made for this city."
        )
    heads, start = {}, 1
    for head, names in columns.items():
        places = [str(place) for place in range(start, start + len(names))]
        heads[head] = parse_matrix(table, places, file, required=True)[order]
        # Without names, the sums alone can show that the two blocks are swapped.
        if np.abs(heads[head].sum(axis=1) - 1).max() > SUM_TOLERANCE:
            raise HeriError(
                f"In {file}, columns {places[0]} to {places[-1]} must be the probabilities of the "
                f"{head}, but do not sum to 1. Put attributes before values, after a softmax."
            )
        start += len(names)
    return heads
