"""The review page: one HTML file and its small copies of the photos. It fetches nothing."""

import base64
import hashlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.resources import files
from io import BytesIO
from pathlib import Path

from heri_builders.review.workbook import Task
from heri_spec.io.atomic import replacing
from heri_spec.io.cache import short_key
from heri_spec.io.hashing import fingerprint
from heri_spec.io.pages import render_page
from heri_spec.io.progress import progress
from heri_spec.reference import label_origin
from heri_spec.release import Header
from heri_spec.schema import Head

# Hidden, or a recipe that lies among its photos would take these for posts.
_PHOTOS = ".photos"
_PHOTO_SIDE = 640


def draw_page(
    folder: Path, tasks: list[Task], header: Header, heads: Mapping[str, Head], workbook: str
) -> bytes:
    """The HTML of a page that is to lie in `folder`, where the photos are written."""
    photos = _small_photos(folder, [post.image for post, _ in tasks if post.image])
    posts = [
        {
            "id": post.id,
            "caption": post.caption,
            "origin": post.origin,
            "photo": photos[post.image] if post.image else {},
            "asked": asked,
            "opinions": {name: vars(opinion) for name, opinion in post.opinions.items()},
        }
        for post, asked in tasks
    ]
    about = [
        {"name": name, "title": head.title, "classes": [dict(each) for each in head.classes]}
        for name, head in heads.items()
    ]
    script = (files(__package__) / "templates/page.js").read_text("utf-8")
    return render_page(
        __package__,
        header=header,
        origins={head.title: label_origin(header, name) for name, head in heads.items()},
        workbook=workbook,
        data={"heads": about, "posts": posts},
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _small_photos(folder: Path, images: list[str]) -> dict[str, dict[str, str]]:
    """By image, its copy's `file` or else its `problem`. Browsers show no HEIC or TIFF."""
    distinct = list(dict.fromkeys(images))
    pool = ThreadPoolExecutor()
    try:
        made = pool.map(partial(_small_photo, folder), distinct)
        shown = progress(made, label="Photos", unit="photo", total=len(distinct))
        return dict(zip(distinct, shown, strict=True))
    finally:
        pool.shutdown(cancel_futures=True)


def _small_photo(folder: Path, image: str) -> dict[str, str]:
    # Pillow comes with an extra, which a city without photos does not need.
    from heri_builders.vision.images import UnreadableImageError, read_image

    key = short_key(fingerprint([image]))
    # Each write lists its folder, so one folder for all would take quadratic time.
    name = f"{_PHOTOS}/{key[:2]}/{key}.jpg"
    if not (folder / name).exists():
        try:
            photo = read_image(image)
        except UnreadableImageError as error:
            return {"problem": str(error)}
        photo.thumbnail((_PHOTO_SIDE, _PHOTO_SIDE))
        # Into a file, Pillow would cut a JPEG short on a full disk and raise nothing.
        photo.save(content := BytesIO(), "JPEG", quality=80)
        with replacing(folder / name) as staged:
            staged.write_bytes(content.getvalue())
    return {"file": name}
