import csv
import io
import json
from unittest.mock import patch

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heri_spec.errors import DamagedFileError, HeriError
from heri_spec.reading import limits, parse_column, read_table, regular, require_columns

NAMES = ["ID", "Criteria i", "note"]
CLEAN = {
    "ID": ["51859675789", "007", "3"],
    "Criteria i": ["0.25", None, "1e-05"],
    "note": ["NA", 'a,b;c\t"d"\ne', "città 苏州"],
}
ROWS = [NAMES, *map(list, zip(*CLEAN.values(), strict=True))]


def as_text(rows=ROWS, delimiter=",", end="\n", **options):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator=end, **options).writerows(rows)
    return out.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, expected=NAMES, name="dati città [1].csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, expected, **options)

    return read


SAVED = {
    "plain": lambda d: as_text(delimiter=d),
    "byte-order mark and CRLF": lambda d: "\ufeff" + as_text(delimiter=d, end="\r\n"),
    "CR": lambda d: as_text(delimiter=d, end="\r", quoting=csv.QUOTE_ALL),
    "no last line end": lambda d: as_text(delimiter=d)[:-1],
    "sep line": lambda d: f"\ufeffsep={d}\r\n" + as_text(delimiter=d),
    "title": lambda d: "Labels, May; final\n\n" + as_text(delimiter=d),
    "padded title": lambda d: as_text([["Labels", "", ""], ["ID", "x1", ""], *ROWS], d),
    "blank rows": lambda d: as_text([[], *ROWS[:2], [], ["", "", ""], *ROWS[2:], ["  "]], d),
    "bare separators": lambda d: as_text([*ROWS, ["", "", ""]], d),
    "closing separator": lambda d: as_text([[*row, ""] for row in ROWS], d),
    "closing separator in the body": lambda d: as_text([NAMES, *([*r, ""] for r in ROWS[1:])], d),
    "index column": lambda d: as_text([[i or "", *row] for i, row in enumerate(ROWS)], d),
    "reordered": lambda d: as_text([row[::-1] for row in ROWS], d),
    "other spelling": lambda d: as_text([[" id", "Criteria.i ", "NOTE"], *ROWS[1:]], d),
    "R": lambda d: as_text(
        [NAMES, *([i, *row] for i, row in enumerate(ROWS[1:], 5))], d, quoting=csv.QUOTE_ALL
    ),
    "total": lambda d: as_text([*ROWS, ["Total", "0.25001", ""]], d),
}


@pytest.mark.parametrize("delimiter", ["\t", ",", ";"])
@pytest.mark.parametrize("way", SAVED)
def test_each_way_of_saving_gives_the_clean_table(read, way, delimiter):
    assert read(SAVED[way](delimiter)).select(NAMES).to_pydict() == CLEAN


@given(
    cells=st.lists(st.tuples(*[st.text('ab ,;\t"\r\né', max_size=6)] * 2), min_size=1, max_size=8),
    delimiter=st.sampled_from("\t,;"),
)
def test_reads_what_the_csv_module_writes(tmp_path_factory, cells, delimiter):
    rows = [[str(i), *row] for i, row in enumerate(cells)]
    path = tmp_path_factory.mktemp("table") / "t.csv"
    path.write_bytes(as_text([NAMES, *rows], delimiter, "\r\n").encode())
    found = [list(row.values()) for row in read_table(path).to_pylist()]
    assert found == [[cell or None for cell in row] for row in rows]


