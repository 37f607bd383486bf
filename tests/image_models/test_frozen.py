import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from sklearn.metrics import f1_score

from heri_builders.vision import encoding
from heri_datasets import load_dataset
from heri_datasets.baselines import load_model, train
from heri_spec import HeriError
from tests.image_models import pictures


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    return pictures.digits(tmp_path_factory.mktemp("digits"), count=120, classes=3)


@pytest.fixture(scope="module")
def saved(digits, tiny_cnn, heri, tmp_path_factory):
    out = tmp_path_factory.mktemp("frozen") / "run"
    settings = ["--set", f"backbone={tiny_cnn}", "--set", "epochs=20"]
    heri("train", digits, "--model", "frozen", "--out", out, *settings)
    return out


@pytest.fixture
def own_digits(digits, tmp_path):
    return shutil.copytree(digits, tmp_path / "le mie cifre")


def test_it_learns_real_digits_and_reports_what_it_predicted(saved):
    table = pd.read_csv(saved / "predictions.tsv", sep="\t").query("split == 'test'")
    truth = table["ID"].str[0].astype(int)
    guess = table.filter(like="label:").to_numpy().argmax(axis=1)
    scores = json.loads((saved / "scores.json").read_text())["test"]
    assert scores["accuracy"] == pytest.approx((truth == guess).mean())
    assert scores["accuracy"] > 0.85
    assert scores["f1_macro"] == pytest.approx(f1_score(truth, guess, average="macro"))
    last_line = (saved / "classification_report.txt").read_text().splitlines()[-1]
    assert last_line.split() == ["accuracy", f"{scores['accuracy']:.3f}", "24"]
    assert Image.open(saved / "loss.png").format == "PNG"


def test_a_saved_model_predicts_new_files_as_it_did_the_same_pixels(saved, digits, heri, tmp_path):
    (tmp_path / "new").mkdir()
    Image.open(digits / "1/1.png").save(tmp_path / "new/0.tif")
    Image.open(digits / "2/2.png").save(tmp_path / "new/1.bmp")
    heri("predict", saved, tmp_path / "new", "--out", tmp_path / "new.tsv")
    new = pd.read_csv(tmp_path / "new.tsv", sep="\t").filter(like="label:")
    old = pd.read_csv(saved / "predictions.tsv", sep="\t", index_col="ID").filter(like="label:")
    np.testing.assert_allclose(new, old.loc[["1/1.png", "2/2.png"]], atol=1e-5)
    assert [name for name, _ in load_model(saved).top_k(tmp_path / "new/1.bmp", 1)] == ["2"]


def test_an_image_is_padded_and_not_stretched(saved, tmp_path):
    wide = Image.fromarray(np.random.default_rng(0).integers(0, 256, (16, 32), np.uint8))
    wide.save(tmp_path / "wide.png")
    wide.crop((0, -8, 32, 24)).save(tmp_path / "square.png")
    both = load_model(saved).predict([tmp_path / "wide.png", tmp_path / "square.png"])["label"]
    np.testing.assert_allclose(both[0], both[1], atol=1e-6)


def test_each_image_is_decoded_once_for_all_epochs_and_runs(
    digits, tiny_cnn, monkeypatch, tmp_path
):
    monkeypatch.setenv("HERI_CACHE", str(tmp_path))
    calls, read = [], encoding.read_image
    monkeypatch.setattr(encoding, "read_image", lambda *given: calls.append(1) or read(*given))
    runs = [train(digits, "frozen", backbone=tiny_cnn, epochs=3) for _ in range(2)]
    assert len(calls) == 120
    np.testing.assert_array_equal(*(run.predictions["label"] for run in runs))


def test_held_out_images_and_their_copies_shape_no_weight(own_digits, tiny_cnn):
    ds = load_dataset("image_folder", data_dir=own_digits)
    tested, copy = (ds.image_paths[ds.splits[name][0]] for name in ("test", "train"))
    weights = []
    for shade in (0, 255):
        for path in (tested, copy):
            Image.new("L", (8, 8), shade).save(path)
        weights.append(train(ds, "frozen", backbone=tiny_cnn, epochs=2).model.weights())
    np.testing.assert_equal(*weights)


def test_a_broken_image_is_named_counted_and_left_out(own_digits, tiny_cnn, caplog):
    ds = load_dataset("image_folder", data_dir=own_digits)
    broken = [ds.image_paths[ds.splits[name][0]] for name in ("train", "test")]
    for path in broken:
        path.write_bytes(path.read_bytes()[:50])
    run = train(ds, "frozen", backbone=tiny_cnn, epochs=1)
    assert len(run.predictions.ids) == 118
    assert run.scores["test"]["unreadable"] == 1
    assert all(str(path) in caplog.text for path in broken)


def test_a_stray_image_beside_the_class_folders_does_not_hide_them(saved, own_digits):
    shutil.copy(own_digits / "0/0.png", own_digits / "cover.png")
    assert len(load_model(saved).predict(own_digits).ids) == 120


def test_what_cannot_work_is_refused_with_its_cause(saved, tiny_cnn, small_city, tmp_path):
    with pytest.raises(HeriError, match="images by class"):
        train(small_city, "frozen", backbone=tiny_cnn)
    with pytest.raises(HeriError, match="two or more classes"):
        train(pictures.digits(tmp_path / "zeros", 10, classes=1), "frozen", backbone=tiny_cnn)
    model = load_model(saved)
    (tmp_path / "text.jpg").write_text("no image")
    for rows, cause in [
        (tmp_path / "text.jpg", "not a readable JPEG"),
        (tmp_path / "absent.jpg", "no image at"),
        ([], "list of paths"),
    ]:
        with pytest.raises(HeriError, match=cause):
            model.predict(rows)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("model", ["frozen", "context"])
def test_a_model_trained_on_a_gpu_predicts_alike_on_a_cpu(model, digits, tiny_cnn, tmp_path):
    options = {"words": "none", "image_size": 32, "fine_tune": True} if model == "context" else {}
    options |= {"backbone": tiny_cnn, "epochs": 2, "precision": "float32", "device": "cuda"}
    run = train(digits, model, tmp_path / "run", **options)
    on_cpu = load_model(tmp_path / "run", device="cpu").predict(digits)
    np.testing.assert_allclose(on_cpu["label"], run.predictions["label"], atol=1e-2)


def test_a_run_cannot_become_a_class_of_its_own_dataset(own_digits, tiny_cnn):
    with pytest.raises(HeriError, match="would become a class"):
        train(own_digits, "frozen", own_digits / "run", backbone=str(tiny_cnn))
    assert not (own_digits / "run").exists()
