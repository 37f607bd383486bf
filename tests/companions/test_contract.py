"""What every dataset promises, whichever spec it follows."""

import numpy as np
import pytest

from heri_datasets import HeriError, export, load_dataset
from heri_datasets.checking import validate_target
from heri_datasets.loading import open_target
from heri_spec.specs import spec_versions
from tests.companions import folders
from tests.published import make_city, write_csv

MAKERS = {
    "heri_graphs": lambda folder: write_csv(make_city(folder.with_name("source"), 30), folder),
    "yfcc100m_entity": folders.link_lists,
    "context": folders.image_sets,
    "tobacco3482": folders.class_folders,
    "image_folder": folders.class_folders,
    "tabular": folders.column_info,
}


@pytest.fixture(scope="module", params=spec_versions())
def case(request, tmp_path_factory):
    folder = MAKERS[request.param](tmp_path_factory.mktemp("contract") / "my data")
    return load_dataset(request.param, data_dir=folder), folder


def assert_same(first, second):
    assert first.to_numpy().keys() == second.to_numpy().keys()
    np.testing.assert_equal(first.to_numpy(), second.to_numpy())
    assert first.class_names == second.class_names


def test_rows_have_distinct_string_ids_and_disjoint_splits(case):
    ds, _ = case
    assert ds.ids.dtype.kind == "U" and len(set(ds.ids)) == len(ds) > 0
    rows = np.concatenate(list(ds.splits.values()))
    assert len(set(rows)) == len(rows) and set(rows) <= set(range(len(ds)))
    assert all(len(values) == len(ds) for values in ds.columns().values())
    assert ds.licence and ds.name in repr(ds)
    with pytest.raises(HeriError, match="Choose one of"):
        ds.splits["holdout"]


def test_commands_find_it_and_it_validates(case):
    ds, folder = case
    for target in (str(folder), f"{ds.spec.name}:{folder}"):
        assert_same(open_target(target), ds)
        assert validate_target(target).ok


def test_hugging_face_holds_its_rows_and_class_names(case):
    ds, _ = case
    hub = ds.to_hf()
    for split, rows in ds.splits.items():
        assert list(hub[split]["id"]) == ds.ids[rows].tolist()
        for column, names in ds.class_names.items():
            assert hub[split].features[column].names == list(names)
            assert list(hub[split][column]) == ds.columns()[column][rows].tolist()


def test_it_survives_as_a_release(case, tmp_path):
    ds, _ = case
    ds.save(tmp_path / "release")
    assert_same(load_dataset(ds.spec.name, data_dir=tmp_path / "release", verify=True), ds)
    assert validate_target(str(tmp_path / "release")).ok


def test_it_exports_for_the_hub(case, tmp_path):
    import datasets

    ds, _ = case
    export(ds, tmp_path / "hub", format="hf")
    hub = datasets.load_dataset(str(tmp_path / "hub"), ds.name, cache_dir=str(tmp_path / "hf"))
    for split, rows in ds.splits.items():
        assert list(hub[split]["id"]) == ds.ids[rows].tolist()
