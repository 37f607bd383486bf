"""The tutorial's own files, with the real Places365 and YuNet and small stand-ins for the rest."""

import re
import shutil
from pathlib import Path

import yaml
from typer.testing import CliRunner

from heri_datasets.cli import app
from tests.pipeline.cities import load
from tests.vision.models import places365_checkpoint

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text("utf-8")


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", TUTORIAL, re.DOTALL)


def test_the_tutorial(shared, real_mirror, text_models, image_models, tmp_path, monkeypatch):
    models = text_models | {key: image_models[key] for key in ("faces", "zero_shot")}
    models["places365"] = str(places365_checkpoint(shared).parent)
    monkeypatch.chdir(tmp_path)
    shutil.copytree(shared / "samples/photos/arezzo_gps", "photos")

    def run(recipe, *options):
        Path("city.yaml").write_text(recipe + yaml.safe_dump({"models": models}))
        done = CliRunner().invoke(app, ["build", "city.yaml", *options], catch_exceptions=False)
        return done.stdout.splitlines()

    recipe, additions = blocks("yaml")
    for printed in (run(recipe, "--out", "arezzo"), run(recipe + additions)):
        shown = [line for line in printed if re.match(r"Built|  (posts|edges|encoded)", line)]
        assert len(shown) == 4
        assert set(shown) <= set(TUTORIAL.splitlines())
    assert load("arezzo").header.split_scheme == "random"
    origins = Path("arezzo.private/origins.csv").read_text("utf-8-sig").splitlines()
    assert re.fullmatch(r"p17307b1207eb6487,.*DSCN0010\.jpg", origins[1])
    assert load("arezzo").graph["spatial"].neighbors(0).tolist() == [1, 2, 3, 4]

    Path("posts.csv").write_text(blocks("csv")[0], "utf-8")
    run(recipe.replace("photos/}", "photos/, table: posts.csv}") + additions, "--overwrite")
    assert load("arezzo-1.1.0").has_text.tolist() == [True, True]
