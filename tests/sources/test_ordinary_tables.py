"""Tables as spreadsheets, QGIS and exporters save them. All are synthetic."""

import shutil
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pytest

from heri_builders.sources import Area, Source, collect, columns
from heri_spec.errors import HeriError

TABLES = Path(__file__).parents[1] / "ordinary/tables"
AREZZO = Area(lat=43.467, lon=11.883, radius_km=2)


@pytest.fixture
def gather(tmp_path):
    def gather(text, saved_as="utf-8", language="it", **source):
        (tmp_path / "posts.csv").write_text(text, saved_as)
        source = Source(table=tmp_path / "posts.csv", **source)
        return collect(source, AREZZO, tmp_path / "cache", language=language)

    return gather


@pytest.mark.parametrize("name", sorted(path.name for path in TABLES.iterdir()))
def test_every_sample_gives_the_clean_posts(tmp_path, name):
    clean = pd.read_csv(TABLES / "clean.csv", dtype={"id": str}, parse_dates=["taken"])
    posts = collect(Source(table=TABLES / name), AREZZO, tmp_path).posts
    assert posts[list(clean)].values.tolist() == clean.values.tolist()


@pytest.mark.parametrize(
    ("header", "cell", "options"),
    [
        ("taken", "2021-05-09T22:30:00Z", {}),
        ("taken", "1620599400", {}),
        ("taken", "2021-05-09 22:30", {"utc": True}),
        ("created_utc", "2021-05-09 22:30", {"columns": {"taken": "created_utc"}}),
    ],
)
def test_a_sunday_night_in_utc_is_monday_in_the_city(gather, header, cell, options):
    [post] = gather(f"{header},lat,lon\n{cell},43.467,11.883", **options).posts.itertuples()
    assert str(post.taken) == "2021-05-10 00:30:00"
    assert post.id == "rc345ae471964da40"  # As 0.1.0 gave it, and so as exclusions name it.


@pytest.mark.parametrize(
    ("words", "saved_as", "options"),
    [
        ("拙政园的风景很美", "gbk", {"language": "zh"}),
        ("Красная площадь", "cp1251", {"language": "ru"}),
        ("Kraków, Łódź", "cp1250", {"encoding": "Windows-1250"}),
        ("più caffè", "mac_roman", {"encoding": "mac_roman"}),
    ],
)
def test_other_code_pages(gather, words, saved_as, options):
    harvest = gather(f"taken;lat;lon;title\n2021-05-09;43,467;11,883;{words}", saved_as, **options)
    assert list(harvest.posts.title) == [words]
    assert f"which gives {words!r}" in harvest.notes[-1]


def test_kept_columns_get_the_type_of_their_cells(gather):
    text = (
        "taken,lat,lon,Local,age,score,postcode,group,unused\n"
        "2021-05-09,43.467,11.883,yes,31,0.5,0123,a,x\n2021-05-10,43.467,11.883,NA,,2,4567,3,y"
    )
    kept = gather(text, keep=["local", "age", "score", "postcode", "group"]).kept
    assert {c.name: (c.kind, values.to_pylist()) for c, values in kept} == {
        "local": ("bool", [True, None]),
        "age": ("int", [31, None]),
        "score": ("float", [0.5, 2]),
        "postcode": ("text", ["0123", "4567"]),
        "group": ("text", ["a", "3"]),
    }


@pytest.mark.parametrize(
    ("keep", "message"),
    [
        ("author", "'author', which is the posts' owner"),
        ("Latitude", "which is the posts' lat"),
        ("street_node", "a city has such a column"),
        ("lokal", "has no columns of that name. Its columns are taken, Latitude"),
    ],
)
def test_what_cannot_be_kept(gather, keep, message):
    with pytest.raises(HeriError, match=message):
        gather("taken,Latitude,lon,Author,street_node\n2021-05-09,43.467,11.883,a,1", keep=keep)


def test_too_many_rows_are_refused_before_the_file_ends(gather, monkeypatch):
    monkeypatch.setattr(columns, "MAX_ROWS", 1000)
    rows = "2021-05-09,43.467,11.883\n" * 800_000
    with pytest.raises(HeriError, match="more than 1,000 rows, which is the limit"):
        gather(f"taken,lat,lon\n{rows}a ragged last row")


