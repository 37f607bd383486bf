"""Photos as phones, Lightroom and Google Takeout leave them. All are synthetic."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from heri_builders.sources import Area, Source, collect
from heri_builders.vision.images import read_image
from heri_spec.errors import HeriError

ORDINARY = Path(__file__).parents[1] / "ordinary"
AREZZO = Area(lat=43.467, lon=11.883, radius_km=2)
RIGHT = pd.read_csv(ORDINARY / "photos.tsv", sep="\t", keep_default_na=False)
LIGHTROOM = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description
 xmlns:exif="http://ns.adobe.com/exif/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:ps="http://ns.adobe.com/photoshop/1.0/"
 xmp:CreateDate="2020-01-01T09:00:00" ps:DateCreated="{taken}"
 exif:GPSLatitude="43,28,6N" exif:GPSLongitude="11,53.0E">
<dc:title><rdf:Alt><rdf:li xml:lang="en">Church</rdf:li>
 <rdf:li xml:lang="x-default">Pieve</rdf:li></rdf:Alt></dc:title>
<dc:subject><rdf:Bag><rdf:li>old town</rdf:li><rdf:li>città</rdf:li></rdf:Bag></dc:subject>
<dc:creator><rdf:Seq><rdf:li>One</rdf:li></rdf:Seq></dc:creator>
<dc:rights><rdf:Alt><rdf:li xml:lang="x-default">CC0</rdf:li></rdf:Alt></dc:rights>
<xmp:Pantry><rdf:Description dc:description="Of another photo"/></xmp:Pantry>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "photos").mkdir()
    return tmp_path / "photos"


def gather(folder, area=AREZZO):
    return collect(Source(photos=folder), area, folder.parent / "cache")


def blank_photo(path, **options):
    Image.new("RGB", (8 + len(list(path.parent.iterdir())), 8)).save(path, **options)


def takeout(path, title, caption="", taken="1620548100", uploaded="1700000000"):
    record = {"title": title, "description": caption, "photoTakenTime": {"timestamp": taken}}
    record |= {"creationTime": {"timestamp": uploaded}}
    path.write_text(json.dumps(record | {"geoData": {"latitude": 43.4675, "longitude": 11.885}}))


def test_every_sample_gives_its_right_values(tmp_path):
    for _ in ("read", "cached"):
        harvest = collect(Source(photos=ORDINARY / "photos"), AREZZO, tmp_path)
        assert harvest.set_aside.empty
        posts = {Path(post.image).name: post for post in harvest.posts.itertuples()}
        assert sorted(posts) == sorted(RIGHT.file)
        for right in RIGHT.itertuples():
            post = posts[right.file]
            words = "|".join(filter(None, [post.title, post.description, *post.tags]))
            assert (str(post.taken), words) == (right.taken, right.words), right.what
            assert (post.lat, post.lon) == pytest.approx((right.lat, right.lon), abs=1e-9)
        assert harvest.posts.owner.is_unique


def test_heic_reaches_the_models_upright():
    # Stored with red on the left, and marked to be turned a quarter clockwise, as phones do.
    pixels = np.asarray(read_image(Path(__file__).with_name("turned.heic")))
    assert pixels.shape == (64, 32, 3)
    np.testing.assert_allclose(pixels[[5, 60], 16], [[255, 0, 0], [0, 0, 255]], atol=5)


@pytest.mark.parametrize("sidecar", ["plain.xmp", "plain.jpg.XMP"])
def test_a_sidecar_outranks_the_photo_and_may_change(folder, sidecar):
    shutil.copy(ORDINARY / "photos/plain.jpg", folder)
    [before] = gather(folder).posts.itertuples()
    (folder / sidecar).write_text(LIGHTROOM.format(taken="2019-06-02T23:30:00.25-07:00"), "utf-8")
    [post] = gather(folder).posts.itertuples()
    assert (post.id, str(post.taken), post.owner) == (before.id, "2019-06-02 23:30:00", "One")
    assert (post.lat, post.lon) == pytest.approx((43 + 28.1 / 60, 11 + 53 / 60))
    assert (post.title, post.description, post.tags) == ("Pieve", "", ("old town", "città"))
    assert post.licence == "CC0"


@pytest.mark.parametrize("name", ["a.jpg", "a.webp", "a.tif"])
def test_xmp_inside_a_photo(folder, name):
    packet = LIGHTROOM.format(taken="2019-06-02T23:30:00Z").encode()
    blank_photo(folder / name, xmp=packet, tiffinfo={Base.XMLPacket: packet})
    [post] = gather(folder).posts.itertuples()
    assert (str(post.taken), post.tags) == ("2019-06-03 01:30:00", ("old town", "città"))


def test_a_scan_is_not_dated_by_its_scanning(folder):
    blank_photo(folder / "scan.jpg", xmp=LIGHTROOM.format(taken="1920").encode())
    with pytest.raises(HeriError, match="1 no_date"):
        gather(folder)


def test_damaged_metadata_costs_only_itself(folder):
    with Image.open(ORDINARY / "photos/plain.jpg") as plain:
        blank_photo(folder / "a.jpg", exif=plain.getexif(), xmp=b"<x:xmpmeta")
    (folder / "a.xmp").write_text(LIGHTROOM[:200])
    (folder / "a.jpg.json").write_text('{"title": "a.j')
    harvest = gather(folder)
    assert list(map(str, harvest.posts.taken)) == ["2021-05-09 10:15:00"]
    assert list(harvest.set_aside.reason) == ["unreadable"] * 2


def test_iptc_and_exif_text_that_is_not_utf_8(folder):
    jpeg = (ORDINARY / "photos/plain.jpg").read_bytes()
    fields = [(5, "Città"), (25, "più"), (25, "old town"), (80, "One")]
    iim = b"".join(bytes([28, 2, n, 0, len(text)]) + text.encode("cp1252") for n, text in fields)
    block = b"Photoshop 3.0\x008BIM\4\4\0\0" + len(iim).to_bytes(4) + iim + b"\0" * (len(iim) % 2)
    segment = b"\xff\xed" + (len(block) + 2).to_bytes(2) + block
    (folder / "a.jpg").write_bytes(jpeg[:2] + segment + jpeg[2:])
    [post] = gather(folder).posts.itertuples()
    assert (post.title, post.tags, post.owner) == ("Città", ("più", "old town"), "One")


@pytest.mark.parametrize(
    ("caption", "saved_as", "language"),
    [
        ("拙政园的风景", "gbk", "zh"),
        ("拙政园的风景", "utf-8", "zh"),
        ("Un caffè in città", "cp1252", "zh"),
        ("Вид на старый мост", "cp1251", "ru"),
        ("Kościół nad Wisłą", "cp1250", "pl"),
    ],
)
def test_a_caption_in_the_citys_code_page(folder, tmp_path, caption, saved_as, language):
    photo = Image.open(ORDINARY / "photos/plain.jpg")
    exif = photo.getexif()
    exif[Base.ImageDescription] = caption.encode(saved_as)
    photo.save(folder / "a.jpg", exif=exif)
    collect(Source(photos=folder), AREZZO, tmp_path)  # Cached under another language.
    posts = collect(Source(photos=folder), AREZZO, tmp_path, language=language).posts
    assert list(posts.description) == [caption]


LONG = "Passeggiata_nel_centro_storico_di_Arezzo_maggio"


@pytest.mark.parametrize(
    "sidecars",
    [
        {"a.jpg": "a.jpg.json", "b.jpg": "b.json", "b.png": "b.png.json"},
        {f"{LONG[:31]}.jpg": f"{LONG[:31]}.jpg.supplement.json"},
        {f"{LONG[:41]}.jpg": f"{LONG[:41]}.jpg..json", f"{LONG[:44]}.jpg": f"{LONG[:44]}.j.json"},
        {f"{LONG[:46]}1.jpg": f"{LONG[:46]}(1).json", f"{LONG[:46]}2.jpg": f"{LONG[:46]}.json"},
        {
            "a.jpg": "a.jpg.supplemental-metadata.json",
            "a(1).jpg": "a.jpg.supplemental-metadata(1).json",
            "a (2).jpg": "a (2).jpg.supplemental-metadata.json",
            "b-edited.jpg": "b.jpg.supplemental-metadata.json",
        },
    ],
)
def test_each_photo_finds_its_own_takeout_sidecar(folder, sidecars):
    for photo, sidecar in sidecars.items():
        blank_photo(folder / photo)
        takeout(folder / sidecar, photo, caption=f"Of {photo}")
    harvest = gather(folder)
    found = {Path(post.image).name: post.description for post in harvest.posts.itertuples()}
    assert found == {photo: f"Of {photo}" for photo in sidecars}
    assert set(map(str, harvest.posts.taken)) == {"2021-05-09 10:15:00"}  # 08:15 in UTC
    assert harvest.set_aside.empty


def test_takeout_lends_no_place_to_a_neighbour_and_no_date_of_upload(folder):
    for name in ("a.jpg", "a1.jpg", "a(1).jpg", "b.jpg"):
        blank_photo(folder / name)
    takeout(folder / "a.jpg.json", "a.jpg")
    takeout(folder / "b.jpg.json", "b.jpg", taken="1700000000")
    aside = {Path(row.origin).name: row.reason for row in gather(folder).set_aside.itertuples()}
    assert aside == {"a1.jpg": "no_place", "a(1).jpg": "no_place", "b.jpg": "no_date"}


def test_a_missing_hemisphere_is_taken_only_if_one_fits(folder):
    exif = Image.Exif()
    exif[IFD.Exif] = {Base.DateTimeOriginal: "2022:02:03 13:30:00"}
    exif[IFD.GPSInfo] = {GPS.GPSLatitude: (51.0, 30.0, 0.0), GPS.GPSLongitude: (0.0, 3.0, 0.0)}
    blank_photo(folder / "a.jpg", exif=exif)
    [post] = gather(folder, Area(lat=51.5, lon=-0.05, radius_km=2)).posts.itertuples()
    assert (post.lat, post.lon) == (51.5, -0.05)
    with pytest.raises(HeriError, match="1 no_place"):
        gather(folder, Area(lat=51.5, lon=0, radius_km=5))
