import numpy as np
import pytest
from typer.testing import CliRunner

from heri_builders.demo import write_demo
from heri_builders.forget import forget, read_id_list
from heri_builders.pipeline import build
from heri_datasets import HeriError
from heri_datasets.cli import app
from heri_validation import validate
from tests.pipeline.cities import contents, files_holding, load, make_post


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "release"
    write_demo(folder, 300)
    return folder


def split_ids(city):
    return {name: city.ids[rows].tolist() for name, rows in city.splits.items()}


@pytest.mark.parametrize("owners", [False, True])
def test_the_other_posts_keep_their_values_links_and_splits(demo, tmp_path, owners):
    old = load(demo)
    rows = [0, *(split[0] for split in old.splits.values())]
    gone = np.isin(old.owners, old.owners[rows]) if owners else np.isin(np.arange(300), rows)
    done = forget(demo, old.ids[rows], tmp_path / "new", owners=owners)
    assert done.removed == old.ids[gone].tolist()
    assert validate(done.folder, complete=True).ok

    new, kept = load(done.folder), np.flatnonzero(~gone)
    assert (new.version, new.feature_space, new.synthetic) == ("2.0.0", old.feature_space, True)
    for table in old.spec.stored_tables:
        expected = old.table(table.name).iloc[kept].reset_index(drop=True)
        if "owner" in expected:
            expected["owner"] = expected["owner"].factorize()[0]
        assert new.table(table.name).equals(expected)
    for name in old.graph:
        assert (new.graph[name].to_scipy() != old.graph[name].to_scipy()[kept][:, kept]).nnz == 0
    assert new.graph["social"].kernel.shape[0] == len(set(old.owners[kept]))
    assert split_ids(new) == {
        name: [post for post in ids if post not in done.removed]
        for name, ids in split_ids(old).items()
    }
    for row in np.flatnonzero(gone):
        assert not files_holding(done.folder, old.ids[row])
        assert not files_holding(done.folder, old.x[row].tobytes())


def test_owner_disjoint_splits_stay_so(demo, tmp_path):
    load(demo).with_splits("owner_disjoint").save(tmp_path / "old")
    new = load(forget(tmp_path / "old", "demo-0000007", tmp_path / "new").folder)
    assert new.header.split_scheme == "owner_disjoint"


def test_a_release_can_be_replaced_in_place_and_again(tmp_path):
    write_demo(tmp_path / "city", 30)
    for post in ("demo-0000001", "demo-0000002"):
        forget(tmp_path / "city", [post], tmp_path / "city", overwrite=True)
    city = load(tmp_path / "city")
    assert (len(city), city.version, len(city.header.provenance["forgotten"])) == (28, "3.0.0", 2)


@pytest.mark.parametrize(
    ("ids", "options", "message"),
    [
        (["demo-0000001", "demo-1"], {}, "lacks 1 of these IDs: 'demo-1'"),
        ([], {}, "at least one"),
        ([f"demo-{row:07d}" for row in range(300)], {}, "all 300"),
        (["demo-0000001"], {"version": "1.0.0"}, "above 1.0.0"),
        (["demo-0000001"], {"version": "2"}, "three numbers"),
        (["DSCN0010.jpg"], {}, "origins.csv"),
    ],
)
def test_a_bad_request_writes_nothing(demo, tmp_path, ids, options, message):
    with pytest.raises(HeriError, match=message):
        forget(demo, ids, tmp_path / "new", **options)
    assert not list(tmp_path.iterdir())


