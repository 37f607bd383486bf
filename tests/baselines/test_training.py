import copy
import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from heri_datasets.baselines import load_model, train
from heri_datasets.evaluation.files import score_file
from heri_spec import HeriError
from tests.evaluation.city import make_city

CITY = make_city()
QUICK = {"epochs": 25, "hidden": 16, "learning_rate": 0.03, "device": "cpu"}
LEARNERS = {
    "label_propagation": ("label_propagation", {}),
    "mlp": ("mlp", QUICK),
    "mlp-linear": ("mlp", QUICK | {"layers": 1}),
    **{
        f"{name}-{graph}": (name, QUICK | {"graph": graph})
        for name in ("gcn", "sage")
        for graph in ("simple", "links")
    },
}
EVERY = {"prior": ("prior", {}), **LEARNERS}
each_model = pytest.mark.parametrize(("name", "options"), EVERY.values(), ids=EVERY)


def assert_same(first, second):
    np.testing.assert_equal(dict(first.heads), dict(second.heads))


@pytest.mark.parametrize(("name", "options"), LEARNERS.values(), ids=LEARNERS)
def test_learns_what_the_prior_cannot(name, options):
    scores, prior = train(CITY, name, **options).scores, train(CITY, "prior").scores
    for metric in ("attributes_top1", "values_top1"):
        assert prior["test"][metric] < 0.4 < 0.85 < scores["test"][metric]


@each_model
def test_only_train_and_val_labels_matter(name, options):
    def unseen(labels):
        return np.union1d(CITY.splits["test"], np.flatnonzero(~labels.labelled))

    other = replace(
        CITY,
        value_labels=CITY.with_other_labels(unseen(CITY.value_labels)).value_labels,
        attribute_labels=CITY.with_other_labels(unseen(CITY.attribute_labels)).attribute_labels,
    )
    assert_same(train(CITY, name, **options).predictions, train(other, name, **options).predictions)


@each_model
def test_val_labels_only_choose_among_fits(name, options):
    if name == "label_propagation":
        options = {"graph": "links", "alpha": 0.5, "smoothing": 0.1}
    elif options:
        options = options | {"patience": 99}
    other = CITY.with_other_labels(CITY.splits["val"])
    first, second = (train(city, name, **options).histories[0] for city in (CITY, other))
    assert first.train == second.train
    assert first.val != second.val


def test_scaling_is_fitted_on_train():
    visual, textual = CITY.visual + 100, CITY.textual + 100
    rows = CITY.splits["train"]
    visual[rows], textual[rows] = CITY.visual[rows], CITY.textual[rows]
    weights = train(replace(CITY, visual=visual, textual=textual), "mlp", epochs=1).model.weights()
    blocks = CITY.visual[rows], CITY.textual[rows][CITY.has_text[rows]]
    for key, statistic in (("scaler.mean", np.mean), ("scaler.spread", np.std)):
        expected = np.concatenate([statistic(block, axis=0) for block in blocks])
        assert weights[key] == pytest.approx(expected, abs=1e-5)


def test_the_seed_decides_and_the_callers_generator_is_untouched():
    before = torch.get_rng_state()
    first, again, other = (train(CITY, "gcn", seed=seed, **QUICK) for seed in (1, 1, 2))
    assert_same(first.predictions, again.predictions)
    assert first.histories != other.histories
    assert torch.equal(before, torch.get_rng_state())


@each_model
def test_a_saved_run_predicts_and_scores_the_same(name, options, tmp_path):
    run = train(CITY, name, tmp_path, **options)
    assert {file.suffix for file in tmp_path.iterdir()} == {".json", ".safetensors", ".tsv", ".png"}
    assert json.loads((tmp_path / "scores.json").read_text()) == run.scores
    assert score_file(CITY, tmp_path / "predictions.tsv") == run.scores["test"]
    model = load_model(tmp_path)
    for head, probabilities in model.predict(CITY).heads.items():
        np.testing.assert_allclose(probabilities, run.predictions[head], atol=1e-5)
        np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    with pytest.raises(HeriError, match=r"feature space 'synthetic'.*'other'"):
        model.predict(replace(CITY, feature_space=SimpleNamespace(id="other")))


def test_a_model_predicts_for_another_city_of_its_space():
    other = make_city(seed=1, posts=150)
    predicted = train(CITY, "sage", **QUICK).model.predict(other)
    assert list(predicted.ids) == list(other.ids)
    truth = other.attribute_labels.probs.argmax(axis=1)
    assert np.mean(predicted["attributes"].argmax(axis=1) == truth) > 0.85
    with pytest.raises(HeriError, match="holds none of them"):
        train(CITY, "label_propagation").model.predict(other)


