import pytest

from tests.pipeline.cities import Project
from tests.text.models import quick_settings
from tests.vision.models import tiny_siglip, yunet


@pytest.fixture(scope="session")
def text_models(tmp_path_factory):
    settings = quick_settings(tmp_path_factory.mktemp("sentences"))
    return settings.model_dump(mode="json", exclude_defaults=True)


@pytest.fixture(scope="session")
def image_models(shared, tmp_path_factory):
    """The real YuNet, and synthetic networks with random weights."""
    import torch
    import transformers

    backbone = tmp_path_factory.mktemp("backbone")
    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 512], depths=[1, 1])
    transformers.ResNetModel(config).save_pretrained(backbone)
    transformers.ConvNextImageProcessor(size={"shortest_edge": 16}).save_pretrained(backbone)
    return {
        "encoder": "hub",
        "backbone": str(backbone),
        "zero_shot": str(tiny_siglip(tmp_path_factory.mktemp("siglip"))),
        "faces": str(yunet(shared)),
    }


@pytest.fixture
def table_city(tmp_path, text_models):
    return Project(tmp_path / "città vecchia", text_models).write_posts(40)


@pytest.fixture
def photo_city(tmp_path, text_models, image_models, real_mirror):
    models = text_models | image_models
    return Project(tmp_path / "città vecchia", models, images=True).write_posts(20)
