"""Encodings, gzip, workbooks and layers give the table that a plain CSV file gives."""

import gzip
import json
from datetime import datetime

import geopandas as gpd
import openpyxl
import pandas as pd
import pytest
import shapely

from heri_spec.errors import DamagedFileError, HeriError
from heri_spec.reading import open_table, parse_column, parse_matrix, read_table, text

KINDS = {"id": "id", "owner": "text", "taken": "datetime", "lat": "degrees", "lon": "degrees"}
ROWS = [
    ["51859675789", "caffè più", datetime(2021, 5, 13, 10, 15), 43.4675, 11.885],
    ["51859675790", "Señor Müller’s", datetime(2021, 5, 17, 23, 59, 59), 43.0, 11.886],
]
FRAME = pd.DataFrame(ROWS, columns=list(KINDS))
POINTS = gpd.GeoDataFrame(
    FRAME.iloc[:, :3], geometry=shapely.points(FRAME.lon, FRAME.lat), crs=4326
)


def rows_of(path, **options):
    table = open_table(path, KINDS, **options).cells
    columns = [parse_column(table, name, kind, path).to_pylist() for name, kind in KINDS.items()]
    return list(map(list, zip(*columns, strict=True)))


def workbook(path, hidden=(), merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(path)
    return path


@pytest.mark.parametrize("name", ["t.csv", "t.CSV.GZ", "t.jsonl", "t.jsonl.gz"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be"])
def test_text_in_any_usual_encoding(tmp_path, name, encoding):
    as_json = FRAME.to_json(orient="records", lines=True, date_format="iso", force_ascii=False)
    content = (as_json if "json" in name else FRAME.to_csv(index=False)).encode(encoding)
    (tmp_path / name).write_bytes(gzip.compress(content) if "gz" in name.lower() else content)
    assert rows_of(tmp_path / name) == ROWS


def test_gzip_that_is_cut_or_too_large(tmp_path, monkeypatch):
    path, packed = tmp_path / "t.csv.gz", gzip.compress(b"id\n" + b"1\n" * 500)
    path.write_bytes(packed[:-9])
    with pytest.raises(DamagedFileError, match="damaged"):
        read_table(path)
    path.write_bytes(packed)
    monkeypatch.setattr(text, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(HeriError, match="more than 1,000 bytes when unpacked"):
        read_table(path)


@pytest.mark.parametrize("name", ["t.xlsx", "t.ods"])
def test_a_workbook_with_notes_and_a_margin(tmp_path, name):
    with pd.ExcelWriter(str(tmp_path / name)) as book:
        pd.DataFrame({"About": ["Collected in May"]}).to_excel(book, sheet_name="Notes")
        FRAME.astype({"id": int}).to_excel(book, sheet_name="Posts", startrow=2, startcol=1)
    assert rows_of(tmp_path / name) == ROWS
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-50])
    with pytest.raises(DamagedFileError, match="damaged"):
        read_table(tmp_path / name)


def test_rival_sheets_need_a_choice(tmp_path):
    sheets = {"May": [list(KINDS), ROWS[0]], "June": [list(KINDS), ROWS[1]]}
    path = workbook(tmp_path / "t.xlsx", **sheets)
    with pytest.raises(HeriError, match=r"'May' and 'June' could each be the table.*sheet: May"):
        rows_of(path)
    assert rows_of(path, sheet="June") == ROWS[1:]
    with pytest.raises(HeriError, match=r"no sheet 'July'. Choose from: May, June"):
        rows_of(path, sheet="July")
    assert rows_of(workbook(path, hidden=["June"], **sheets)) == ROWS[:1]


def test_what_only_a_workbook_can_hold(tmp_path):
    rows = [["Survey"], ["id", "owner", "lat"], [1, "a", "#REF!"], [51859675789012345678, None, 2]]
    table = read_table(workbook(tmp_path / "t.xlsx", merged=["B3:B4"], Posts=rows), KINDS)
    assert table["owner"].to_pylist() == ["a", "a"]
    with pytest.raises(HeriError, match="row 1: '#REF!'"):
        parse_column(table, "lat", "float", "t")
    with pytest.raises(HeriError, match=r"row 2.*loses an ID's last digits"):
        parse_column(table, "id", "id", "t")


@pytest.mark.parametrize("name", ["t.geojson", "t.json", "t.gpkg", "t.shp", "t.shp.zip", "t.fgb"])
@pytest.mark.parametrize("crs", [4326, 32632, 3857])
def test_points_in_any_system(tmp_path, name, crs):
    driver = {"t.json": "GeoJSON", "t.shp.zip": "ESRI Shapefile"}.get(name)
    # A point that was moved on the map leaves its old coordinates in the attributes.
    POINTS.astype({"id": int, "taken": str}).assign(lat=1.0).to_crs(crs).to_file(
        tmp_path / name, driver
    )
    assert sorted(rows_of(tmp_path / name)) == ROWS


def test_a_layer_of_points_among_others(tmp_path):
    path = tmp_path / "t.gpkg"
    POINTS.set_geometry(shapely.buffer(POINTS.geometry.values, 1)).to_file(path, layer="blocks")
    with pytest.raises(HeriError, match="no layer with a single point"):
        rows_of(path)
    POINTS.set_geometry([shapely.MultiPoint([(11.885, 43.4675)]), None]).to_file(
        path, layer="posts"
    )
    assert rows_of(path) == [ROWS[0], [*ROWS[1][:3], None, None]]


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.parquet", "t.xlsx", "t.gpkg"])
def test_a_limit_on_rows(tmp_path, name):
    path = tmp_path / name
    {
        ".csv": FRAME.to_csv,
        ".jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True, date_format="iso"),
        ".parquet": FRAME.to_parquet,
        ".xlsx": FRAME.to_excel,
        ".gpkg": POINTS.to_file,
    }[path.suffix](path)
    assert rows_of(path, max_rows=2) == ROWS
    with pytest.raises(HeriError, match="more than 1 rows, which is the limit"):
        rows_of(path, max_rows=1)


def test_reading_floats_first_changes_no_result(tmp_path):
    path = tmp_path / "t.csv"

    def read(cells):
        path.write_text("id;x\n" + "".join(f"{name};{cell}\n" for name, cell in cells.items()))
        return parse_matrix(read_table(path, floats=["x"]), ["x"], path, required=True).tolist()

    assert read({"a": "0.5", "b": "1e-3", "Total": "0.501"}) == [[0.5], [0.001]]
    assert read({"a": "0,5", "b": "1"}) == [[0.5], [1]]
    for cell, message in [
        ("high", "'high' is not a number"),
        ("nan", "no value"),
        ("", "no value"),
    ]:
        with pytest.raises(HeriError, match=f"row 2: .*{message}"):
            read({"a": "0.5", "b": cell})


@pytest.mark.parametrize(
    "last", [{"id": "b"}, {"id": 2**70}, {"id": 1, "new": "x"}, {"id": 1, "gap": "x"}, {"at": 3}]
)
def test_a_late_json_line_may_differ_from_the_first(tmp_path, last):
    rows = [{"id": 1, "gap": None, "at": "2022-02-03T00:10:00+08:00"}] * 300 + [last]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    found = read_table(tmp_path / "t.jsonl").to_pylist()
    assert found[0]["at"] == rows[0]["at"]
    assert [str(found[-1][name]) for name in last] == list(map(str, last.values()))


def test_a_json_array_is_limited_by_its_rows_and_not_by_what_they_hold(tmp_path):
    path = tmp_path / "t.json"
    path.write_text(json.dumps([{"id": "a", "tags": [{"raw": "{x}"}]}] * 2))
    assert len(open_table(path, max_rows=2).cells) == 2
    with pytest.raises(HeriError, match="more than 1 rows"):
        open_table(path, max_rows=1)


@pytest.mark.parametrize("letter", "à虎😍")
def test_a_letter_across_the_end_of_the_first_megabyte_is_read_whole(tmp_path, letter):
    path = tmp_path / "t.csv"
    plain = ("id,caption\n" + "1,an old town walk by the river\n" * 40_000)[: 2**20 - 1]
    path.write_bytes(f"{plain}{letter}\n".encode())
    assert read_table(path)["caption"][-1].as_py().endswith(letter)


def test_one_caption_dense_with_accents_does_not_decide_against_windows_1252(tmp_path):
    captions = ["Vue générale de l’église et du cloître", "« Été » à Sète", "Près du théâtre"]
    path = tmp_path / "t.csv"
    rows = [f"2021-05-09,43.467,{caption}\r\n" for caption in captions]
    path.write_bytes("".join(["taken,lat,caption\r\n", *rows]).encode("cp1252"))
    assert read_table(path)["caption"].to_pylist() == captions


def test_a_first_accent_after_a_megabyte_is_never_misread(tmp_path):
    path, plain = tmp_path / "t.csv", "id,caption\n" + "1,an old town walk by the river\n" * 40_000
    path.write_bytes(f"{plain}2,città 虎丘\n".encode())
    assert read_table(path)["caption"][-1].as_py() == "città 虎丘"
    path.write_bytes(f"{plain}2,città\n".encode("cp1252"))
    with pytest.raises(DamagedFileError, match="line 40002: this is not UTF-8"):
        read_table(path)


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("Красная площадь", "cp1251"),
        ("Kraków, piękny kościół", "cp1250"),
        ("京都の古い寺", "cp932"),
    ],
)
def test_an_unexpected_code_page_is_named_and_refused(tmp_path, words, encoding):
    (tmp_path / "t.csv").write_bytes(f"id;caption\n1;{words}\n".encode(encoding))
    with pytest.raises(DamagedFileError, match=f"looks like {encoding}"):
        read_table(tmp_path / "t.csv")
