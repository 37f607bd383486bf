"""Releases written in format version 1 keep opening. Never write these synthetic files again."""

from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from heri_datasets import load_dataset
from heri_validation import validate

FROZEN = Path(__file__).parent / "format_1"


@pytest.fixture(scope="module")
def city():
    return load_dataset("heri_graphs", data_dir=FROZEN / "city", verify=True)


@pytest.mark.parametrize("release", ["city", "companion"])
def test_it_is_valid(release):
    assert validate(FROZEN / release, complete=release == "city").errors == []


def test_the_city_keeps_its_header_and_posts(city):
    assert (city.header.format_version, city.version, city.synthetic) == (1, "2.0.0", True)
    assert city.feature_space.id == "101da3cbcbdc"
    assert city.ids.tolist() == [f"demo-{n:07d}" for n in (0, 5, 14, 51, 89, 104, 106, 109)]
    splits = {name: rows.tolist() for name, rows in city.splits.items()}
    assert splits == {"train": [1, 5], "val": [6, 7], "test": [3, 4]}
    first = city.posts.iloc[0]
    assert first["taken"] == datetime(2021, 12, 18, 18, 31, 1)
    assert (first["lat"], first["lon"]) == (-0.00035399412418835226, 0.003081203104548075)
    assert first["text"] == "A synthetic post about landscape scenery and natural features."


def test_the_city_keeps_its_features_and_labels(city):
    sums = [271.22500, 267.74150, 271.86744, 279.83987, 281.51090, 298.56203, 291.83805, 297.08700]
    assert city.x.sum(axis=1, dtype=float) == pytest.approx(sums)
    assert (city.visual[0, 0], city.textual[0, 0]) == pytest.approx((1.2763487, 0.7081094))
    assert np.flatnonzero(city.has_text).tolist() == [0, 1, 3, 5, 6]
    assert city.value_labels.top_class.tolist() == [-1, 5, -1, 1, -1, 5, -1, -1]
    assert city.value_labels.probs[0, 0] == pytest.approx(0.02211494)
    assert city.attribute_labels.top_class.tolist() == [-1, 4, -1, -1, 4, 4, 3, 2]
    assert city.attribute_labels.confidence[1] == pytest.approx(0.92701277)


@pytest.mark.parametrize(
    ("links", "edges", "degrees", "weight_of_second_post"),
    [
        ("temporal", 10, [2, 3, 2, 1, 3, 3, 3, 3], 2.5),
        ("social", 16, [1, 5, 5, 1, 5, 5, 5, 5], 8 / 3),
        ("spatial", 19, [0, 5, 6, 4, 6, 5, 6, 6], 3.07008663),
        ("simple", 23, [3, 5, 7, 6, 6, 7, 6, 6], 6),
    ],
)
def test_the_city_keeps_its_graph(city, links, edges, degrees, weight_of_second_post):
    assert city.graph[links].num_edges == edges
    assert city.graph[links].degree().tolist() == degrees
    assert city.graph[links].to_scipy().toarray()[1].sum() == pytest.approx(weight_of_second_post)


def test_the_companion_keeps_its_rows():
    ds = load_dataset("tabular", data_dir=FROZEN / "companion", verify=True)
    assert ds.synthetic and ds.classes == ("no", "yes")
    assert ds.labels.tolist() == [1, 0, 1] * 3
    assert ds.ids[ds.splits["val"]].tolist() == ["val/1", "val/2", "val/3"]
    first = ds.table().loc[0, ["Title", "Review", "Age", "Shop"]]
    assert first.tolist() == ["train città", 'Two\nlines, "quoted"', 31.5, "007"]
    assert ds.columns_with_role("number") == ("Age",)
