"""What a photo file says about itself. No pixels are decoded."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from heri_spec.errors import needs_extra

# What cameras write when nobody has written a caption.
_NO_CAPTION = ("olympus digital camera", "sony dsc", "default", "dcim", "digital camera", "{")


class Exif(TypedDict):
    taken: str | None
    lat: float | None
    lon: float | None
    author: str
    title: str
    description: str
    tags: list[str]


def read_exif(path: Path) -> Exif | None:
    """None if the file is no readable image."""
    with needs_extra("build"):
        from PIL import Image
        from PIL.ExifTags import GPS, IFD, Base

    try:
        with Image.open(path) as image:
            # Pillow's own PNG method decodes the whole image in search of late metadata.
            main = Image.Image.getexif(image)
            shot, gps = main.get_ifd(IFD.Exif), main.get_ifd(IFD.GPSInfo)
            main_tags = dict(main)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    camera = (main_tags.get(Base.Make), main_tags.get(Base.Model), shot.get(Base.BodySerialNumber))
    caption = _text(main_tags.get(Base.ImageDescription))
    # Not `DateTime`, which says when the file was last edited.
    taken = _text(shot.get(Base.DateTimeOriginal)) or _text(shot.get(Base.DateTimeDigitized))
    return Exif(
        taken=taken or None,
        lat=_degrees(gps, GPS.GPSLatitude, GPS.GPSLatitudeRef, {"N": 1, "S": -1}),
        lon=_degrees(gps, GPS.GPSLongitude, GPS.GPSLongitudeRef, {"E": 1, "W": -1}),
        author=_text(main_tags.get(Base.Artist)) or " ".join(map(_text, camera)).strip(),
        title=_windows_text(main_tags.get(Base.XPTitle)),
        description="" if caption.casefold().startswith(_NO_CAPTION) else caption,
        tags=[tag for tag in _windows_text(main_tags.get(Base.XPKeywords)).split(";") if tag],
    )


def _text(value: Any) -> str:
    # Pillow reads these fields as Latin-1, and photo software writes them as UTF-8.
    raw = value.encode("latin-1", "replace") if isinstance(value, str) else value
    return raw.decode(errors="replace").strip("\0 ") if isinstance(raw, bytes) else ""


def _windows_text(value: Any) -> str:
    return value.decode("utf-16-le", "replace").strip("\0 ") if isinstance(value, bytes) else ""


def _degrees(gps: Mapping[int, Any], tag: int, side: int, signs: dict[str, int]) -> float | None:
    """None without a hemisphere, which is never guessed."""
    try:
        degrees, minutes, seconds = map(float, gps[tag])
        value = signs[_text(gps[side]).upper()] * (degrees + minutes / 60 + seconds / 3600)
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return None
    return value if math.isfinite(value) else None
