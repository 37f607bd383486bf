import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score

from heri_datasets.baselines import load_model, train
from heri_datasets.baselines.distillation import LabelledVectors
from heri_datasets.baselines.distillation.label_graph import relation_matrices
from heri_datasets.baselines.distillation.method import student_targets
from heri_spec import HeriError

CLASSES = ["Red_fox", "Grey wolf", "Jackal", "Owl", "Dodo"]
SPLITS = dict(
    zip(["clean", "full", "dev", "test"], np.split(np.arange(1600), [40, 800, 1100]), strict=True)
)
QUICK = {"epochs": 15, "hidden": 32, "batch_size": 128, "learning_rate": 0.02, "device": "cpu"}


def animals(seed=0):
    """Synthetic, with background and no dodo. Half of the noisy labels name the next animal."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(4, size=1600)
    labels[800::10] = -1
    x = 2.2 * (labels[:, None] == np.arange(16)) + rng.normal(size=(1600, 16))
    wrong = SPLITS["full"][::2]
    labels[wrong] = (labels[wrong] + 1) % 4
    return LabelledVectors(x, labels, CLASSES, SPLITS)


def fit(ds, out=None, **options):
    return train(ds, "distillation", out, **QUICK | {"lambdas": "0.5"} | options)


@pytest.fixture
def graph(tmp_path):
    path = tmp_path / "graph.csv"
    edges = [
        "dogs,red fox",
        "dogs,Grey_wolf",
        "wolves,Grey_wolf",
        "wolves,\uff2aackal",
        "dogs,Poodle",
    ]
    path.write_text("\n".join(["parent,child", *edges, edges[0]]), encoding="utf-8")
    return str(path)


def test_the_student_beats_both_baselines():
    scores = [fit(animals(seed), seed=seed).scores["test"] for seed in range(3)]
    assert all(s["map"] > max(s["map_clean_only"], s["map_noisy_only"]) for s in scores)


def test_map_counts_background_as_negative_and_names_empty_classes():
    ds, rows = animals(), SPLITS["test"]
    run = fit(ds, epochs=2)
    each = [
        average_precision_score(ds.labels[rows] == k, run.predictions["label"][rows, k])
        for k in range(4)
    ]
    assert run.scores["test"]["map"] == pytest.approx(np.mean(each))
    assert run.scores["test"]["classes_without_positives"] == ["Dodo"]


def test_lambda_is_the_best_on_dev():
    alone = {w: fit(animals(), lambdas=w, epochs=4).scores["dev"]["map"] for w in (0.95, 0.4, 0.8)}
    dev = fit(animals(), lambdas="0.95, 0.4,0.8", epochs=4).scores["dev"]
    assert (dev["map"], dev["lambda"]) == max((score, w) for w, score in alone.items())


def test_lambda_one_is_the_noisy_baseline_and_zero_ignores_noisy_labels():
    scores = fit(animals(), lambdas=1, epochs=2).scores["test"]
    assert scores["map"] == scores["map_noisy_only"]
    other = animals()
    other.labels[SPLITS["full"]] = 4
    first, second = (fit(ds, lambdas=0, epochs=2).predictions for ds in (animals(), other))
    np.testing.assert_equal(first["label"], second["label"])


def test_test_rows_play_no_part_even_if_listed_in_full():
    other = animals()
    other.labels[SPLITS["test"]] = 2
    other.x[SPLITS["test"]] += 5
    other.splits["full"] = np.r_[SPLITS["full"], SPLITS["test"]]
    np.testing.assert_equal(*(fit(ds, epochs=2).model.weights() for ds in (animals(), other)))


def test_the_label_graph_by_hand(graph):
    # The wolf has two siblings, and the fox and the jackal have the wolf.
    expected = np.eye(5)
    expected[:3, :3] = np.array([[1, 0.2, 0], [0.4, 1, 0.4], [0, 0.2, 1]]) / [[1.2], [1.8], [1.2]]
    np.testing.assert_allclose(relation_matrices(graph, {"a": CLASSES}, 0.4)["a"], expected, 1e-6)
    with pytest.raises(HeriError, match="no two classes share a parent"):
        relation_matrices(graph, {"a": ["Owl", "Jackal"]}, 0.4)


def test_the_students_target_by_hand():
    noisy, teacher = torch.tensor([[1.0, 0]]), torch.tensor([[0.2, 0.6]]).logit()
    mixed = student_targets(noisy, teacher, 0.25, np.array([[0.5, 0.5], [0, 1]]))
    np.testing.assert_allclose(mixed, [[0.25 + 0.75 * 0.4, 0.75 * 0.6]], 1e-6)


def test_the_label_graph_reaches_the_student_alone(graph):
    plain, unweighted, related = (
        fit(animals(), epochs=3, **options).scores["test"]
        for options in ({}, {"label_graph": graph, "beta": 0}, {"label_graph": graph})
    )
    assert plain == unweighted
    assert [name for name in plain if plain[name] != related[name]] == ["map"]


def test_a_high_temperature_flattens_the_teacher():
    predicted = fit(animals(), lambdas=0, temperature=1000).predictions["label"]
    assert abs(predicted - 0.5).mean() < 0.1


def test_a_saved_model_predicts_for_new_vectors(tmp_path):
    ds = animals()
    run, model = fit(ds, tmp_path / "run", epochs=2), load_model(tmp_path / "run")
    np.testing.assert_allclose(model.predict(ds.x[:3])["label"], run.predictions["label"][:3], 1e-5)
    with pytest.raises(HeriError, match="takes 16 features a row, not 2"):
        model.predict([[1, 2]])
    with pytest.raises(HeriError, match="trained on feature vectors"):
        model.predict(["photo.jpg"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": [[np.nan], [1]]}, "NaN"),
        ({"labels": [0]}, "1 labels for 2 rows"),
        ({"labels": [0, 5]}, "from -1 to 4"),
        ({"splits": {"train": [0]}}, "Unknown split 'train'"),
        ({"splits": {"clean": [True, False]}}, "whole numbers"),
        ({"splits": {"clean": [0], "full": [1]}}, "needs the split 'dev'"),
        ({"splits": {"clean": [0], "full": [1], "dev": [0]}}, "also in dev or test"),
    ],
)
def test_bad_vectors_are_explained(change, message):
    given = {"x": [[0], [1]], "labels": [0, 1], "classes": CLASSES, "splits": {}} | change
    with pytest.raises(HeriError, match=message):
        fit(LabelledVectors(**given))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_model_from_cuda_predicts_on_the_cpu(tmp_path, graph):
    run = fit(animals(), tmp_path / "run", device="cuda", label_graph=graph)
    predicted = load_model(tmp_path / "run", device="cpu").predict(animals())
    np.testing.assert_allclose(predicted["label"], run.predictions["label"], atol=1e-3)
