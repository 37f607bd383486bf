import pytest

from heri_builders.pipeline import build
from heri_builders.pipeline.recipe import read_recipe
from heri_datasets import HeriError

SHORT = """name: oslo
centre: {lat: 59.91, lon: 10.75}
radius_km: 2
language: no
source: {table: posts.csv}
"""
# A build that got as far as its models would name this one in its error.
NO_MODEL = "models: {text: ./absent-model}\n"


@pytest.fixture
def written(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "posts.csv").write_text("id,taken,lat,lon\n1,2021-05-01,59.91,10.75\n")
        (tmp_path / "city.yaml").write_bytes(text.encode(encoding))
        return tmp_path / "city.yaml"

    return write


def test_a_short_recipe_has_safe_defaults(written):
    recipe = read_recipe(written(SHORT))
    assert (recipe.language, recipe.streets, recipe.version) == ("no", "osm", "1.0.0")
    assert (recipe.rules.travel, recipe.rules.travel_limit_seconds) == ("walk", 240)
    assert not recipe.publish.text
    assert not recipe.publish.exact_coordinates


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SHORT.replace("\n", "\r\n"), "utf-8-sig"),
        (SHORT, "utf-16"),
        (SHORT.replace("centre", "center"), "utf-8"),
        (SHORT.replace("language: no", "language: NO-no"), "utf-8"),
        (SHORT + "streets: OSM\nmodels:\n#  faces: yunet.onnx\nrules: default\n", "utf-8"),
    ],
)
def test_recipes_as_people_write_them(written, text, encoding):
    assert read_recipe(written(text, encoding)) == read_recipe(written(SHORT))


def test_rules_by_name_and_one_by_one(written):
    def rules(line):
        found = read_recipe(written(f"{SHORT}rules: {line}")).rules
        return found.travel_limit_seconds, found.weeks, found.value_confidence

    assert rules("paper") == (20, "paper", 0.75)
    assert rules("{value_confidence: 0.6}") == (240, "iso", 0.6)
    assert rules("{base: paper, weeks: iso}") == (20, "iso", 0.75)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "name, centre, radius_km"),
        (SHORT.replace("radius_km", "radius"), "radius_km: Field required"),
        (SHORT.replace("radius_km: 2", "radius_km: -2"), "radius_km"),
        (SHORT.replace("oslo", "San Gimignano"), "in place of ' '"),
        (SHORT.replace("language: no", "language: klingon"), "ISO 639-1"),
        (SHORT.replace("lat: 59.91, lon: 10.75", "lat: 10.75, lon: 59.91"), "swapped"),
        (SHORT.replace("posts.csv", "absent.csv"), "absent.csv"),
        (SHORT.replace("{lat: 59.91, lon: 10.75}", "59.91, 10.75"), "as in {lat:"),
        (SHORT.replace("59.91", "59,91"), "decimal points"),
        (SHORT.replace("{table: posts.csv}", "posts.csv"), "as in {photos:"),
        (SHORT.replace("posts.csv", "~Pictures/posts.csv"), "starts with ~/|Pictures"),
        (SHORT + "version: 1.10\n", "three numbers"),
        (SHORT + "rules: papers\n", "paper or default"),
        (SHORT + "rules: {value_confidence: 75}\n", "rules.value_confidence"),
        (SHORT + "rules: {value_confidense: 0.7}\n", "rules.value_confidense"),
        (SHORT + "streets:\n", "osm, none"),
        (SHORT + "streets: absent.osm\n", "no street extract"),
        (SHORT + "streets: posts.csv\n", "posts.csv"),
        (SHORT + "streets: none\nsplits: published\n", "no images"),
    ],
)
def test_a_bad_recipe_fails_before_any_model(written, tmp_path, text, message):
    with pytest.raises(HeriError, match=message):
        build(written(text and text + NO_MODEL), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_bad_output_fails_before_any_model(written, tmp_path):
    recipe = written(f"{SHORT}streets: none\n{NO_MODEL}")
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis/chapter.txt").write_text("mine")
    with pytest.raises(HeriError, match="already exists"):
        build(recipe, tmp_path / "thesis")
    with pytest.raises(HeriError, match="would replace"):
        build(recipe, tmp_path, overwrite=True)
    with pytest.raises(HeriError, match="not a folder"):
        build(recipe, tmp_path / "posts.csv/out")
    with pytest.raises(HeriError, match="not a release"):
        build(recipe, tmp_path / "thesis", overwrite=True)
    with pytest.raises(HeriError, match="absent-model"):
        build(recipe, tmp_path / "new")
    assert (tmp_path / "thesis/chapter.txt").read_text() == "mine"
