import pytest

from tests.image_models import pictures


@pytest.fixture(scope="session")
def tiny_cnn(tmp_path_factory):
    return pictures.tiny_cnn(tmp_path_factory.mktemp("cnn"))


@pytest.fixture(scope="session")
def heri():
    from typer.testing import CliRunner

    from heri_datasets.cli import app

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run
