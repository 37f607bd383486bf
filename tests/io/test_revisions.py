"""Raising a producer's revision takes effect in a warm cache."""

from types import SimpleNamespace

import numpy as np
import pytest

from heri_builders.models import revisions
from heri_builders.models.checkpoints import resolve_checkpoint
from heri_builders.pipeline import build
from heri_builders.text.encoder import TextEncoder
from heri_datasets import export, load_dataset
from heri_datasets.baselines.context import ocr
from heri_datasets.baselines.hub_text import frozen_vectors
from heri_datasets.stores import published, samples, whole
from heri_spec import archive
from heri_spec.io.hashing import sha256
from tests.companions.folders import link_lists
from tests.vision.models import noise


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HERI_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def assert_made_again(monkeypatch):
    def check(module, revision, name, *config, **options):
        def made():
            path = next(load_dataset(name, *config, **options).part("ids").folder.glob("*.arrow"))
            return path, path.stat().st_mtime_ns

        first = made()
        assert made() == first
        monkeypatch.setattr(module, revision, getattr(module, revision) + 1)
        assert made() != first

    return check


def test_a_folder_of_published_files(assert_made_again, layouts):
    assert_made_again(published, "CONVERTER_REVISION", "heri_graphs", data_dir=layouts / "csv")


def test_a_published_city(assert_made_again, stand_in_suzhou):
    assert_made_again(published, "CONVERTER_REVISION", "heri_graphs", "suzhou")


def test_a_companion(assert_made_again, stand_in_sports):
    assert_made_again(samples, "CONVERTER_REVISION", "yfcc100m_entity", "sports")


def test_a_companions_folder(assert_made_again, tmp_path):
    folder = link_lists(tmp_path / "lists")
    assert_made_again(samples, "CONVERTER_REVISION", "yfcc100m_entity", data_dir=folder)


def test_the_demo(assert_made_again):
    assert_made_again(whole, "DEMO_REVISION", "heri_graphs", "demo")


def test_a_zip(assert_made_again, small_city, tmp_path):
    (zipped,) = export(small_city, tmp_path / "dist", "archive").path.glob("*.zip")
    assert_made_again(archive, "REVISION", "heri_graphs", data_dir=zipped)


def test_each_step_of_a_build(photo_city, cache, monkeypatch):
    def built(*raised):
        """The cache's folders that gained files, and whether images and texts were encoded."""
        for name in raised:
            monkeypatch.setattr(revisions, name, getattr(revisions, name) + 1)
        before = set(cache.rglob("*"))
        result = build(photo_city.recipe, overwrite=True)
        new = {part for path in set(cache.rglob("*")) - before for part in path.parts}
        layers = new & {"visual", "textual", "rows", "value_classifiers"}
        return layers, result.images_encoded > 0, result.texts_encoded > 0

    built()
    assert built() == (set(), False, False)
    assert built("VISUAL_STAGE", "TEXT_STAGE") == ({"visual", "textual"}, False, False)
    assert built("PROMPT_ROWS") == ({"visual", "rows"}, False, False)
    assert built("IMAGE_ROWS") == ({"visual", "rows"}, True, False)
    assert built("VALUE_CLASSIFIERS")[0] >= {"textual", "value_classifiers"}
    assert built("TEXT_ROWS") == ({"textual", "rows", "value_classifiers"}, False, True)


@pytest.mark.parametrize("revision", ["OCR_ROWS", "IMAGE_ROWS"])
def test_the_words_in_images(revision, tmp_path, monkeypatch):
    noise(0).save(tmp_path / "sign.png")

    def read_by_an_engine_that_sees(word):
        monkeypatch.setattr(ocr, "_engine", lambda: lambda image: SimpleNamespace(txts=[word]))
        return ocr.read_texts([tmp_path / "sign.png"], [sha256(tmp_path / "sign.png")])

    assert read_by_an_engine_that_sees("old") == read_by_an_engine_that_sees("new") == ["old"]
    monkeypatch.setattr(revisions, revision, getattr(revisions, revision) + 1)
    assert read_by_an_engine_that_sees("new") == ["new"]


@pytest.mark.parametrize("revision", ["MEAN_TOKEN_ROWS", "TEXT_ROWS"])
def test_a_frozen_text_encoders_vectors(revision, text_models, monkeypatch):
    model = resolve_checkpoint(text_models["text"])

    def vector_from_an_encoder_that_gives(value):
        monkeypatch.setattr(TextEncoder, "means", lambda _, texts: np.full((len(texts), 1), value))
        return frozen_vectors(["A bridge."], model, "float32", 16).item()

    assert vector_from_an_encoder_that_gives(1.0) == vector_from_an_encoder_that_gives(2.0) == 1
    monkeypatch.setattr(revisions, revision, getattr(revisions, revision) + 1)
    assert vector_from_an_encoder_that_gives(2.0) == 2
