"""What a photo file says about itself, in EXIF, XMP and IPTC."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from heri_builders.sources.metadata import (
    Metadata,
    artist_of,
    camera_of,
    camera_time,
    caption,
    places_of,
    possible_degrees,
)
from heri_builders.sources.xmp import read_xmp
from heri_builders.vision.images import open_image
from heri_spec.errors import needs_extra
from heri_spec.reading.text import USUAL_ENCODINGS, encoding_of

with needs_extra("build"):
    from PIL import Image, IptcImagePlugin
    from PIL.ExifTags import GPS, IFD, Base

# The IIM's record and dataset numbers.
_OBJECT_NAME, _KEYWORDS, _DATE_CREATED, _TIME_CREATED = (2, 5), (2, 25), (2, 55), (2, 60)
_BY_LINE, _HEADLINE, _COPYRIGHT, _CAPTION = (2, 80), (2, 105), (2, 116), (2, 120)


def read_embedded(path: Path, encodings: Sequence[str]) -> dict[str, Metadata]:
    """Each kind of metadata in a photo. Raises UnreadableImageError if the file is no image."""
    readers: dict[str, Callable[[Image.Image], Metadata]] = {
        # First: in a PNG it also finds the XMP that follows the pixels.
        "exif": lambda image: _exif(image, encodings),
        "xmp": lambda image: read_xmp(_bytes(image.info.get("xmp"))),
        "iptc": lambda image: _iptc(image, encodings),
    }
    found = dict.fromkeys(readers, Metadata())
    with open_image(path, max_pixels=sys.maxsize) as image:
        for kind, read in readers.items():
            # One damaged block must not cost the others, and Pillow raises nearly anything at it.
            with suppress(Exception):
                found[kind] = read(image)
    return found


def _exif(image: Image.Image, encodings: Sequence[str]) -> Metadata:
    main = image.getexif()
    shot, gps = main.get_ifd(IFD.Exif), main.get_ifd(IFD.GPSInfo)
    serial = shot.get(Base.BodySerialNumber) or main.get(Base.CameraSerialNumber)
    names = (main.get(Base.Artist), main.get(Base.Make), main.get(Base.Model), serial)
    # Always as UTF-8: `forget` has stored owners in this spelling.
    artist, *camera = (_bytes(name).decode(errors="replace") for name in names)
    return Metadata(
        # Not `DateTime`, which says when the file was last edited.
        taken=camera_time(_text(shot.get(Base.DateTimeOriginal))),
        digitised=camera_time(_text(shot.get(Base.DateTimeDigitized))),
        places=places_of(
            _degrees(gps, GPS.GPSLatitude, GPS.GPSLatitudeRef, "NS"),
            _degrees(gps, GPS.GPSLongitude, GPS.GPSLongitudeRef, "EW"),
        ),
        artist=artist_of(artist),
        camera=camera_of(*camera),
        former_owner=artist or " ".join(camera if shot.get(Base.BodySerialNumber) else camera[:2]),
        title=_windows_text(main.get(Base.XPTitle)),
        description=caption(_text(main.get(Base.ImageDescription), encodings))
        or _windows_text(main.get(Base.XPComment)),
        tags=[tag for tag in _windows_text(main.get(Base.XPKeywords)).split(";") if tag],
        licence=_text(main.get(Base.Copyright), encodings),
    )


def _iptc(image: Any, encodings: Sequence[str]) -> Metadata:
    records = IptcImagePlugin.getiptcinfo(image) or {}

    def texts(key: tuple[int, int]) -> list[str]:
        found = records.get(key)
        values = found if isinstance(found, list) else [found]
        return list(filter(None, (_text(value, encodings) for value in values)))

    def text(key: tuple[int, int]) -> str:
        return " ".join(texts(key))

    day = text(_DATE_CREATED)
    return Metadata(
        taken=camera_time(day and day + text(_TIME_CREATED)[:6]),
        artist=artist_of(text(_BY_LINE)),
        title=text(_OBJECT_NAME) or text(_HEADLINE),
        description=caption(text(_CAPTION)),
        tags=texts(_KEYWORDS),
        licence=text(_COPYRIGHT),
    )


def _bytes(value: object) -> bytes:
    """What the file holds. Pillow reads these fields as Latin-1, whatever they were written in."""
    raw = value.encode("latin-1", "replace") if isinstance(value, str) else value
    return raw.strip(b"\0 ") if isinstance(raw, bytes) else b""


def _text(value: object, encodings: Sequence[str] = USUAL_ENCODINGS) -> str:
    raw = _bytes(value).partition(b"\0")[0]
    return raw.decode(encoding_of(raw, encodings), "replace")


def _windows_text(value: object) -> str:
    return value.decode("utf-16-le", "replace").strip("\0 ") if isinstance(value, bytes) else ""


def _degrees(gps: Mapping[int, Any], tag: int, side: int, sides: str) -> list[float]:
    parts = gps.get(tag, ())
    try:
        numbers = list(map(float, parts if isinstance(parts, tuple) else [parts]))
    except (TypeError, ValueError):
        return []
    return possible_degrees(numbers, _text(gps.get(side)), sides)
