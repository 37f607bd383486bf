"""The user's own material: a folder of photos, a table of posts, or both."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath

from heri_builders.sources.clock import time_zone
from heri_builders.sources.columns import PostsTable, encodings_for, open_posts
from heri_builders.sources.harvest import Intake, Post
from heri_builders.sources.kept import kept_columns
from heri_builders.sources.options import Source
from heri_builders.sources.photos import Photo, list_files, read_photos, shown
from heri_builders.sources.sidecars import Sidecars
from heri_builders.sources.table import column_values, read_pairs, table_posts, with_content_ids
from heri_builders.vision.folders import IMAGE_SUFFIXES
from heri_spec.errors import HeriError
from heri_spec.io.paths import name_key
from heri_spec.reading import Clock

# As in `created_utc` and `dateUTC`, but not in `Time (UTC+2)`.
_NAMES_UTC = re.compile(r"(?:(?<![A-Za-z])utc|(?<![A-Z])U(?:TC|tc))(?![a-z]| ?[-+−] ?0*[1-9])")


def collect_own(source: Source, intake: Intake, cache: Path, language: str) -> None:
    """Take in the source's photos and tables, and account for every file among the photos."""
    source, sidecars = source.relative_to(Path.cwd()), Sidecars()
    local_encodings = encodings_for(language)
    encodings = [source.encoding] if source.encoding else local_encodings
    photos_of = partial(
        read_photos,
        owners=source.owners,
        area=intake.area,
        sidecars=sidecars,
        encodings=local_encodings,
        cache=cache,
    )
    if source.contacts:
        intake.contacts.update(read_pairs(source.contacts, "contact", encodings))
    if source.groups:
        intake.groups.update(read_pairs(source.groups, "group", encodings))
    files = list_files(source.photos) if source.photos else []
    images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    if source.table:
        _take_table(source, open_posts(source.table, source, encodings), images, intake, photos_of)
    elif source.photos:
        for post, licence in photos_of(images, source.photos).values():
            _take_with_image(intake, post, licence)
    for path in sorted(sidecars.damaged):
        intake.set_aside(Post("", origin=shown(path)), "unreadable")
    known = {
        *images,
        *sidecars.used,
        *sidecars.damaged,
        source.table,
        source.contacts,
        source.groups,
    }
    for path in files:
        if path not in known:
            intake.set_aside(Post("", origin=shown(path)), "not_an_image")
    _refuse_strangers(source.contacts, {name for pair in intake.contacts for name in pair}, intake)
    _refuse_strangers(source.groups, {owner for owner, _ in intake.groups}, intake)


def _refuse_strangers(table: Path | None, named: set[str], intake: Intake) -> None:
    """A table that names owners in another way than the posts do would silently link nobody."""
    if named and intake.posts and named.isdisjoint(intake.owners_seen):
        raise HeriError(
            f"{table} names none of the posts' owners: it has {min(named)!r}, and they are such "
            f"as {min(intake.owners)!r}. Write them alike, or take that table out of the recipe."
        )


def _take_with_image(intake: Intake, post: Post, licence: str, row: int | None = None) -> None:
    if post.image is None:
        intake.set_aside(post, "unreadable")
    else:
        _keep_or_set_aside(intake, post, licence, row)


def _keep_or_set_aside(intake: Intake, post: Post, licence: str, row: int | None) -> None:
    if intake.admits(post):
        intake.keep(post)
        intake.licences[post.id] = licence
        if row is not None:
            intake.table_rows[post.id] = row


def _take_table(
    source: Source,
    table: PostsTable,
    images: list[Path],
    intake: Intake,
    photos_of: Callable[[list[Path], Path], dict[Path, Photo]],
) -> None:
    kept = kept_columns(table, source.keep)
    intake.kept = list(kept.values())
    intake.notes = table.notes({name: each.declared.kind for name, each in kept.items()})
    in_utc = source.utc or bool(_NAMES_UTC.search(table.taken_for.get("taken", "")))
    rows = table_posts(table, source.date_order, Clock(time_zone(intake.area), in_utc))
    licences = [cell or "" for cell in column_values(table, "licence")]
    if not source.photos and not any(row.image for row in rows):
        if "id" not in table.taken_for:
            rows, intake.ids_from_content = with_content_ids(rows, table, source.date_order), True
        for number, row in enumerate(rows):
            _keep_or_set_aside(intake, row, licences[number], number)
        return
    finder = _ImageFinder(images, source.photos, table.path.parent)
    files = [finder.find(row) for row in rows]
    used = dict.fromkeys(file for file in files if file)
    root = source.photos or table.path.parent
    photos = photos_of(list(used), root)
    for number, (row, file) in enumerate(zip(rows, files, strict=True)):
        if file:
            post = _merged(row, photos[file].post, list(table.taken_for))
            _take_with_image(intake, post, licences[number] or photos[file].licence, number)
        else:
            origin = f"{row.origin} (no file {(row.image or row.id)[:200]!r})"
            intake.set_aside(row._replace(origin=origin), "no_image")
    for file in images:
        if file not in used:
            intake.set_aside(Post("", origin=shown(file)), "not_in_table")


def _merged(row: Post, photo: Post, columns: list[str]) -> Post:
    """The row, with its gaps in time and place and its missing columns filled from the photo."""
    place = photo if row.lat is None or row.lon is None else row
    absent = [
        name for name in ("id", "owner", "title", "description", "tags") if name not in columns
    ]
    return row._replace(
        **{name: getattr(photo, name) for name in absent},
        taken=row.taken or photo.taken,
        lat=place.lat,
        lon=place.lon,
        image=photo.image,
        former_owner="" if "owner" in columns else photo.former_owner,
        origin=f"{row.origin} ({photo.origin})",
    )


class _ImageFinder:
    """Finds a row's image by its path, by its bare name, or by a file named after the row's ID."""

    def __init__(self, images: list[Path], photos: Path | None, beside_table: Path) -> None:
        self._roots = [root for root in (photos, beside_table) if root]
        self._listed = set(images)
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in images:
            inside = path.relative_to(self._roots[0]).as_posix()
            for name in set(map(name_key, (inside, path.name, path.stem))):
                self._by_name[name].append(path)

    def find(self, row: Post) -> Path | None:
        written = (row.image or "").strip().replace("\\", "/")
        for root in self._roots if written else []:
            path = Path(os.path.normpath(root / written))
            if path in self._listed or os.path.isfile(path):  # noqa: PTH113 (never raises)
                return path
        name = str(PurePosixPath(written)) if written else row.id
        found = self._by_name.get(name_key(name), [])
        if len(found) > 1:
            raise HeriError(
                f"{row.origin}: {name!r} could be {shown(found[0])} or {shown(found[1])}. "
                "Give each photo's path in a column named 'image'."
            )
        return found[0] if found else None
