"""Photo files as posts."""

import json
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from heri_builders.cities.area import Area
from heri_builders.sources.clock import time_zone
from heri_builders.sources.harvest import Post
from heri_builders.sources.metadata import Metadata
from heri_builders.sources.options import OwnersBy
from heri_builders.sources.sidecars import Sidecars
from heri_builders.sources.store import open_store
from heri_spec.errors import HeriError
from heri_spec.io.hashing import fingerprint, sha256
from heri_spec.io.progress import progress
from heri_spec.reading import Clock, parse_cells

_LEFT_BY_SYSTEMS = ("__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini")
_BATCH = 256
# Raise it whenever a photo's ID or metadata would be read otherwise.
REVISION = 3
# Whose word counts first. A sidecar holds later edits. XMP's text is Unicode, and never cut.
# Takeout's time and place may be Google's guess, and its caption is the user's.
_FOR_TIME_AND_PLACE = ("sidecar", "exif", "xmp", "iptc", "takeout")
_FOR_WORDS = ("sidecar", "takeout", "xmp", "exif", "iptc")
_FOR_OWNER = ("exif", "sidecar", "xmp", "iptc")


class Photo(NamedTuple):
    """A file as a post. One that cannot be read has no `image`."""

    post: Post
    licence: str = ""


def list_files(folder: Path) -> list[Path]:
    """Every file below a folder, apart from hidden ones and those that systems leave."""
    if not folder.is_dir():
        raise HeriError(
            f"{folder} is not a folder. Set the source's `photos` to your photos' folder."
        )
    return sorted(_walk(folder, set()))


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if folder.resolve() in visited:  # A link can lead back up.
        return
    visited.add(folder.resolve())
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise HeriError(f"Cannot list {folder}: {error.strerror}. Check its permissions.") from None
    for entry in entries:
        if not entry.name.startswith(".") and entry.name not in _LEFT_BY_SYSTEMS:
            yield from _walk(Path(entry), visited) if entry.is_dir() else [Path(entry)]


def shown(path: Path) -> str:
    """A path as valid text, whatever bytes its name has."""
    return os.fsencode(path).decode(errors="replace")


def read_photos(
    paths: Sequence[Path],
    root: Path,
    owners: OwnersBy,
    area: Area,
    sidecars: Sidecars,
    encodings: Sequence[str],
    cache: Path,
) -> dict[Path, Photo]:
    """What each file and its sidecars say."""
    facts = _facts(paths, encodings, cache)
    blocks = [
        {kind: Metadata(*fields) for kind, fields in fact.get("metadata", {}).items()}
        | {"sidecar": sidecars.xmp(path), "takeout": sidecars.takeout(path)}
        for path, fact in zip(paths, facts, strict=True)
    ]
    written = pa.array(list(map(_time, blocks)), pa.string())
    times = parse_cells(written, "datetime", clock=Clock(time_zone(area))).values.to_pylist()
    photos = {}
    for path, fact, said, taken in zip(paths, facts, blocks, times, strict=True):
        post = Post(fact.get("id", ""), origin=shown(path))
        if "metadata" in fact:
            lat, lon = _place(said, area)
            post = post._replace(
                owner=_top_folder(path, root) if owners == "folder" else _owner(said),
                taken=taken,
                lat=lat,
                lon=lon,
                title=_first(said, "title", _FOR_WORDS),
                description=_first(said, "description", _FOR_WORDS),
                tags=tuple(_first(said, "tags", _FOR_WORDS)),
                image=str(path),
                former_owner=said["exif"].former_owner,
            )
        photos[path] = Photo(post, _first(said, "licence", _FOR_WORDS))
    return photos


def _first(said: dict[str, Metadata], field: str, order: Sequence[str]) -> Any:
    values = (getattr(said[kind], field) for kind in order if kind in said)
    return next(filter(None, values), "")


def _owner(said: dict[str, Metadata]) -> str:
    return _first(said, "artist", _FOR_OWNER) or _first(said, "camera", _FOR_OWNER)


def _time(said: dict[str, Metadata]) -> str:
    """A scan that is dated "1920" gets no date, and not the day of its scanning."""
    order = _FOR_TIME_AND_PLACE
    return _first(said, "taken", order) or _first(said, "digitised", order)


def _place(said: dict[str, Metadata], area: Area) -> Sequence[float | None]:
    """Without a hemisphere, the one choice that lies in the city."""
    for kind in _FOR_TIME_AND_PLACE:
        places = said[kind].places
        if len(places) > 1:
            places = [place for place in places if area.contains(*place)]
        if len(places) == 1:
            return places[0]
    return None, None


def _top_folder(path: Path, root: Path) -> str:
    """The subfolder's name, or "." for a photo in the folder itself."""
    folders = path.relative_to(root).parts[:-1] if path.is_relative_to(root) else [path.parent.name]
    return shown(Path(*folders[:1]))


def _facts(paths: Sequence[Path], encodings: Sequence[str], cache: Path) -> list[dict[str, Any]]:
    """Each file's ID and metadata, read again only once the file has changed."""
    facts: list[dict[str, Any]] = []
    read = partial(_id_and_metadata, encodings=encodings)
    with (
        open_store(cache / "photos.sqlite") as store,
        ThreadPoolExecutor(4) as pool,
        progress(label="Reading photos", total=len(paths)) as bar,
    ):
        for start in range(0, len(paths), _BATCH):
            batch = {
                json.dumps([REVISION, encodings, *fingerprint([path])]): path
                for path in paths[start : start + _BATCH]
            }
            known = {key: store.get(key) for key in batch}
            keys = [key for key in batch if known[key] is None]
            new = dict(zip(keys, pool.map(read, [batch[key] for key in keys]), strict=True))
            store.put({key: fact for key, fact in new.items() if "metadata" in fact})
            facts.extend((known | new).values())
            bar.update(len(batch))
    return facts


def _id_and_metadata(path: Path, encodings: Sequence[str]) -> dict[str, Any]:
    # Pillow is slow to import, and a table or a service needs none of it.
    from heri_builders.sources.exif import read_embedded
    from heri_builders.vision.images import UnreadableImageError

    fact: dict[str, Any] = {}
    with suppress(OSError, UnreadableImageError):
        if path.is_file():
            # From the content alone: it names no person or folder, and survives a move. The
            # letter keeps spreadsheets from taking it for a number.
            fact["id"] = f"p{sha256(path)[:16]}"
            fact["metadata"] = read_embedded(path, encodings)
    return fact