def test_quoted_line_breaks_survive_across_blocks(read):
    rows = [[str(i), "0.5", f'line {i}\n"two"' * 40] for i in range(16_000)]
    assert read(as_text([NAMES, *rows]))["note"].to_pylist() == [row[2] for row in rows]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@given(
    cells=st.lists(st.text('a,"\r\n\ufeff', max_size=5), min_size=2, max_size=40),
    size=st.integers(30, 60),
)
def test_a_file_may_be_cut_into_pieces_anywhere(tmp_path_factory, end, cells, size):
    rows = [["1", "2", "3"], *([cell, "0.5", cell] for cell in cells)]
    path = tmp_path_factory.mktemp("table") / "t.csv"
    lines = [as_text([row], end="\r\n").removesuffix("\r\n") for row in [NAMES, *rows]]
    path.write_bytes((end.join(lines) + end).encode())
    with patch.object(regular, "_piece_size", return_value=size):
        table = read_table(path, NAMES, floats=[NAMES[1]])
    assert table[NAMES[1]].type == pa.float64()  # So it was not read line by line.
    assert table["ID"].to_pylist() == [row[0] or None for row in rows]
    assert table["note"].to_pylist() == [row[2] or None for row in rows]


@pytest.mark.parametrize(
    ("fault", "message"),
    [('"Best view', "opens with a quote"), ("a\0", "NUL bytes"), ("a" * (9 << 20), "longer than")],
    ids=["quote", "NUL", "endless"],
)
def test_a_fault_far_into_a_file_is_refused_with_its_line(read, fault, message):
    plain = "1,0.5,a walk by the river\n" * 40_000
    with pytest.raises(DamagedFileError, match=f"line 40002: .*{message}"):
        read(f"{as_text([NAMES])}{plain}2,0.5,{fault}\n{plain}")


def test_a_space_after_each_separator(read):
    table = read('ID, "x, y"\n1, "a, b"\n')
    assert table.to_pydict() == {"ID": ["1"], "x, y": ["a, b"]}


def test_a_quote_inside_a_cell_is_text(read):
    assert read('ID,note\n1,a 5" nail\n2,a 6" nail\n')["note"].to_pylist() == [
        'a 5" nail',
        'a 6" nail',
    ]


def test_unnamed_and_repeated_columns(read):
    table = read("\t\tindex\tindex\n0\ta\t8\t518\n", ["index"])
    assert table.to_pylist() == [
        {"Unnamed: 0": "0", "Unnamed: 1": "a", "index (column 3)": "8", "index": "518"}
    ]


@pytest.mark.parametrize("floats", [[], ["score"]])
def test_an_expected_column_may_stand_twice_only_if_both_agree(tmp_path, floats):
    path = tmp_path / "t.csv"
    path.write_text("Score,note,Score,note\n0.5,a,0.5,b\n")
    assert read_table(path, ["score"], floats=floats)["note"].to_pylist() == ["b"]
    for first in ("0.7", "high", ""):
        path.write_text(f"Score,note,Score\n{first},a,0.5\n")
        with pytest.raises(HeriError, match="two different columns named 'Score'"):
            read_table(path, ["score"], floats=floats)


def test_aliases_yield_to_the_name_itself_and_not_to_each_other(read):
    aliases = {"photo": "ID", "post": "ID"}
    assert read("Photo,x\n1,2\n", aliases=aliases).column_names == ["ID", "x"]
    assert read("photo,ID\n1,2\n", aliases=aliases)["ID"].to_pylist() == ["2"]
    with pytest.raises(HeriError, match="'photo' and 'post' could each be 'ID'"):
        read("photo,post\n1,2\n", aliases=aliases)


def test_a_value_that_is_an_expected_name_is_not_the_header(read):
    assert len(read("ID,first,second\n1,note,Criteria i\n2,x,y\n")) == 2


def test_a_row_called_total_stays_unless_it_is_one(read):
    assert len(read("word,label\nyes,1\nno,1\ntotal,1\n", [])) == 3


