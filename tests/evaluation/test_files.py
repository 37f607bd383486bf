import numpy as np
import pandas as pd
import pytest

from heri_datasets.evaluation import Predictions, score_posts
from heri_datasets.evaluation.files import score_file
from heri_spec import HeriError
from tests.evaluation.city import make_city

CITY = make_city()
CLASSES = {"attributes": CITY.attribute_labels.classes, "values": CITY.value_labels.classes}
HEADS = {
    head: np.random.default_rng(0).dirichlet(np.full(len(names), 0.3), size=len(CITY))
    for head, names in CLASSES.items()
}
NAMED = Predictions(CITY.ids, HEADS, CLASSES).to_frame()
NUMBERED = pd.DataFrame(np.column_stack([np.arange(len(CITY)), *HEADS.values()]))


def scores_of(table, tmp_path, **options):
    table.to_csv(tmp_path / "predictions.csv", **{"index": False} | options)
    return score_file(CITY, tmp_path / "predictions.csv")


@pytest.mark.parametrize("table", [NAMED, NUMBERED], ids=["named", "numbered"])
@pytest.mark.parametrize("options", [{"sep": "\t"}, {"sep": ";", "decimal": ","}, {"index": True}])
def test_rows_are_joined_in_any_order(table, options, tmp_path):
    shuffled = table.sample(frac=1, random_state=0)
    assert scores_of(shuffled, tmp_path, **options) == score_posts(CITY, **HEADS)


def test_one_head_of_one_split_is_enough(tmp_path):
    table = NAMED.iloc[CITY.splits["test"]].filter(regex="ID|values").iloc[:, ::-1]
    assert scores_of(table, tmp_path) == score_posts(CITY, HEADS["values"])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (NAMED.iloc[CITY.splits["val"]], "no row for"),
        (pd.concat([NAMED, NAMED[:1]]), "more than once"),
        (NAMED.drop(columns="values:Others"), "values:Others"),
        (NAMED.assign(**{"values:Others": np.nan}), "values:Others"),
        (NAMED.assign(**{"values:Others": -3.0}), "softmax"),
        (NAMED.assign(split="train"), "--scheme"),
        (NAMED.drop(columns="ID"), "Expected 'ID'"),
        (NUMBERED[1:], "239 rows"),
        (NUMBERED.iloc[:, :-1], "20 columns"),
        (NUMBERED[[0, *range(10, 21), *range(1, 10)]].set_axis(range(21), axis=1), "sum to 1"),
    ],
)
def test_a_wrong_file_is_named(table, message, tmp_path):
    with pytest.raises(HeriError, match=message):
        scores_of(table, tmp_path)


def test_an_id_never_becomes_a_formula(tmp_path):
    city = make_city()
    city.ids = np.array([f"=1+{row}" for row in range(len(city))])
    Predictions(city.ids, HEADS, CLASSES).write(tmp_path / "p.tsv")
    assert "\n=" not in (tmp_path / "p.tsv").read_text(encoding="utf-8")
    assert score_file(city, tmp_path / "p.tsv") == score_posts(city, **HEADS)
