import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from tests import published

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
# Parallel test workers already fill the cores.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the clone."""
    if not SHARED.is_dir():
        pytest.skip("needs the real data in ../shared, which is not part of the repository")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def isolated_from_the_user(tmp_path_factory):
    """An empty cache, and an empty mirror so that no test reaches the data's real hosts."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HERI_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HERI_MIRROR", str(tmp_path_factory.mktemp("mirror")))
        patch.setenv("HERI_REGISTRY", str(tmp_path_factory.mktemp("registry")))
        # An address without a scheme opens no socket.
        for service in ("FLICKR", "COMMONS", "OVERPASS"):
            patch.setenv(f"HERI_{service}_URL", "unset-in-tests")
        yield


@pytest.fixture
def real_mirror(shared, monkeypatch):
    monkeypatch.setenv("HERI_MIRROR", str(shared / "mirror"))
    return shared / "mirror"


@pytest.fixture(scope="session")
def small_city(tmp_path_factory):
    """A synthetic release of 120 posts. Copy it before changing it."""
    return published.make_city(tmp_path_factory.mktemp("small") / "release")


@pytest.fixture(scope="session")
def layouts(small_city, tmp_path_factory):
    """The small city under `csv/` and under `numpy/`. Copy them before changing them."""
    folder = tmp_path_factory.mktemp("layouts")
    published.write_csv(small_city, folder / "csv")
    published.write_numpy(small_city, folder / "numpy")
    return folder


@pytest.fixture
def copy_of(layouts, small_city, tmp_path):
    """Copies "csv", "numpy" or "release", or several of them, into one folder."""

    def copy(*kinds):
        for kind in kinds:
            source = small_city.store.folder if kind == "release" else layouts / kind
            shutil.copytree(source, tmp_path / "città mia", dirs_exist_ok=True)
        return tmp_path / "città mia"

    return copy
