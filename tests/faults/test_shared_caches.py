"""Caches under many processes, other users and flipped bytes."""

import os
import random
import shutil
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from heri_builders.pipeline import build
from heri_datasets import HeriError, load_dataset
from heri_validation import validate
from tests.faults.children import needs_linux, rounds, run, start
from tests.faults.jobs import litter, stored
from tests.faults.test_format_1 import FROZEN
from tests.pipeline.cities import contents

pytestmark = needs_linux
needs_root = pytest.mark.skipif(
    not hasattr(os, "getuid") or os.getuid() != 0, reason="only root can become another user"
)


def everything(name="town", **options):
    ds = load_dataset("heri_graphs", name, **options).available()
    return {name: array.tolist() for name, array in ds.to_numpy().items()}


def flip(path, rng):
    content = bytearray(path.read_bytes())
    content[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
    path.write_bytes(content)


@pytest.mark.parametrize("source", rounds(["download"], ["download", "folder", "demo"]))
def test_eight_processes_fill_one_cold_cache(server, tiny, tmp_path, source):
    options = {"folder": {"name": None, "data_dir": tiny / "numpy"}, "demo": {"name": "demo"}}
    load = partial(everything, **options.get(source, {}))
    alone = load(cache_dir=tmp_path / "alone")
    needed = sorted(server.requests)
    server.requests.clear()
    waiting = [start(partial(load, cache_dir=tmp_path / "shared")) for _ in range(8)]
    outcomes = [wait() for wait in waiting]
    assert all(outcome.result() == alone for outcome in outcomes)
    assert sorted(server.requests) == needed
    assert contents(tmp_path / "shared") == contents(tmp_path / "alone")
    assert not litter(tmp_path)


class TestOtherUsers:
    FIRST, SECOND, GROUP = 60_001, 60_002, 60_000

    @pytest.fixture
    def cache(self, server, tmp_path, monkeypatch):
        """Outside pytest's folders, which only their owner can enter."""
        self.whole = everything(cache_dir=tmp_path / "warm")
        with tempfile.TemporaryDirectory() as folder:
            Path(folder).chmod(0o755)
            shutil.copytree(tmp_path / "registry", Path(folder, "registry"))
            monkeypatch.setenv("HERI_REGISTRY", f"{folder}/registry")
            (cache := Path(folder, "cache")).mkdir()
            os.chown(cache, self.FIRST, self.GROUP)
            cache.chmod(0o2775)
            monkeypatch.setenv("HERI_CACHE", str(cache))
            yield cache

    def run_as(self, user, work, umask=0o022):
        def demoted():
            os.setgroups([self.GROUP])
            os.setgid(user)
            os.setuid(user)
            os.umask(umask)
            return work()

        return run(demoted)

    @staticmethod
    def ids_only():
        return len(load_dataset("heri_graphs", "town"))

    @needs_root
    def test_a_complete_cache_needs_no_right_to_write(self, cache):
        def labels(**options):
            ds = load_dataset("heri_graphs", "town", **options)
            return ds.ids.tolist(), ds.x.tolist(), ds.value_labels.labelled.tolist()

        first = self.run_as(self.FIRST, labels).result()
        assert self.run_as(self.SECOND, partial(labels, verify=True)).result() == first
        assert "Set HERI_CACHE" in self.run_as(self.SECOND, everything).refusal

    @needs_root
    def test_a_second_user_adds_to_a_shared_cache_and_mends_it(self, cache):
        self.run_as(self.FIRST, self.ids_only, 0o002).result()
        for path in [*cache.rglob("ids.arrow"), *cache.rglob("*.csv")]:
            os.truncate(path, 10)
        assert self.run_as(self.SECOND, everything, 0o002).result() == self.whole
        assert not litter(cache)

    @needs_root
    def test_damage_that_a_user_cannot_mend_is_not_called_mended(self, cache):
        self.run_as(self.FIRST, self.ids_only).result()
        file = next(cache.rglob("ids.arrow"))
        file.write_bytes(file.read_bytes().replace(b"518", b"519", 1))
        refusal = self.run_as(self.SECOND, partial(everything, verify=True)).refusal
        assert "ids/ids.arrow" in refusal and "Set HERI_CACHE" in refusal

    @needs_root
    def test_a_cache_that_a_user_cannot_read_says_what_to_set(self, cache):
        self.run_as(self.FIRST, self.ids_only, 0o077).result()
        outcome = self.run_as(self.SECOND, everything)
        assert "Set HERI_CACHE" in (outcome.refusal or ""), outcome


def test_a_flipped_byte_in_a_cached_download_or_part_is_named_or_healed(server, tmp_path):
    cache, rng = tmp_path / "cache", random.Random(1)
    whole, files = everything(cache_dir=cache), contents(cache)
    for name in rng.sample(stored(cache), rounds(6, len(stored(cache)))):
        flip(cache / name, rng)
        if name.startswith("downloads/"):
            # A download is read again only to make a part.
            shutil.rmtree(cache / "heri_graphs")
        else:
            with pytest.raises(HeriError, match="/".join(name.split("/")[-2:])):
                everything(cache_dir=cache, verify=True)
        assert everything(cache_dir=cache, verify=True) == whole
        assert contents(cache) == files, name


def test_no_part_is_made_from_a_damaged_one(layouts, small_city, tmp_path):
    def city():
        return load_dataset("heri_graphs", data_dir=layouts / "numpy", cache_dir=tmp_path)

    for name in ("temporal", "social", "spatial"):
        city().part(name)
    groups = np.load(next(tmp_path.rglob("spatial/groups.npy")), mmap_mode="r+")
    groups[:] = 0
    groups.flush()
    assert city().graph["simple"].num_edges == small_city.graph["simple"].num_edges < 120 * 119 // 2


@pytest.mark.parametrize("release", ["city", "companion"])
def test_a_flipped_byte_anywhere_in_a_release_is_named_and_crashes_nothing(tmp_path, release):
    folder, rng = shutil.copytree(FROZEN / release, tmp_path / release), random.Random(1)
    dataset = {"city": "heri_graphs", "companion": "tabular"}[release]
    for name in rounds(rng.sample(stored(folder), 4), stored(folder) * 10):
        flip(folder / name, rng)
        assert name in {found.file for found in validate(folder).errors}
        with pytest.raises(HeriError, match=name):
            load_dataset(dataset, data_dir=folder, verify=True)
        with suppress(HeriError):
            load_dataset(dataset, data_dir=folder).to_numpy()
        shutil.copyfile(FROZEN / release / name, folder / name)


@pytest.mark.parametrize("city", rounds(["table_city"], ["table_city", "photo_city"]))
def test_a_flipped_byte_in_cached_model_outputs_never_changes_a_build(request, city, tmp_path):
    recipe, cache, rng = request.getfixturevalue(city).recipe, tmp_path / "cache", random.Random(1)

    def built():
        return contents(build(recipe, tmp_path / "out", overwrite=True, cache_dir=cache).folder)

    whole, names = built(), stored(cache)
    shutil.copytree(cache, tmp_path / "kept")
    layers = ["sources", "builds", "rows", "value_classifiers"]
    wrong = []
    # One file at a time or, to be quick, all the files of a layer together.
    for chosen in rounds(layers[1:], names):
        shutil.rmtree(cache)
        shutil.copytree(tmp_path / "kept", cache)
        for name in filter(lambda name, start=chosen: name.startswith(start), names):
            flip(cache / name, rng)
        # The layers above would hide it.
        for layer in layers:
            if chosen.startswith(layer):
                break
            shutil.rmtree(cache / layer, ignore_errors=True)
        try:
            if built() != whole:
                wrong.append(chosen)
        except HeriError as error:
            assert chosen in str(error)
    assert not wrong
