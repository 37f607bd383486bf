import os
from pathlib import Path

import pytest
from hypothesis import settings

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
