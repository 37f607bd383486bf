"""Whether the files agree on which posts there are, their order, and which have text."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from heri_spec.published.files import CONTEXT, POSTS, TEXTUAL, VALUES
from heri_spec.table_data import TableData
from heri_validation.codes import Severity
from heri_validation.contents import Contents
from heri_validation.findings import Finding, finding
from heri_validation.tables import row_ids


def check_ids(
    file: str, data: TableData, ids: pd.Index, ids_file: str, disorder: Severity | None = None
) -> Iterator[Finding]:
    own, column = row_ids(data), data.table.id
    if own is None or own.equals(ids):
        return
    lacking, extra = ~ids.isin(own), ~own.isin(ids) & own.notna()
    if lacking.any():
        message = f"Posts of {ids_file} are missing here."
        yield finding("ids-differ", file, message, column=column, ids=ids, rows=lacking)
    if data.table.partial:
        return
    if extra.any():
        message = f"Posts here are missing from {ids_file}."
        yield finding("ids-differ", file, message, column=column, ids=own, rows=extra)
    if len(own) == len(ids) and not lacking.any():
        message = f"The rows are not in the order of {ids_file}: join by photo ID, not by position."
        yield finding(
            "row-order", file, message, column=column, ids=own, rows=own != ids, severity=disorder
        )


def check_text_flags(file: str, flags: np.ndarray, contents: Contents) -> Iterator[Finding]:
    """`flags` is 1 or true for each post that has text."""
    for table in (VALUES, TEXTUAL):
        if (data := contents.aligned(table, "text_bool")) is not None:
            source = contents.tables[table][0]
            if len(flags) != len(data):
                message = f"It has {len(flags):,} entries, and there are {len(data):,} posts."
                yield finding("text-flag-mismatch", file, message)
            elif (wrong := flags != data.is_true("text_bool")).any():
                message = f"It disagrees with text_bool in {source} on which posts have text."
                yield finding("text-flag-mismatch", file, message, ids=contents.ids, rows=wrong)
            return


def check_text(contents: Contents) -> Iterator[Finding]:
    if (textual := contents.aligned(TEXTUAL, "text_bool")) is not None:
        yield from check_text_flags(
            contents.tables[TEXTUAL][0], textual.is_true("text_bool"), contents
        )
    if (values := contents.aligned(VALUES, "text_bool")) is None:
        return
    for table, column in ((CONTEXT, "revised_text"), (POSTS, "text"), (TEXTUAL, "revised_text")):
        if (data := contents.aligned(table, column)) is not None:
            uncounted = data.columns[column].notna().to_numpy() & ~values.is_true("text_bool")
            if uncounted.any():
                file = contents.tables[table][0]
                message = "These posts hold text and count as having none, as repeated texts do."
                yield finding(
                    "uncounted-text", file, message, column=column, ids=contents.ids, rows=uncounted
                )
            return
