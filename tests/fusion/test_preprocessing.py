import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.preprocessing import LabelBinarizer, PowerTransformer

from heri_datasets.baselines.fusion.preprocessing import CategoryEncoder, NumberEncoder
from heri_datasets.baselines.fusion.text import joined
from heri_spec import HeriError


def column(values, dtype="str"):
    return pd.Series(values, name="column", dtype=dtype)


def categories(train, method, new):
    return CategoryEncoder.fit(column(train), method).encode(column(new)).toarray().tolist()


def numbers(train, method, new, filling="median"):
    encoder = NumberEncoder.fit(column(train, float), method, filling, -7)
    return NumberEncoder.model_validate_json(encoder.model_dump_json()).encode(column(new, float))


@pytest.mark.parametrize("cells", [list("abab"), list("cabca")])
def test_binary_is_the_label_binarizer(cells):
    assert categories(cells, "binary", cells) == LabelBinarizer().fit_transform(cells).tolist()


def test_empty_cells_are_a_category_and_unseen_ones_are_none():
    assert categories(["a", None], "ohe", [None, "a", "new"]) == [[1, 0], [0, 1], [0, 0]]
    assert categories(["a", "b"], "binary", ["new"]) == [[0.5]]
    assert categories(["a", "b"], "label", ["b", "new"]) == [[1], [-1]]


def test_a_category_keeps_its_meaning_in_another_programs_spelling():
    assert categories(["3.0", "True"], "label", ["3", "TRUE ", "30"]) == [[0], [1], [-1]]
    assert categories(["caf\u00e9"], "label", ["cafe\u0301"]) == [[0]]


def test_categories_that_are_numbers_already():
    assert categories(["1"], "none", ["2.5", None]) == [[2.5], [0]]
    with pytest.raises(HeriError, match=r"categorical_encode_type=none.*'red'"):
        categories(["1"], "none", ["red"])


@pytest.mark.parametrize("method", ["yeo_johnson", "box_cox"])
def test_power_transforms_agree_with_scikit_learn(method):
    train, new = np.random.default_rng(0).lognormal(size=(2, 300))
    peer = PowerTransformer(method.replace("_", "-")).fit(train[:, None])
    expected = peer.transform(new[:, None])[:, 0]
    np.testing.assert_allclose(numbers(train, method, new), expected, atol=1e-3)


def test_quantiles_give_ties_their_middle_rank():
    stars = [1, 2, 5, 5, 5, 5, 3, 5]
    expected = stats.norm.ppf((stats.rankdata(stars) - 0.5) / len(stars))
    np.testing.assert_allclose(numbers(stars, "quantile_normal", stars), expected)


@pytest.mark.parametrize(("filling", "filler"), [("median", 2), ("mean", 4), ("value", -7)])
def test_gaps_are_filled_from_train(filling, filler):
    assert numbers([1, 2, None, 9], "none", [None, 100], filling).tolist() == [filler, 100]


@pytest.mark.parametrize("method", ["yeo_johnson", "quantile_normal"])
@pytest.mark.parametrize(
    "train",
    [
        [3, 3, 3],
        [None, None],
        [2019, 2020, 2020, 2020],
        [-37.81, -37.80, -37.9],
        [1.6e9, 1.7e9] * 2,
    ],
    ids=["constant", "empty", "years", "latitudes", "timestamps"],
)
def test_awkward_columns_stay_in_bounds_and_in_order(method, train):
    assert np.abs(numbers(train, method, [*train, 1e12, -1e12])).max() <= 10
    assert len(set(numbers(train, method, train))) == len(set(train))


def test_numbers_that_cannot_be_transformed_are_named():
    with pytest.raises(HeriError, match="box_cox needs numbers above 0"):
        numbers([0, 1], "box_cox", [1])
    with pytest.raises(HeriError, match="'column' holds infinity"):
        numbers([1, 2], "none", [np.inf])


def test_only_empty_texts_are_dropped():
    assert joined(["None", np.nan, " ", "fine "], "[SEP]") == "None [SEP] fine"
    assert joined(["a", "b"], " ") == "a b"
