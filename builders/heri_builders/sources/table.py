"""A user's table of posts."""

import ast
import hashlib
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from heri_builders.sources.harvest import Post
from heri_builders.sources.options import PostColumn
from heri_spec.errors import HeriError
from heri_spec.reading import (
    DateOrder,
    Kind,
    parse_cells,
    parse_column,
    read_table,
    require_columns,
)

# Each column's kind and its other common names.
_COLUMNS: dict[PostColumn, tuple[Kind, tuple[str, ...]]] = {
    "id": ("id", ("photo_id", "post_id", "index")),
    "owner": ("id", ("owner_id", "user", "user_id", "username", "author", "photographer")),
    "taken": ("datetime", ("date", "datetime", "date_taken", "taken_at", "timestamp")),
    "lat": ("degrees", ("latitude",)),
    "lon": ("degrees", ("longitude", "lng", "long")),
    "title": ("text", ()),
    "description": ("text", ("caption",)),
    "tags": ("text", ("keywords", "hashtags")),
    "text": ("text", ()),
    "image": ("text", ("image_path", "file", "file_name", "path")),
}
# What programs write for an empty cell. As an owner or a group, it would link strangers.
_NO_VALUE = frozenset(["NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"])
# An unreadable cell is no gap for EXIF to fill: a scan's EXIF has the day of scanning.
_UNUSABLE = {"taken": datetime.min, "lat": math.nan, "lon": math.nan}
_RAW_TAG = re.compile(r"""['"]raw['"]: ?(['"])(.*?)\1""")
_TAG_SEPARATOR = re.compile(r"[,;|#，、；]")


def read_posts(path: Path, columns: Mapping[PostColumn, str], with_photos: bool) -> pa.Table:
    """The table under our column names. `columns` gives its own names for any of them."""
    free = [name for name in _COLUMNS if name not in columns]
    aliases = {other: name for name in free for other in _COLUMNS[name][1]}
    table = read_table(path, [*free, *columns.values()], aliases)
    require_columns(table, columns.values(), path)
    headers = {name: name for name in free if name not in columns.values()} | dict(columns)
    # The published GEO_metadata.csv has `index` twice, and its ID is the last.
    for header in (header for name, header in headers.items() if name != "id"):
        twins = [c for c in table.column_names if c.startswith(f"{header} (column ")]
        if any(not table[twin].equals(table[header]) for twin in twins):
            raise HeriError(f"{path} has two different columns named {header!r}. Rename one.")
    found = {name: table[h] for name, h in headers.items() if h in table.column_names}
    missing = [name for name in ("taken", "lat", "lon") if name not in found]
    # Photos can supply all three, given a way to tell which belongs to which row.
    if "image" in found or (with_photos and "id" in found):
        missing = []
    elif with_photos:
        missing = ["image"]
    if missing:
        raise HeriError(
            f"{path} has no column {' or '.join(map(repr, missing))}. Its columns are "
            f"{', '.join(table.column_names[:60])}. Rename them, or say which is which in the "
            f"recipe's source, as in columns: {{{missing[0]}: your name for it}}."
        )
    return pa.table(found)


def table_posts(table: pa.Table, path: Path, date_order: DateOrder | None) -> list[Post]:
    """A post for each row, with None or "" for what the row lacks. `image` is as written."""
    values: dict[str, list[Any]] = {}
    origins = [f"{path.name}, data row {row}" for row in range(1, len(table) + 1)]
    for name, (kind, _) in _COLUMNS.items():
        if name not in table.column_names:
            values[name] = [None] * len(table)
            continue
        parsed = parse_cells(table[name], kind, date_order=date_order)
        nothing_read = parsed.values.null_count == len(table)
        if len(parsed.bad) and (parsed.ambiguous or kind == "id" or nothing_read):
            option = " Or set date_order to day_first or month_first in the recipe's source."
            message = parsed.describe(table, name, path)
            raise HeriError(message + option * (name == "taken" and parsed.ambiguous))
        values[name] = [None if cell in _NO_VALUE else cell for cell in parsed.values.to_pylist()]
        for row, cell in zip(parsed.bad, table[name].take(parsed.bad).to_pylist(), strict=True):
            origins[row] += f" ({name} is {str(cell)[:40]!r})"
            values[name][row] = _UNUSABLE[name]
    values["tags"] = _tags(values["tags"])
    with_text = ("text",) if "text" in table.column_names else ()
    for text in ("id", "owner", "title", "description", *with_text):
        values[text] = [cell or "" for cell in values[text]]
    return list(map(Post, *(values[name] for name in Post._fields[:-1]), origins))


def id_from_content(post: Post) -> str:
    """For a table without IDs: the same for the same row, wherever it stands."""
    content = [post.owner, str(post.taken), post.lat, post.lon, post.title, post.description]
    digest = hashlib.sha256(json.dumps([*content, post.tags, post.text]).encode())
    return f"r{digest.hexdigest()[:16]}"


def _tags(cells: list[str | None]) -> list[tuple[str, ...]]:
    """Lists as JSON or Python write them, or tags between commas, or else between spaces."""
    lists = {cell: _as_list(cell) for cell in set(cells) if cell}
    separated = any(_TAG_SEPARATOR.search(cell) for cell, tags in lists.items() if tags is None)
    split = _TAG_SEPARATOR.split if separated else str.split
    tidy = {
        cell: tuple(filter(None, map(str.strip, split(cell) if tags is None else tags)))
        for cell, tags in lists.items()
    }
    return [tidy[cell] if cell else () for cell in cells]


def _as_list(cell: str) -> list[str] | None:
    if cell.startswith("["):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                return [_tag(item) for item in parse(cell) if item is not None]
    # Cut into words, a broken list of Flickr's tag records would turn their authors into tags.
    return [found[2] for found in _RAW_TAG.finditer(cell)] if cell.startswith("[{") else None


def _tag(item: object) -> str:
    """Flickr gives each tag as a record that also names its author."""
    if isinstance(item, dict):
        return str(
            next((item[key] for key in ("raw", "_content", "tag", "text") if key in item), "")
        )
    return str(item)


def read_pairs(path: Path, second: str) -> list[tuple[str, str]]:
    """The rows of a table with the columns `owner` and `second`."""
    table = read_table(path, ["owner", second], dict.fromkeys(_COLUMNS["owner"][1], "owner"))
    owners, others = (
        parse_column(table, name, "id", path).to_pylist() for name in ("owner", second)
    )
    pairs = zip(owners, others, strict=True)
    return [pair for pair in pairs if all(pair) and _NO_VALUE.isdisjoint(pair)]