def test_numbers_can_be_the_header(read):
    assert read("0;1\n0,5;0,25\n", []).to_pydict() == {"0": ["0,5"], "1": ["0,25"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('ID,a,b\n1,"x\ny",2\n2,3', "line 4: the row has 2 cells and the header has 3.*cut short"),
        ("ID,a\n1,2\n2,x,y\n3,4\n", "line 3: the row has 3 cells.*quotes around"),
        ("ID,lat\n1,45,3\n2,45,4\n", "line 2: the row has 3 cells"),
        ('ID,note\n1,ok\n2,"cut sh', "line 3: a cell opens with a quote"),
        ('ID,note\n1,"Best view\n2,x\n3,a 5" nail\n', "line 2: a cell opens with a quote"),
        pytest.param(
            b"ID,note\n" + b"1,ok\n" * 299_999 + b"2,citt\xe0\n",
            "line 300001: this is not UTF-8.*CSV UTF-8",
            id="a first accent far into the file",
        ),
        (b"ID,note\n" + b"1,ok\n" * 99 + b"2,\0\0\0", "line 101: NUL bytes"),
        ("ID,note\n1,ok\n".encode("utf-16")[:-1], "line 2: this is not utf-16"),
        (b"PK\3\4\x14\0\6\0", "workbook"),
        ("<!DOCTYPE html>\n<html><body>Quota</body></html>", "web page"),
        ("", "is empty"),
        ("\ufeff\n\n", "is empty"),
        pytest.param("x" * (limits.MAX_ROW_BYTES + 1), "longer than the limit", id="long line"),
    ],
)
def test_a_damaged_file_is_refused_with_its_line(read, content, message):
    with pytest.raises(DamagedFileError, match=message) as caught:
        read(content, name="t.csv")
    assert caught.value.file == "t.csv"


@given(st.lists(st.sampled_from([*'ID1,;\t"\n\r []{}:', "\ufeff", "sep=", "note"]), max_size=30))
@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.parquet"])
def test_any_content_gives_a_table_or_a_clear_error(tmp_path_factory, name, pieces):
    path = tmp_path_factory.mktemp("table") / name
    path.write_bytes("".join(pieces).encode())
    try:
        read_table(path, NAMES).validate(full=True)
    except HeriError as error:
        assert name in str(error)


def test_missing_files_and_limits(read, tmp_path):
    with pytest.raises(HeriError, match=r"Cannot read .*nothing.csv"):
        read_table(tmp_path / "nothing.csv")
    with pytest.raises(HeriError, match="is not a file"):
        read_table(tmp_path)
    with pytest.raises(HeriError, match="columns, and the limit is 20,000"):
        read("a," * limits.MAX_COLUMNS + "a\n")
    with pytest.raises(HeriError, match=r"no column 'Criteria i'. Its columns are 'ID', 'x'"):
        require_columns(read("id,x\n1,2\n"), NAMES[:2], "t.csv")


def test_parquet_keeps_its_types(read, tmp_path):
    pq.write_table(pa.table({"id": [2**62], "NOTE": [["a"]]}), tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet", NAMES)
    assert table.to_pylist() == [{"ID": 2**62, "note": ["a"]}]
    with pytest.raises(DamagedFileError, match="not a whole Parquet file"):
        read((tmp_path / "t.parquet").read_bytes()[:-9], name="cut.parquet")


@pytest.mark.parametrize("as_array", [False, True])
def test_json_keeps_long_ids_and_local_times(read, as_array):
    rows = [{"id": 2**70, "at": "2022-02-03T00:10:00+08:00", "x": 0.1}, {"id": "b"}]
    text = json.dumps(rows, indent=1) if as_array else "\r\n\r\n".join(map(json.dumps, rows))
    table = read("\ufeff" + text, name="t.JSONL")
    assert parse_column(table, "ID", "id", "t").to_pylist() == [str(2**70), "b"]
    assert str(parse_column(table, "at", "datetime", "t")[0]) == "2022-02-03 00:10:00"
    assert table["x"].to_pylist() == [0.1, None]


def test_a_cut_json_line_is_named(read):
    with pytest.raises(DamagedFileError, match="line 2"):
        read('{"id": 1}\n{"id": 2', name="t.jsonl")


def test_the_published_tables_read_as_in_pandas(shared):
    paths = sorted((shared / "mirror/Heri_Graphs").rglob("*.csv"))
    assert paths
    for path in paths:
        peer = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)
        ours = [column.fill_null("").to_pylist() for column in read_table(path).columns]
        assert ours == [peer[name].tolist() for name in peer], path