def test_an_altered_release_gets_no_new_hashes(tmp_path):
    write_demo(tmp_path / "old", 30)
    with (tmp_path / "old/features/x.npy").open("r+b") as file:
        file.seek(200)
        file.write(b"\1")
    with pytest.raises(HeriError, match="hashes"):
        forget(tmp_path / "old", ["demo-0000001"], tmp_path / "new")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ids.txt", "\ufeff007 \r\n\r\n51859675789123456789\r\n"),
        ("ids.csv", "Photo ID;asked\n007;by mail\n51859675789123456789;by phone\n"),
    ],
)
def test_id_lists_keep_every_digit(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_id_list(tmp_path / name) == ["007", "51859675789123456789"]


def test_an_id_list_may_be_excels_unicode_text(tmp_path):
    (tmp_path / "ids.txt").write_text("007\r\n008", "utf-16")
    assert read_id_list(tmp_path / "ids.txt") == ["007", "008"]


def test_an_unusable_id_list_says_what_to_do(tmp_path):
    with pytest.raises(HeriError, match="Check the path"):
        read_id_list(tmp_path / "ids.txt")


def test_a_folder_of_photos_is_never_overwritten(demo, tmp_path):
    (tmp_path / "mine.jpg").touch()
    with pytest.raises(HeriError, match="not a release"):
        forget(demo, ["demo-0000001"], tmp_path, overwrite=True)
    assert (tmp_path / "mine.jpg").exists()


def test_the_command_takes_a_name_and_says_what_no_recipe_means(tmp_path):
    (tmp_path / "ids.txt").write_text("demo-0000002\n")
    arguments = ["forget", "heri_graphs/demo", "demo-0000001", "--out", str(tmp_path / "new")]
    done = CliRunner().invoke(app, [*arguments, "--ids-file", str(tmp_path / "ids.txt")])
    assert "nothing keeps them out of a later build" in done.stdout
    assert load(tmp_path / "new").ids[:2].tolist() == ["demo-0000000", "demo-0000003"]


def test_later_builds_leave_out_the_posts_and_the_owners_future_posts(table_city, tmp_path):
    recipe = table_city.recipe
    first = build(recipe, tmp_path / "1").folder
    second = forget(first, ["post-0000"], tmp_path / "2", owners=True, recipe=recipe).folder
    third = forget(second, ["post-0001"], tmp_path / "3", recipe=recipe).folder
    rebuilt = build(recipe, tmp_path / "4")
    for part in ("ids", "posts", "values", "textual", "social"):
        assert contents(rebuilt.folder / part) == contents(third / part)

    table_city.write_posts(50).write_recipe(name="renamed")
    later = build(recipe, tmp_path / "5")
    expected = [make_post(n)["id"] for n in range(50) if n % 7 and n != 1]
    assert load(later.folder).ids.tolist() == expected
    assert later.manifest.provenance["set_aside"] == {"forgotten": 9}
    for folder in (third, later.folder):
        assert not files_holding(folder, "post-0000") + files_holding(folder, "secret-owner")


def test_renaming_both_the_recipe_and_its_city_brings_no_post_back(table_city, tmp_path):
    forget(build(table_city.recipe).folder, ["post-0002"], tmp_path / "2", recipe=table_city.recipe)
    table_city.recipe = table_city.recipe.rename(table_city.folder / "village.yaml")
    table_city.write_recipe(name="village")
    with pytest.raises(HeriError, match=r"rename that folder to village\.private"):
        build(table_city.recipe)
    table_city.private.rename(table_city.folder / "village.private")
    assert "post-0002" not in load(build(table_city.recipe).folder).ids


def test_the_private_folder_beside_a_release_is_found(table_city, tmp_path):
    done = forget(build(table_city.recipe).folder, ["post-0002"], tmp_path / "2")
    assert done.private_folder == table_city.private
    assert "post-0002" not in load(build(table_city.recipe, tmp_path / "3").folder).ids


def test_exclusions_are_never_lost_silently(table_city, demo, tmp_path):
    recipe, release = table_city.recipe, build(table_city.recipe).folder
    with pytest.raises(HeriError, match="builds town, not demo"):
        forget(demo, ["demo-0000001"], tmp_path / "2", recipe=recipe)
    with pytest.raises(HeriError, match="would replace"):
        forget(release, ["post-0002"], table_city.private, recipe=recipe, overwrite=True)
    (table_city.private / "owners.json").unlink()
    with pytest.raises(HeriError, match="owner map"):
        forget(release, ["post-0002"], tmp_path / "2", recipe=recipe, owners=True)
    (table_city.private / "excluded.json").write_text('{"posts": ["post-')
    with pytest.raises(HeriError, match="could come back"):
        build(recipe, tmp_path / "3")


def test_a_built_city_is_replaced_in_place_only_with_its_recipe(tmp_path):
    write_demo(tmp_path / "demo", 20)
    city = load(tmp_path / "demo")
    city.header = city.header.changed(provenance={"builder": "recipe"})
    city.save(tmp_path / "built")
    with pytest.raises(HeriError, match="give its --recipe"):
        forget(tmp_path / "built", ["demo-0000001"], tmp_path / "built", overwrite=True)
