import math
from datetime import date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heri_spec.errors import HeriError
from heri_spec.reading import Clock, Kind, parse_cells, parse_column, parse_matrix

NOON = datetime(2022, 2, 3, 13, 5)
# From UTC, since importing pandera makes Arrow ignore the zone of a Python datetime.
NOON_IN_SUZHOU = pa.scalar(datetime(2022, 2, 3, 5, 5, 0, 7), pa.timestamp("us", "+08:00"))


@pytest.mark.parametrize(
    ("kind", "cells", "values"),
    [
        (
            "id",
            ["007", " 12 ", "12.0", "5e10", "1@N04", None],
            ["007", "12", "12", "5e10", "1@N04", None],
        ),
        ("id", [2**63 - 1], [str(2**63 - 1)]),
        ("id", [51859675789.0, math.nan], ["51859675789", None]),
        ("text", ["NA", "None", " x "], ["NA", "None", " x "]),
        ("text", [["é"], None], ['["é"]', None]),
        ("int", ["3.0", " -4", "NA", "1e3", "9007199254740993"], [3, -4, None, 1000, 2**53 + 1]),
        ("int", [3.0, math.nan], [3, None]),
        (
            "float",
            ["1,5", "1,234", "1.234,5", "1\xa0234,5", "2,5E-05"],
            [1.5, 1.234, 1234.5, 1234.5, 2.5e-5],
        ),
        ("float", ["1,234.5", "−2", "NA", "-Inf", "１２"], [1234.5, -2, None, -math.inf, 12]),
        ("float", ["0,125", "inf", "nan"], [0.125, math.inf, None]),
        ("float", ["1.234", "nan"], [1.234, None]),
        ("degrees", ["43,467", "11.883"], [43.467, 11.883]),
        ("bool", ["True", "TRUE", "true", "1", "1.0", " no", "NA"], [*[True] * 5, False, None]),
        ("bool", [1.0, 0.0, math.nan], [True, False, None]),
        ("datetime", [date(2022, 2, 3)], [datetime(2022, 2, 3)]),
        ("datetime", [NOON_IN_SUZHOU], [NOON]),
        ("datetime", ["03/02/2022 13:05", "13/02/2022"], [NOON, datetime(2022, 2, 13)]),
        ("datetime", ["2/3/2022 1:05 PM", "2/13/2022"], [NOON, datetime(2022, 2, 13)]),
        ("float", [None, None], [None, None]),
    ],
)
def test_good_cells(kind, cells, values):
    for column in (pa.array(cells), pa.chunked_array([pa.array(cells)[:1], pa.array(cells)[1:]])):
        parsed = parse_cells(column, kind)
        assert (parsed.values.to_pylist(), list(parsed.bad)) == (values, [])


@pytest.mark.parametrize(
    "cell",
    [
        "2022-02-03 13:05:00",
        "2022-02-03T13:05:00.250Z",
        "2022-02-03T13:05:00+0800",
        "2022:02:03 13:05:00",
        "2022/2/3 13:05",
        "2022年2月3日 13:05",
        "3 Feb 2022 13:05",
        "03-Feb-22 13:05",
        "February 3rd, 2022 at 1:05 pm",
        "Thu, 03 Feb 2022 13:05:00 +0100",
        "20220203130500",
        "1643893500",
        "1643893500000",
    ],
)
def test_date_spellings(cell):
    assert parse_cells(pa.array([cell]), "datetime").values.to_pylist() == [NOON]


@pytest.mark.parametrize(
    ("kind", "cells", "bad", "ambiguous", "cause"),
    [
        ("id", ["1", "5.18597E+10", "5,18597E+10", "1e+05"], [1, 2, 3], False, "loses"),
        ("id", [1.0, 2.0**60, 1.5], [1, 2], False, "loses"),
        ("id", np.float32([51859675789]), [0], False, "loses"),
        ("float", ["x", "2", "1,234"], [2, 0], True, "thousands"),
        ("float", ["0.5", "1,234"], [1], True, "thousands"),
        ("float", ["0,5", "1.234"], [1], True, "thousands"),
        ("float", ["#DIV/0!", "45.438.759", "1"], [0, 1], False, "not a number"),
        ("int", ["3.5", "1", "1e30", "inf"], [0, 2, 3], False, "whole"),
        ("int", ["1.000"], [0], True, "thousands"),
        ("bool", [2, 1], [0], False, "true nor false"),
        ("datetime", ["03/03/2022", "03/02/2022"], [1], True, "day-first or month-first"),
        ("datetime", ["13/02/2022", "02/13/2022", "03.02.2022"], [0, 1, 2], True, "day-first"),
        ("datetime", ["13/02/22"], [0], True, "year first"),
        ("datetime", ["2022", "2022-02", "44595", "2022-02-30"], [0, 1, 2, 3], False, "not a date"),
        ("datetime", ["0000-01-01 00:00:00"], [0], False, "not a date"),
    ],
)
def test_bad_cells_are_reported_and_get_no_value(kind, cells, bad, ambiguous, cause):
    parsed = parse_cells(pa.array(cells), kind)
    assert (list(parsed.bad), parsed.ambiguous) == (bad, ambiguous)
    assert cause in parsed.reason
    assert parsed.values.null_count == len(bad)


