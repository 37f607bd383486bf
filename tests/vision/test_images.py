import subprocess
import sys
from io import BytesIO

import numpy as np
import pytest
from PIL import Image, ImageOps

from heri_builders.vision.folders import list_class_folder
from heri_builders.vision.images import UnreadableImageError, padded, read_image
from heri_spec.errors import HeriError
from tests.vision.models import file_bytes, noise


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(10))
def test_exif_rotation_matches_pillows(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = file_bytes(noise(0), kind, exif=exif)
    expected = ImageOps.exif_transpose(Image.open(BytesIO(content)))
    np.testing.assert_array_equal(read_image(content), expected)


@pytest.mark.parametrize(
    ("mode", "colour", "kind", "expected"),
    [
        ("1", 1, "TIFF", (255, 255, 255)),
        ("L", 90, "JPEG", (90, 90, 90)),
        ("I;16", 90 * 257, "PNG", (90, 90, 90)),
        ("I;16B", 90 * 257, "TIFF", (90, 90, 90)),
        ("F", 0.2, "TIFF", (51, 51, 51)),
        ("CMYK", (0, 255, 255, 0), "JPEG", (255, 0, 0)),
        ("RGBA", (9, 8, 7, 255), "PNG", (9, 8, 7)),
        ("RGBA", (9, 8, 7, 0), "PNG", (255, 255, 255)),
        ("LA", (0, 0), "PNG", (255, 255, 255)),
        ("P", (9, 8, 7), "GIF", (9, 8, 7)),
    ],
)
def test_every_mode_becomes_the_colour_that_a_viewer_shows(mode, colour, kind, expected):
    image = read_image(file_bytes(Image.new(mode, (8, 8), colour), kind))
    assert image.getpixel((4, 4)) == expected


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "not a readable"),
        (b"<html>429</html>", "not a readable"),
        (file_bytes(noise(0), "EPS"), "not a readable"),
        (file_bytes(noise(0), "JPEG")[:-400], "truncated"),
        (file_bytes(noise(0))[:-400], "truncated"),
        (file_bytes(noise(0, (51, 40))), "more than 2,000 pixels"),
    ],
    ids=["empty", "page", "postscript", "jpeg", "png", "large"],
)
def test_a_bad_image_gives_its_reason(content, reason):
    with pytest.raises(UnreadableImageError, match=reason):
        read_image(content, max_pixels=2000)


def test_a_header_that_claims_billions_of_pixels_is_refused():
    header = bytearray(file_bytes(noise(0), "BMP"))
    header[18:26] = (60_000).to_bytes(4, "little") * 2
    with pytest.raises(UnreadableImageError, match="pixels"):
        read_image(bytes(header))


def test_padding_keeps_the_shape_and_centres_on_black():
    expected = np.zeros((20, 20, 3))
    expected[5:15] = 255
    np.testing.assert_array_equal(padded(Image.new("RGB", (100, 50), "white"), 20), expected)
    assert np.asarray(padded(Image.new("RGB", (1, 5000), "white"), 20)).any()


def test_a_class_folder_is_read_one_level_deep(tmp_path):
    wanted = ["Email/1.2.JPG", "Memo/a.tif", "Memo/b.png"]
    ignored = ["copy/Memo/b.png", "Memo/deep/c.png", "Memo/._b.png", "Memo/Thumbs.db", "top.png"]
    for name in [*reversed(wanted), *ignored, ".thumbnails/a.png"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    listing = list_class_folder(tmp_path)
    assert listing.classes == ("Email", "Memo")
    assert listing.paths == tuple(tmp_path / name for name in wanted)
    assert listing.labels == (0, 1, 1)


@pytest.mark.parametrize("name", [".", "missing"])
def test_a_folder_without_classes_is_refused(tmp_path, name):
    with pytest.raises(HeriError, match="class"):
        list_class_folder(tmp_path / name)


def test_listing_and_settings_need_neither_torch_nor_pillow():
    code = (
        "import sys, heri_builders.vision.folders, heri_builders.vision.settings;"
        "sys.exit(bool({'torch', 'PIL'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