def test_propagation_is_the_stated_series_on_the_expanded_graph():
    city = replace(CITY, visual=None, textual=None, splits=CITY.splits | {"val": []})
    run = train(city, "label_propagation", graph="temporal", alpha=0.6, smoothing=0.2, steps=4)
    links = CITY.graph["temporal"].to_scipy().toarray() - np.eye(len(CITY))
    degree = links.sum(axis=1)
    scale = np.where(degree > 0, degree, 1) ** -0.5
    seeds = CITY.value_labels.labelled & np.isin(np.arange(len(CITY)), CITY.splits["train"])
    labels = CITY.value_labels.probs * seeds[:, None]
    step = 0.6 * scale[:, None] * links * scale
    expected = sum(np.linalg.matrix_power(step, k) for k in range(5)) @ labels
    expected += 0.2 * labels.mean(axis=0)
    expected /= expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(run.predictions["values"], expected, atol=1e-6)
    assert list(run.scores) == ["test"]


def test_only_an_earlier_run_is_replaced_and_only_on_request(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(HeriError, match="not an earlier run"):
        train(CITY, "prior", tmp_path, overwrite=True)
    train(CITY, "prior", tmp_path / "run")
    with pytest.raises(HeriError, match="--overwrite"):
        train(CITY, "prior", tmp_path / "run", seed=1)
    with pytest.raises(HeriError, match="diverged"):
        train(CITY, "mlp", tmp_path / "run", overwrite=True, learning_rate=1e30)
    assert load_model(tmp_path / "run").options.seed == 0
    train(CITY, "prior", tmp_path / "run", overwrite=True, seed=2)
    assert load_model(tmp_path / "run").options.seed == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notes.txt", "run"]


@pytest.mark.parametrize(
    ("city", "name", "options", "message"),
    [
        (CITY, "gat", {}, "Choose from: .*gcn"),
        (CITY, "gcn", {"hiden": 8}, "hiden.*takes: .*hidden"),
        (CITY, "gcn", {"epochs": 0}, "epochs: .*greater than"),
        (CITY, "mlp", {"graph": "simple"}, "graph"),
        (CITY, "label_propagation", {"smoothing": 1e308}, "smoothing: .*less than"),
        (CITY, "mlp", {"device": "cuda:99"}, "no device"),
        (replace(CITY, splits={"train": []}), "prior", {}, "No post of the train split"),
        (SimpleNamespace(ids=[]), "gcn", {}, "needs a Heri-Graphs city"),
    ],
)
def test_bad_requests_are_named(city, name, options, message):
    with pytest.raises(HeriError, match=message):
        train(city, name, **options)


@pytest.mark.parametrize("file", ["model.json", "weights.safetensors"])
def test_a_damaged_model_is_named(file, tmp_path):
    train(CITY, "mlp", tmp_path, epochs=1)
    (tmp_path / file).write_bytes((tmp_path / file).read_bytes()[:-40])
    with pytest.raises(HeriError, match="damaged"):
        load_model(tmp_path)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_model_trained_on_a_gpu_predicts_alike_on_the_cpu(tmp_path):
    run = train(CITY, "sage", tmp_path, **QUICK | {"device": "cuda"})
    predicted = load_model(tmp_path, device="cpu").predict(CITY)
    np.testing.assert_allclose(predicted["values"], run.predictions["values"], atol=1e-4)


def test_validation_leaves_the_training_steps_as_they_are():
    with_val, without = (
        train(city, "gcn", **QUICK, patience=99).histories[0]
        for city in (CITY, replace(CITY, splits=CITY.splits | {"val": []}))
    )
    assert with_val.train == without.train


@pytest.mark.parametrize("name", ["label_propagation", "sage"])
def test_a_city_without_images_or_text_learns_the_head_that_it_has(name, tmp_path):
    nobody = np.zeros(len(CITY), bool)
    unlabelled = replace(CITY.value_labels, labelled=nobody)
    cities = {
        "values": replace(CITY, visual=None, attribute_labels=None),
        "attributes": replace(
            CITY, textual=0 * CITY.textual, has_text=nobody, value_labels=unlabelled
        ),
    }
    for head, city in cities.items():
        run = train(city, name, tmp_path / head, **QUICK if name == "sage" else {})
        assert list(load_model(tmp_path / head).predict(city).heads) == [head]
        assert run.scores["test"][f"{head}_top1"] > 0.85
        assert score_file(city, tmp_path / head / "predictions.tsv") == run.scores["test"]


def test_overwrite_spares_what_no_run_wrote(tmp_path):
    (tmp_path / "model.json").write_text('{"format": "layers-model"}')
    with pytest.raises(HeriError, match="not an earlier run"):
        train(CITY, "prior", tmp_path, overwrite=True)
    with pytest.raises(HeriError, match="not an earlier run"):
        train(CITY, "prior", tmp_path / "model.json", overwrite=True)
    assert "layers-model" in (tmp_path / "model.json").read_text()
    train(CITY, "prior", tmp_path / "run")
    (tmp_path / "run" / "notes.txt").write_text("mine")
    with pytest.raises(HeriError, match=r"notes\.txt, which no run wrote"):
        train(CITY, "prior", tmp_path / "run", overwrite=True)
    assert (tmp_path / "run" / "notes.txt").read_text() == "mine"


def test_propagation_gives_no_labels_to_another_city_with_the_same_ids(small_city):
    model = train(small_city, "label_propagation").model
    namesake = copy.copy(small_city)
    namesake.header = small_city.header.changed(name="elsewhere")
    with pytest.raises(HeriError, match="same city"):
        model.predict(namesake)