@pytest.mark.parametrize(("order", "month"), [("day_first", 2), ("month_first", 3)])
def test_an_option_settles_the_date_order(order, month):
    parsed = parse_cells(pa.array(["03/02/2022", "03.02.22"]), "datetime", date_order=order)
    assert [(time.year, time.month) for time in parsed.values.to_pylist()] == [(2022, month)] * 2


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("43 deg 28' 3.00\" N", 43.4675),
        ("43°28'03\"S", -43.4675),
        ("43º28′3″ w", -43.4675),
        ("43° 28’ 3,0” N", 43.4675),
        ("S 43° 28.05'", -43.4675),
        ("43°28'03''", 43.4675),
        ("43°28'03S", -43.4675),
        ("43d28m03s", 43.4675),
        ("43d 28m 03s S", -43.4675),
        ("-0 30 0", -0.5),
        ("43:28:03", 43.4675),
        ("43,4675° N", 43.4675),
        ("43.4675W", -43.4675),
        ("43°75'", None),
        ("43.5°30'", None),
        ("-43.4675 N", None),
        ("432803N", None),
        ("11°53' O", None),  # West in Italian, east in German.
        ("11.885O", None),
    ],
)
def test_degrees_with_minutes_and_seconds(cell, value):
    parsed = parse_cells(pa.array(["1.5", None, cell]), "degrees")
    assert parsed.values.to_pylist() == [1.5, None, value]
    assert list(parsed.bad) == ([2] if value is None else [])


@pytest.mark.parametrize(
    ("cell", "utc_if_unnamed", "local"),
    [
        ("2022-02-06T23:30:00Z", False, "2022-02-07 00:30:00"),
        ("2022-07-03 23:30:00 UTC", False, "2022-07-04 01:30:00"),
        ("2022-07-03 23:30:00+00", False, "2022-07-04 01:30:00"),
        ("2022-07-03T12:00:00+02:00", True, "2022-07-03 12:00:00"),
        ("2022-07-03T12:00:00-03:30", False, "2022-07-03 17:30:00"),
        ("3 Jul 2022 12:00 GMT+8", False, "2022-07-03 06:00:00"),
        ("1643893500", False, "2022-02-03 14:05:00"),
        (1643893500000, False, "2022-02-03 14:05:00"),
        (NOON_IN_SUZHOU, False, "2022-02-03 06:05:00"),
        ("2022-07-03 12:00:00", False, "2022-07-03 12:00:00"),
        ("2022-07-03 12:00:00", True, "2022-07-03 14:00:00"),
        (NOON, True, "2022-02-03 14:05:00"),
        ("2022-07-03", True, "2022-07-03 00:00:00"),
    ],
)
def test_times_with_a_zone_become_local(cell, utc_if_unnamed, local):
    clock = Clock(ZoneInfo("Europe/Rome"), utc_if_unnamed)
    assert str(parse_cells(pa.array([cell]), "datetime", clock=clock).values[0]) == local


@given(st.lists(st.floats(allow_nan=False)), st.sampled_from(".,"))
def test_floats_round_trip_exactly(numbers, mark):
    numbers = [0.5, *numbers]
    cells = pa.array([repr(number).replace(".", mark) for number in numbers])
    assert parse_cells(cells, "float").values.to_pylist() == numbers


@given(st.lists(st.none() | st.text("019+-.,e:/ tx٣", max_size=12)))
@pytest.mark.parametrize("kind", Kind.__args__)
def test_no_cell_raises(kind, cells):
    parsed = parse_cells(pa.array(cells, pa.string()), kind)
    values = parsed.values.to_pylist()
    assert len(values) == len(cells)
    assert all(values[row] is None and cells[row] for row in parsed.bad)


def test_the_error_names_file_column_row_value_and_fix():
    table = pa.table({"ID": ["1", "5.18597E+10"], "x": ["1", None]})
    with pytest.raises(HeriError, match=r"t.csv, column 'ID', data row 2: '5.18597E\+10'.*as text"):
        parse_column(table, "ID", "id", "t.csv")
    with pytest.raises(HeriError, match="column 'x', data row 2: the cell has no value"):
        parse_matrix(table, ["x"], "t.csv", required=True)


def test_a_long_matrix_of_columns_in_uneven_chunks():
    truth = np.random.default_rng(0).random((700_000, 2)).astype(np.float32)
    truth[::1001, 1] = np.nan
    gappy = pa.array(truth[:, 1].astype(np.float64), from_pandas=True)
    table = pa.table({"a": truth[:, 0], "b": pa.chunked_array([gappy[:3], gappy[3:]])})
    np.testing.assert_array_equal(parse_matrix(table, ["b", "a"], "t"), truth[:, ::-1])
    assert parse_matrix(table, [], "t").shape == (700_000, 0)
    assert parse_matrix(table[:0], ["a", "b"], "t", required=True).shape == (0, 2)


def test_a_matrix_of_mixed_columns():
    truth = np.random.default_rng(0).random((5, 70))
    truth[1, 3] = np.nan
    columns = {f"c{i}": [repr(x) for x in truth[:, i].tolist()] for i in range(70)}
    columns["c40"] = [cell.replace(".", ",") for cell in columns["c40"]]
    columns["c69"] = truth[:, 69]
    np.testing.assert_array_equal(parse_matrix(pa.table(columns), list(columns), "t"), truth)
