"""Which column of a user's table holds what."""

import re
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from heri_builders.sources.options import PostColumn, Source
from heri_spec.errors import HeriError
from heri_spec.limits import MAX_ROWS
from heri_spec.reading import Kind, SavedTable, open_table, require_columns
from heri_spec.reading.names import UNNAMED
from heri_spec.reading.text import CODE_PAGES, USUAL_ENCODINGS, UTF_8

# Each column's kind and its other common names. A shapefile cuts names to ten letters.
COLUMNS: dict[PostColumn, tuple[Kind, tuple[str, ...]]] = {
    "id": ("id", ("photo_id", "post_id", "index")),
    "owner": ("id", ("owner_id", "user", "user_id", "username", "author", "photographer")),
    "taken": ("datetime", ("date", "datetime", "date_taken", "taken_at", "timestamp")),
    "lat": ("degrees", ("latitude",)),
    "lon": ("degrees", ("longitude", "lng", "long")),
    "title": ("text", ()),
    "description": ("text", ("caption", "descriptio")),
    "tags": ("text", ("keywords", "hashtags")),
    "text": ("text", ()),
    "image": ("text", ("image_path", "file", "file_name", "path")),
    "licence": ("text", ("license",)),
}
_MOST_LISTED = 60
_MOST_SAMPLES = 6
_ACCENTED = re.compile(r"[ -~]{0,12}[^\x00-\x7f].{0,24}")


@dataclass(frozen=True)
class PostsTable:
    """A user's table, and the column that was taken for each of ours."""

    path: Path
    saved: SavedTable
    taken_for: dict[PostColumn, str]

    def notes(self, kept: dict[str, str]) -> list[str]:
        """What was taken for what, for the user to check. `kept` has those columns' types."""
        headers, used = self.saved.headers, [*self.taken_for.values(), *kept]
        ignored = [name for name in self.saved.cells.column_names if name not in used]
        choices = [
            name if headers[column] == name else f"{name} from {headers[column]!r}"
            for name, column in self.taken_for.items()
        ]
        sheet = f", {self.saved.sheet!r}" if self.saved.sheet else ""
        notes = [f"Columns of {self.path.name}{sheet}: {', '.join(choices)}"]
        replaced = [name for name in ("title", "description", "tags") if name in self.taken_for]
        if replaced and "text" in self.taken_for:
            notes.append(f"  not used, since text takes their place: {', '.join(replaced)}")
        if kept:
            typed = ", ".join(f"{headers[name]!r} ({kind})" for name, kind in kept.items())
            notes.append(f"  kept, and so published: {typed}")
        if ignored := [name for name in ignored if not name.startswith(UNNAMED)]:
            wanted = "title" if "description" in self.taken_for else "description"
            notes += [
                f"  ignored: {self._listed(ignored)}",
                "  To use one, name it in the recipe's source, as in "
                f"columns: {{{wanted}: its name}}. To publish one as it is, list it under `keep`.",
            ]
        if self.saved.encoding not in (None, UTF_8) and (sample := self._accented_words()):
            notes.append(
                f"  read as {self.saved.encoding}, which gives {sample}. If that is "
                "wrong, set `encoding` in the recipe's source."
            )
        return notes

    def _listed(self, names: list[str]) -> str:
        listed = ", ".join(repr(self.saved.headers[name][:60]) for name in names[:_MOST_LISTED])
        return f"{listed}, ..." if len(names) > _MOST_LISTED else listed

    def _accented_words(self) -> str:
        """From a few cells of each column, the words around the first letter beyond ASCII."""
        found = []
        for column in self.saved.cells.columns:
            if column.type == pa.string():
                cells = column.filter(pc.invert(pc.string_is_ascii(column))).unique()
                found += [_ACCENTED.findall(cell)[0] for cell in cells[:2].to_pylist()]
        return ", ".join(map(repr, found[:_MOST_SAMPLES]))


def encodings_for(language: str) -> list[str]:
    """Those that text from a city with this language may be in."""
    local = [page for page, languages in CODE_PAGES.items() if language in languages.split()]
    return [*USUAL_ENCODINGS, *local]


def open_posts(path: Path, source: Source, encodings: list[str]) -> PostsTable:
    """The source's table, if it has the columns that posts need."""
    columns = source.columns
    free = [name for name in COLUMNS if name not in columns]
    aliases = {other: name for name in free for other in COLUMNS[name][1]}
    saved = open_table(
        path,
        [*free, *columns.values()],
        aliases,
        sheet=source.sheet,
        encodings=encodings,
        max_rows=MAX_ROWS,
    )
    table = saved.cells
    require_columns(table, columns.values(), path)
    headers = {name: name for name in free if name not in columns.values()} | dict(columns)
    found = {name: headers[name] for name in COLUMNS if headers.get(name) in table.column_names}
    missing = [name for name in ("taken", "lat", "lon") if name not in found]
    # Photos can supply all three, given a way to tell which belongs to which row.
    if "image" in found or (source.photos and "id" in found):
        missing = []
    elif source.photos:
        missing = ["image"]
    if missing:
        listed = ", ".join(
            saved.headers[name] or name for name in table.column_names[:_MOST_LISTED]
        )
        raise HeriError(
            f"{path} has no column {' or '.join(map(repr, missing))}. Its columns are "
            f"{listed}. Rename them, or say which is which in the "
            f"recipe's source, as in columns: {{{missing[0]}: your name for it}}."
        )
    return PostsTable(path, saved, found)
