"""The checks on a dataset of labelled samples: classes, conflicts and leakage."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from heri_spec.release.part import CLASSES, SAMPLES
from heri_spec.schema import Spec
from heri_spec.table_data import TableData
from heri_validation.contents import Contents
from heri_validation.findings import EXAMPLE_ROWS, Finding, finding
from heri_validation.splits import check_split_rows


def check_samples(contents: Contents) -> Iterator[Finding]:
    spec = contents.header.spec
    data = contents.aligned(SAMPLES, *spec.table(SAMPLES).names)
    if data is None or not data.table.with_role("label"):
        return
    file, classes = contents.tables[SAMPLES][0], spec.vocabularies.get(CLASSES, ())
    if outside := list(check_labels(file, data, classes)):
        yield from outside
    elif classes:
        yield from _empty_classes(file, data, classes)
        yield from _against_ids(file, data, spec)
    if contents.splits:
        splits_file, splits = contents.splits
        for name, needed in spec.split_files.items():
            if name not in splits:
                message = f"The split {name!r} is absent: it needs {needed}."
                yield finding("absent-part", None, message, column=name)
        if unsound := check_split_rows(splits_file, splits, data.ids):
            yield from unsound
        else:
            yield from _repeats(file, data, splits, spec.held_out)


def check_labels(file: str, data: TableData, classes: Sequence[str]) -> Iterator[Finding]:
    column = data.table.column(data.table.with_role("label")[0])
    labels, lowest = data[column.name], column.min or 0
    if classes and (outside := (labels < lowest) | (labels >= len(classes))).any():
        message = f"A label is not a class number from {lowest:g} to {len(classes) - 1}."
        yield finding("out-of-range", file, message, column=column.name, ids=data.ids, rows=outside)


def _empty_classes(file: str, data: TableData, classes: Sequence[str]) -> Iterator[Finding]:
    column = data.table.with_role("label")[0]
    if len(empty := np.setdiff1d(np.arange(len(classes)), data[column])):
        named = ", ".join(f"{label} {classes[label]}" for label in empty[: 4 * EXAMPLE_ROWS])
        message = f"{len(empty)} classes have no row, so no score is defined for them: {named}."
        yield finding(
            "empty-class", file, message, column=column, ids=pd.Index(classes), rows=empty
        )


def _against_ids(file: str, data: TableData, spec: Spec) -> Iterator[Finding]:
    column = data.table.with_role("label")[0]
    wrong = np.zeros(len(data), bool)
    for label, name in enumerate(spec.vocabularies[CLASSES]):
        if prefixes := spec.id_prefixes.get(name):
            wrong |= data.ids.str.startswith(prefixes) != (data[column] == label)
    if wrong.any():
        message = "The label is not the class that the start of the ID stands for."
        yield finding("derived-mismatch", file, message, column=column, ids=data.ids, rows=wrong)


def _repeats(
    file: str, data: TableData, splits: Mapping[str, np.ndarray], held_out: Sequence[str]
) -> Iterator[Finding]:
    """A sample is the same as another if all that a model sees of it is."""
    seen = [column.name for column in data.table.columns if column.role not in (None, "label")]
    if not seen:
        return
    samples = data.columns.groupby(seen, dropna=False, sort=False).ngroup().to_numpy()
    labels = data[data.table.with_role("label")[0]]
    checked: list[str] = []
    for name, rows in splits.items():
        pairs = pd.DataFrame(
            {"sample": samples[rows], "label": labels[rows]}, rows
        ).drop_duplicates()
        if len(conflicts := pairs.index[pairs["sample"].duplicated()].to_numpy()):
            message = f"These samples stand twice in {name}, with different labels."
            yield finding(
                "conflicting-labels", file, message, column=name, ids=data.ids, rows=conflicts
            )
        for other in checked:
            shared = rows[np.isin(samples[rows], samples[splits[other]])]
            if len(shared) and {name, other} & set(held_out):
                message = f"These samples of {name} also stand in {other}."
                yield finding(
                    "sample-leakage", file, message, column=name, ids=data.ids, rows=shared
                )
        checked.append(name)
