import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import metrics as peer

from heri_datasets.evaluation import score_posts
from heri_spec import HeriError
from tests.evaluation.city import make_city

CITY = make_city()
VALUES = np.random.default_rng(0).dirichlet(np.full(11, 0.3), size=len(CITY))
ATTRIBUTES = np.random.default_rng(1).dirichlet(np.ones(9), size=len(CITY))


@pytest.mark.parametrize("split", ["train", "val", "test"])
def test_each_head_is_scored_on_its_own_labelled_posts(split):
    def scored(labels, predicted):
        rows = [row for row in CITY.splits[split] if labels.labelled[row]]
        return labels.probs[rows], predicted[rows]

    def top3(first, second):
        return peer.top_k_accuracy_score(first.argmax(1), second, k=3, labels=range(11))

    truth, predicted = scored(CITY.value_labels, VALUES)
    assert score_posts(CITY, VALUES, ATTRIBUTES, split) == pytest.approx(
        {
            "attributes_top1": peer.accuracy_score(
                *(probs.argmax(1) for probs in scored(CITY.attribute_labels, ATTRIBUTES))
            ),
            "values_top1": peer.accuracy_score(truth.argmax(1), predicted.argmax(1)),
            "values_top3": top3(truth, predicted),
            "values_jaccard": peer.jaccard_score(truth > 0.25, predicted > 0.25, average="samples"),
            "values_in_label_top3": top3(predicted, truth),
        }
    )


def test_an_empty_union_scores_zero():
    flat = np.full((len(CITY), 11), 1 / 11)
    city = replace(CITY, value_labels=replace(CITY.value_labels, probs=flat))
    assert score_posts(city, values=flat)["values_jaccard"] == 0


def test_tensors_and_one_head_give_the_same_scores():
    both = score_posts(CITY, VALUES, ATTRIBUTES)
    tensor = torch.tensor(VALUES, requires_grad=True)
    values, logits = score_posts(CITY, tensor), score_posts(CITY, attributes=np.log(ATTRIBUTES))
    assert list(logits) == ["attributes_top1"]
    assert values | logits == both


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to score"),
        ({"values": ATTRIBUTES}, r"\(240, 9\). Expected \(240, 11\)"),
        ({"values": VALUES[np.sort(CITY.splits["test"])]}, "a row for each post of the city"),
        ({"values": VALUES, "split": CITY.splits["test"]}, "by its name"),
        ({"values": VALUES[1:]}, r"shape \(239, 11\)"),
        ({"attributes": ATTRIBUTES.argmax(1)}, r"shape \(240,\)"),
        ({"values": np.where(np.arange(240)[:, None] == 7, np.nan, VALUES)}, "NaN.*row 7"),
        ({"values": np.log(VALUES)}, "softmax"),
        ({"values": VALUES, "split": "dev"}, "train, val, test"),
    ],
)
def test_bad_predictions_are_named(arguments, message):
    with pytest.raises(HeriError, match=message):
        score_posts(CITY, **arguments)


def test_a_split_without_labelled_posts_is_named():
    city = replace(CITY, splits={"test": np.flatnonzero(~CITY.value_labels.labelled)})
    with pytest.raises(HeriError, match="No post of the test split is labelled for values"):
        score_posts(city, VALUES)


def test_scoring_needs_no_extra():
    check = "import sys, heri_datasets.evaluation.files; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", check], text=True).split()
    assert not {"torch", "sklearn"} & set(loaded)


def test_a_city_with_one_head_scores_that_head():
    city = replace(CITY, attribute_labels=None)
    assert score_posts(city, VALUES) == score_posts(CITY, VALUES)
    with pytest.raises(HeriError, match="no labels for attributes"):
        score_posts(city, VALUES, ATTRIBUTES)


def test_a_data_frame_is_matched_by_its_ids_and_class_names():
    named = pd.DataFrame(VALUES, CITY.ids, CITY.value_labels.classes)
    shuffled = named.sample(frac=1, random_state=0).sort_index(axis=1)
    for frame in (shuffled, shuffled.rename(index=int), pd.DataFrame(VALUES)):
        assert score_posts(CITY, frame) == score_posts(CITY, VALUES)
