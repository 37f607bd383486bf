"""The published Venice and Suzhou, against the figures that their authors' files give."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from heri_datasets import load_dataset
from tests.published import MATRICES

FIGURES = {
    "venice": (
        2951,
        1761,
        756,
        1356,
        (361, 695, 695),
        (249120, 242576, 221414, 534513),
        (271, 330, 935),
    ),
    "suzhou": (
        3137,
        754,
        322,
        1151,
        (95, 641, 642),
        (293328, 602821, 415049, 916496),
        (117, 95, 318),
    ),
}


def read(path):
    return pd.read_csv(path, sep="\t", index_col=0)


@pytest.mark.parametrize("name", FIGURES)
def test_the_published_figures(real_mirror, name):
    ds = load_dataset("heri_graphs", name)
    assert FIGURES[name] == (
        len(ds),
        ds.has_text.sum(),
        ds.value_labels.labelled.sum(),
        ds.attribute_labels.labelled.sum(),
        tuple(len(ds.splits[split]) for split in ("train", "val", "test")),
        tuple(ds.graph[links].num_edges for links in MATRICES),
        tuple(len(set(ds.graph[links].groups)) for links in ("temporal", "social", "spatial")),
    )


def test_amsterdams_labels_give_the_published_figures(real_mirror):
    ds = load_dataset("heri_graphs", "amsterdam")
    labelled = [labels.labelled.sum() for labels in ds.labels.values()]
    assert (len(ds), ds.has_text.sum(), *labelled) == (3727, 2904, 1247, 1825)
    sizes = {name: len(rows) for name, rows in ds.splits.items()}
    assert sizes == {"train": 560, "val": 976, "test": 976}
    assert sizes.items() <= ds.store.config.expected.items()
    assert ds.validate().ok


def test_venice_has_the_published_matrices_and_splits(real_mirror):
    ds, folder = (
        load_dataset("heri_graphs", "venice"),
        real_mirror / "Heri_Graphs/dataset_np/Venice",
    )
    for links, file in MATRICES.items():
        assert (ds.graph[links].to_scipy() != sparse.load_npz(folder / f"{file}.npz")).nnz == 0
    by_rule = load_dataset("heri_graphs", data_dir=real_mirror / "Heri_Graphs/dataset/Venice")
    for name, rows in np.load(folder / "train_val_test_idx.npz").items():
        assert np.array_equal(ds.splits[name.removesuffix("_idx")], rows)
        assert np.array_equal(by_rule.splits[name.removesuffix("_idx")], rows)


def test_venice_has_the_published_number_of_owners(real_mirror):
    assert len(set(load_dataset("heri_graphs", "venice").owners)) == 330


def test_both_of_venices_layouts_give_the_same_labels(real_mirror):
    text, arrays = (
        load_dataset("heri_graphs", data_dir=real_mirror / f"Heri_Graphs/{layout}/Venice")
        for layout in ("dataset", "dataset_np")
    )
    for name in ("Value_Labels", "Attribute_Labels"):
        pd.testing.assert_frame_equal(text.table(name), arrays.table(name), atol=1e-15)


def test_suzhous_tables_are_joined_by_id(real_mirror):
    ds, folder = load_dataset("heri_graphs", "suzhou"), real_mirror / "Heri_Graphs/dataset/Suzhou"
    values, attributes = read(folder / "Value_Labels.csv"), read(folder / "Attribute_Labels.csv")
    assert ds.ids.tolist() == values["index"].astype(str).tolist()
    joined = attributes.set_index("ID").loc[values["index"]]
    assert np.allclose(ds.attribute_labels.probs, joined.iloc[:, :9])
    assert list(ds.table("Attribute_Labels")) == list(attributes)
    assert list(ds.table("Value_Labels")) == list(values)


def test_suzhous_posts_have_their_text_without_the_leads(real_mirror):
    texts = load_dataset("heri_graphs", "suzhou").posts["text"].dropna()
    assert texts.str.contains("Tags: ").any()
    assert not texts.str.contains("It has (?:title|tags) of ").any()


def test_validation_finds_the_known_faults_and_no_error(real_mirror):
    venice, suzhou = (load_dataset("heri_graphs", name).validate() for name in FIGURES)
    assert venice.ok and suzhou.ok

    def counts(report):
        return {(f.code, f.column): (f.severity, f.count) for f in report.findings}

    assert counts(suzhou)["row-order", "ID"] == ("warning", 3137)
    assert counts(suzhou)["temporal-gap", None] == ("info", 6218)
    assert counts(suzhou)["uncounted-text", "revised_text"] == ("info", 533)
    assert counts(venice)["label-leakage", "test"] == ("info", 23)
    assert round(counts(venice)["owner-leakage", "test"][1] / 695, 2) == 0.70
    assert "row-order" not in {found.code for found in venice.findings}


def test_the_spec_has_the_published_headers_and_pins(shared):
    spec = load_dataset("heri_graphs", "venice").spec
    for name in ("Visual_Features", "Textual_Features"):
        assert spec.table(name).names == tuple(read(shared / f"samples/headers/{name}.tsv"))
    pins = pd.read_csv(shared / "pins.tsv", sep="\t", dtype=str).query("source == 'Heri_Graphs'")
    declared = {f.path: f.git_blob for config in spec.configs for f in config.files if f.git_blob}
    assert declared == dict(zip(pins["path"], pins["git_blob"], strict=True))


def test_folds_are_as_even_as_the_owners_allow(real_mirror):
    def tested_values(name):
        ds = load_dataset("heri_graphs", name)
        return sorted(ds.value_labels.labelled[fold.splits["test"]].sum() for fold in ds.folds(5))

    np.testing.assert_allclose(tested_values("venice"), 756 / 5, atol=2)
    # One owner has 170 of Suzhou's 322.
    np.testing.assert_allclose(tested_values("suzhou"), [38, 38, 38, 38, 170], atol=2)
