import json

import pytest

from heri_builders.demo import write_demo
from heri_datasets import load_dataset
from tests.exports.cities import HOSTILE, with_texts
from tests.loopback import serving


@pytest.fixture(scope="session")
def city(tmp_path_factory):
    folder = tmp_path_factory.mktemp("city") / "release"
    write_demo(folder, posts=120)
    return load_dataset("heri_graphs", data_dir=folder)


@pytest.fixture(scope="session")
def hostile(city, tmp_path_factory):
    """A city whose IDs, texts and description would be acted on if they were not kept as text."""
    return with_texts(city, tmp_path_factory.mktemp("hostile") / "release", HOSTILE)


@pytest.fixture
def www(tmp_path):
    """A loopback server of an empty folder."""
    with serving(tmp_path / "www") as server:
        yield server


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """An empty registry and cache, and no mirror: entries must point at loopback."""
    folder = tmp_path / "registry"
    folder.mkdir()
    monkeypatch.setenv("HERI_REGISTRY", str(folder))
    monkeypatch.setenv("HERI_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("HERI_MIRROR")
    return folder


@pytest.fixture(scope="session")
def reviews(tmp_path_factory):
    """A made-up dataset that is not a city."""
    folder = tmp_path_factory.mktemp("tabular") / "reviews"
    folder.mkdir()
    columns = {"text_cols": ["Review Text"], "num_cols": ["Age"], "cat_cols": []}
    columns |= {"label_col": "Liked", "label_list": ["no", "yes"]}
    (folder / "column_info.json").write_text(json.dumps(columns))
    (folder / "train.csv").write_text("Review Text,Age,Liked\n=good,30,1\n,41,1\nbad,,0\n")
    return load_dataset("tabular", data_dir=folder)