def test_an_owner_is_one_however_accents_and_spaces_are_stored(gather, tmp_path):
    (tmp_path / "groups.csv").write_text("owner,group\ncitta\u0300 alta,g", "utf-8")
    names = ["città alta", "citta\u0300 alta", "città\xa0alta"]
    rows = "".join(f"{n},{name},2021-05-09,43.467,11.883\n" for n, name in enumerate(names))
    harvest = gather(f"id,owner,taken,lat,lon\n{rows}", groups=tmp_path / "groups.csv")
    assert {*harvest.posts.owner, *harvest.groups.owner} == {"città alta"}


def test_the_sample_of_a_code_page_shows_the_accent(gather):
    caption = "A long walk through the lanes of the old town, ending in a caffè by the walls"
    harvest = gather(f"taken;lat;lon;title\n2021-05-09;43,467;11,883;{caption}", "cp1252")
    assert "caffè" in harvest.notes[-1]


def test_a_word_for_nobody_is_no_owner(gather):
    names = ["Unknown", "[deleted]", "-", "anonymous", "Anna", "0"] * 2
    rows = (f"{n},{name},2021-05-09,43.467,11.883" for n, name in enumerate(names))
    owners = gather("\n".join(["id,owner,taken,lat,lon", *rows])).posts.owner
    assert sorted(owners[owners.duplicated()]) == ["0", "Anna"]


@pytest.mark.parametrize(("header", "hour"), [("dateUTC", 22), ("Time (UTC+2)", 20), ("Dutch", 20)])
def test_only_a_header_that_says_plain_utc_moves_the_time(gather, header, hour):
    text = f"{header},lat,lon\n2021-05-09 20:30,43.467,11.883"
    assert gather(text, columns={"taken": header}).posts.taken[0].hour == hour


def test_the_build_says_that_text_takes_the_place_of_a_title(gather):
    harvest = gather("taken,lat,lon,title,text\n2021-05-09,43.467,11.883,The cathedral,At dusk")
    assert "not used, since text takes their place: title" in harvest.notes[1]


def shapefile_without_cpg(folder, title, saved_as):
    cells = {"taken": ["2021-05-09"], "title": [title]}
    point = gpd.points_from_xy([11.883], [43.467], crs=4326)
    gpd.GeoDataFrame(cells, geometry=point).to_file(table := folder / "p.shp", encoding=saved_as)
    table.with_suffix(".cpg").unlink()
    return table


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    ("title", "saved_as"),
    [("città 虎丘", "utf-8"), ("拙政园的风景", "gbk"), ("Un caffè in città – più tardi", "cp1252")],
)
def test_a_shapefile_without_its_cpg(tmp_path, title, saved_as, zipped):
    (folder := tmp_path / "layer").mkdir()
    table = shapefile_without_cpg(folder, title, saved_as)
    if zipped:
        table = Path(shutil.make_archive(folder, "zip", tmp_path, folder.name))
    posts = collect(Source(table=table), AREZZO, tmp_path, language="zh").posts
    assert list(posts.title) == [title]


def test_a_shapefile_in_an_unexpected_code_page_is_refused_until_that_is_named(tmp_path):
    table = shapefile_without_cpg(tmp_path, title := "拙政园的风景", "gbk")
    with pytest.raises(HeriError, match=r"looks like gb18030.* in a file p\.cpg"):
        collect(Source(table=table), AREZZO, tmp_path)
    assert collect(Source(table=table, encoding="gbk"), AREZZO, tmp_path).posts.title[0] == title
    table.with_suffix(".cpg").write_text("gb18030")
    assert collect(Source(table=table), AREZZO, tmp_path).posts.title[0] == title


def mostly_english(*titles):
    rows = enumerate(["An evening walk through the old town"] * 400 + list(titles))
    return "id,taken,lat,lon,title\n" + "".join(
        f"{number},2021-05-09,43.467,11.883,{title}\n" for number, title in rows
    )


@pytest.mark.parametrize(("title", "saved_as"), [("虎丘塔", "gbk"), ("蘇州園林", "big5")])
def test_a_little_chinese_among_much_english(gather, title, saved_as):
    assert title in gather(mostly_english(title), saved_as, "zh").posts.title.tolist()
    with pytest.raises(HeriError, match="is not UTF-8, and looks like"):
        gather(mostly_english(title), saved_as, "it")


@pytest.mark.parametrize("title", ["La città vecchia", "Anna’s bridge", "拙政园"])
def test_a_stray_byte_in_utf_8_is_named_by_its_line(tmp_path, title):
    table = tmp_path / "posts.csv"
    table.write_bytes(mostly_english("A caf?", title).encode().replace(b"?", b"\xe9"))
    with pytest.raises(HeriError, match="line 402: this is not UTF-8"):
        collect(Source(table=table), AREZZO, tmp_path, language="zh")
