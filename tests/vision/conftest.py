import pytest

from heri_builders.vision.settings import VisualSettings
from tests.vision import models


@pytest.fixture(scope="session")
def checkpoint(shared):
    return models.places365_checkpoint(shared)


@pytest.fixture(scope="session")
def photos(shared):
    files = sorted((shared / "samples/photos").glob("*/*"))
    return {file.name: file for file in files}


@pytest.fixture(scope="session")
def tiny_siglip(tmp_path_factory):
    return models.tiny_siglip(tmp_path_factory.mktemp("siglip"))


@pytest.fixture
def settings(shared, real_mirror, checkpoint, tiny_siglip):
    """Makes settings with the real Places365 and YuNet, and by default a random SigLIP."""
    given = {
        "places365": checkpoint,
        "faces": str(models.yunet(shared)),
        "zero_shot": str(tiny_siglip),
    }
    return lambda **changes: VisualSettings(**given | changes)
