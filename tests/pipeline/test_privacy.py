"""What a release must not give away, and what must not come back into it."""

import hashlib
import json
import shutil
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from heri_builders.demo import write_demo
from heri_builders.forget import forget
from heri_builders.pipeline import build, exact_places
from heri_datasets import HeriError
from tests.pipeline.cities import (
    CENTRE,
    Project,
    files_holding,
    load,
    make_post,
    write_streets,
    write_table,
)
from tests.vision.models import save_geotagged, scene

# Written by 0.1.0, which built posts.csv and forgot its rows 2 and 3 and the owner of 4 and 5.
FROZEN = Path(__file__).parent / "private_0_1_0"


def without_id(post):
    return {name: value for name, value in post.items() if name != "id"}


@pytest.fixture
def rows(table_city):
    """The eight rows of a table without IDs."""
    rows = [without_id(make_post(number)) for number in range(8)]
    write_table(table_city.folder / "posts.csv", rows)
    return rows


def rebuilt(project, rows=None, recipe=None):
    if rows:
        write_table(project.folder / "posts.csv", rows)
    return load(build(recipe or project.recipe, project.folder / "new", overwrite=True).folder)


def days(city):
    return city.posts["taken"].dt.day.tolist()


def test_the_ids_of_rows_cannot_be_worked_out_without_the_private_folder(table_city, rows):
    first = rebuilt(table_city).ids.tolist()
    for row in rows:
        content = [row["owner"], str(row["taken"]), row["lat"], row["lon"], "", row["description"]]
        guess = hashlib.sha256(json.dumps([*content, [], None]).encode()).hexdigest()[:16]
        assert not files_holding(table_city.folder / "new", guess)
    secret = (table_city.private / "secret.key").read_text()
    assert not files_holding(table_city.folder / "new", secret)
    assert rebuilt(table_city, rows[::-1]).ids.tolist() == first
    assert rebuilt(table_city.write_recipe(name="renamed")).ids.tolist() == first
    for folder in table_city.folder.glob("*.private"):
        shutil.rmtree(folder)
    assert set(rebuilt(table_city).ids).isdisjoint(first)


def test_the_order_of_one_days_rows_follows_their_keyed_ids(table_city, rows):
    ids = rebuilt(table_city, [row | {"taken": "2021-03-01"} for row in rows]).ids.tolist()
    assert ids == sorted(ids)


@pytest.mark.parametrize("streets", ["none", "streets.osm"])
def test_spatial_links_tell_no_more_than_the_published_coordinates(table_city, streets):
    write_streets(table_city.folder / "streets.osm", CENTRE["lat"] - 0.005, CENTRE["lon"] - 0.005)

    def weights(posts, **publish):
        city = rebuilt(table_city.write_recipe(streets=streets, publish=publish), posts)
        return city.graph["spatial"].to_scipy().toarray()

    exact = table_city.posts
    rounded = [post | {axis: round(post[axis], 3) for axis in ("lat", "lon")} for post in exact]
    assert np.array_equal(weights(rounded), weights(exact))
    kept = exact_places(table_city.recipe).to_dict("records")
    assert kept == [{name: post[name] for name in ("id", "lat", "lon")} for post in exact]
    assert not np.array_equal(weights(rounded), weights(exact, exact_coordinates=True))


def test_exact_places_need_a_build_and_leave_with_their_post(table_city):
    with pytest.raises(HeriError, match="Build the recipe once"):
        exact_places(table_city.recipe)
    forget(build(table_city.recipe).folder, "post-0002", table_city.folder / "2")
    assert len(exact_places(table_city.recipe)) == 39


EDITS = {
    "caption": lambda row, _: row | {"description": "A new caption for a sacred ritual."},
    "added title": lambda row, _: row | {"title": "Old town"},
    "added ids": lambda row, number: row | {"id": f"mine-{number}"},
    "no owners": lambda row, _: {name: row[name] for name in row if name != "owner"},
    "owner respelt": lambda row, _: row | {"owner": row["owner"].upper()},
    "moved": lambda row, _: row | {"lat": row["lat"] + 0.001},
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_forgotten_row_stays_out_when_the_table_is_edited(table_city, rows, edit):
    first = load(build(table_city.recipe).folder)
    forget(first.store.folder, first.ids[1], table_city.folder / "2")
    edited = [EDITS[edit](row, number) for number, row in enumerate(rows)]
    for table in (edited[::-1], [row | {"tags": "walk"} for row in edited], rows):
        assert days(rebuilt(table_city, table)) == [1, 5, 7, 9, 11, 13, 15]


def numbered(rows, first=0, column="index"):
    return [{column: number} | row for number, row in enumerate(rows, first)]


@pytest.mark.parametrize("column", ["index", "id"])
def test_numbering_the_rows_anew_brings_no_post_back(table_city, rows, column):
    first = rebuilt(table_city, numbered(rows, 0, column))
    forget(first.store.folder, "1", table_city.folder / "2")
    retitled = [row | {"title": "Old town"} for row in rows]
    for table in (rows[::-1], rows[1:], [rows[0], *rows[2:]], retitled[::-1]):
        with pytest.raises(HeriError, match=r"numbered anew.*delete the table's"):
            rebuilt(table_city, numbered(table, 0, column))
    for table in (numbered(rows, 100, column), rows[::-1]):
        assert days(rebuilt(table_city, table)) == [1, 5, 7, 9, 11, 13, 15]


def test_numbered_rows_may_be_edited_moved_and_added_to(table_city, rows):
    table = numbered([*rows, without_id(make_post(8))])
    rebuilt(table_city, table[:8])
    table[2] |= {name: table[3][name] for name in ("taken", "lat", "lon")}
    table[4] |= {"description": "A new caption."}
    assert sorted(rebuilt(table_city, table[::-1]).ids) == list("012345678")


def time_and_place(row):
    return {name: row[name] for name in ("taken", "lat", "lon")}


@pytest.mark.parametrize("edit", ["swap", "as a deleted row", "a new row in its place"])
def test_a_numbered_row_may_get_the_time_and_place_of_another(table_city, rows, edit):
    table = numbered(rows)
    forget(rebuilt(table_city, table).store.folder, "1", table_city.folder / "2")
    if edit == "swap":
        table[2] |= time_and_place(rows[3])
        table[3] |= time_and_place(rows[2])
    elif edit == "as a deleted row":
        table[2] |= time_and_place(table.pop(7))
    else:
        table.append(table[2] | {"index": 8, "description": "A new caption."})
        table[2] |= {"lat": CENTRE["lat"]}
    assert set(rebuilt(table_city, table).ids) == {str(row["index"]) for row in table} - {"1"}


@pytest.mark.parametrize("place", [".", "../elsewhere"])
def test_a_copy_of_the_recipe_under_another_name_has_its_exclusions(table_city, rows, place):
    first = load(build(table_city.recipe).folder)
    forget(first.store.folder, first.ids[1], table_city.folder / "2")
    forget(first.store.folder, first.ids[0], table_city.folder / "3", owners=True)
    copy = Project(table_city.folder / place, table_city.models)
    copy.recipe = copy.folder / "copy.yaml"
    copy.write_recipe(name="copy", source={"table": str(table_city.folder / "posts.csv")})
    edited = [row | {"title": "Old town"} for row in [*rows, without_id(make_post(14))]]
    write_table(table_city.folder / "posts.csv", edited)
    assert days(rebuilt(copy)) == [5, 7, 9, 11, 13]
    shutil.rmtree(table_city.private)
    assert days(rebuilt(copy)) == [5, 7, 9, 11, 13]


def test_another_city_with_the_same_row_numbers_has_no_exclusions(table_city, rows):
    forget(rebuilt(table_city, numbered(rows)).store.folder, "1", table_city.folder / "2")
    table_city.recipe = table_city.folder / "other.yaml"
    others = numbered(without_id(make_post(number)) for number in range(20, 28))
    assert len(rebuilt(table_city.write_recipe(name="other"), others)) == 8


@pytest.mark.parametrize(
    ("numbers", "left"),
    [([20, 21, 22, 23, 7], [15, 10, 12, 14, 16]), ([5, 3, 2, 1, 0], [1, 5, 7, 11])],
)
def test_another_table_loses_the_forgotten_post_and_not_its_number(table_city, rows, numbers, left):
    forget(rebuilt(table_city, numbered(rows)).store.folder, "1", table_city.folder / "2")
    table_city.recipe = table_city.folder / "other.yaml"
    others = numbered(without_id(make_post(number)) for number in numbers)
    assert days(rebuilt(table_city.write_recipe(name="other"), others)) == left


def test_a_copy_that_reads_the_times_otherwise_has_the_exclusions(table_city, rows):
    forget(rebuilt(table_city, numbered(rows)).store.folder, ["0", "1"], table_city.folder / "2")
    table_city.recipe = table_city.folder / "copy.yaml"
    table_city.write_recipe(name="copy", source={"table": "posts.csv", "utc": True})
    assert days(rebuilt(table_city)) == [5, 7, 9, 11, 13, 15]


def test_an_id_from_before_an_edit_still_names_its_post(table_city, rows):
    first = load(build(table_city.recipe).folder)
    rebuilt(table_city, edited := [row | {"title": "Old town"} for row in rows])
    forget(first.store.folder, first.ids[1], table_city.folder / "2")
    assert 3 not in days(rebuilt(table_city, edited))


def test_posts_of_one_owner_day_and_place_are_told_apart(table_city, rows):
    table_city.write_recipe(publish={"text": True})
    twins = [rows[1] | {"description": f"Here is a {name}."} for name in ("tower", "well", "gate")]
    first = rebuilt(table_city, twins)
    tower = first.ids[first.posts["text"] == "Here is a tower."]
    forget(first.store.folder, tower, table_city.folder / "2")

    def texts(table):
        return sorted(rebuilt(table_city, [*table, rows[0]]).posts["text"].dropna())

    assert len(texts([row | {"title": "Old town"} for row in twins])) == 2
    assert texts(twins) == ["Here is a gate.", "Here is a well."]
    # Two captions change at once, and either could be the tower's.
    unclear = [row | {"description": f"Here is a {n}."} for row, n in zip(twins, "ab")]  # noqa: B905
    assert texts([*unclear, twins[2]]) == ["Here is a gate."]


def test_a_new_post_does_not_inherit_a_deleted_posts_exclusion(table_city, rows):
    first = load(build(table_city.recipe).folder)
    forget(first.store.folder, first.ids[1], table_city.folder / "2")
    strangers = rows[1] | {"owner": "another", "description": "Here is a gate."}
    city = rebuilt(table_city, [rows[0], strangers, *rows[2:]])
    assert len(city) == 8
    assert city.header.provenance["exclusions"] == 1


def test_a_forgotten_photo_stays_out_when_its_file_is_edited(photo_city):
    def save(number, seed):
        taken, path = datetime(2021, 3, number), photo_city.folder / f"own/{seed}.jpg"
        return save_geotagged(scene(seed), path, taken, CENTRE["lat"], CENTRE["lon"])

    files = [save(number, number) for number in (1, 2, 3)]
    first = rebuilt(photo_city.write_recipe(source={"photos": "own"}))
    forget(first.store.folder, first.ids[1], photo_city.folder / "2")
    files[1].unlink()
    save(2, seed=9)
    assert days(rebuilt(photo_city)) == [1, 3]


@pytest.mark.parametrize("owners", [False, True])
def test_a_second_forget_from_the_same_version_keeps_the_firsts(table_city, tmp_path, owners):
    first, recipe = build(table_city.recipe).folder, table_city.recipe
    before = forget(first, "post-0001", tmp_path / "a/2", recipe=recipe, owners=owners)
    again = forget(first, "post-0002", tmp_path / "b/2", recipe=recipe)
    assert sorted(again.removed) == sorted([*before.removed, "post-0002"])
    assert set(load(again.folder).ids).isdisjoint(again.removed)
    assert again.version == "3.0.0"
    assert f"{len(before.removed)} of them forgotten before" in str(again)


def test_without_a_recipe_the_versions_beside_it_tell_what_was_forgotten(tmp_path):
    write_demo(tmp_path / "1", 30)
    write_demo(tmp_path / "other", 40)
    forget(tmp_path / "other", "demo-0000009", tmp_path / "other 2")
    forget(tmp_path / "1", "demo-0000001", tmp_path / "2")
    again = forget(tmp_path / "1", "demo-0000002", tmp_path / "2", overwrite=True)
    assert (again.removed, again.version) == (["demo-0000001", "demo-0000002"], "3.0.0")


@pytest.mark.parametrize("linked", ["build", "forget", "build, and no recipe to forget"])
def test_a_link_to_the_recipe_is_the_same_recipe(table_city, rows, tmp_path, linked):
    link = tmp_path / "elsewhere/latest.yaml"
    link.parent.mkdir()
    link.symlink_to(table_city.recipe)
    shutil.copy(table_city.folder / "posts.csv", link.parent)
    first = load(build(table_city.recipe if linked == "forget" else link).folder)
    named = {"build": table_city.recipe, "forget": link}.get(linked)
    forget(first.store.folder, first.ids[1], tmp_path / "2", recipe=named)
    for recipe in (table_city.recipe, link):
        assert 3 not in days(rebuilt(table_city, recipe=recipe))


def test_a_copy_of_the_recipe_cannot_exclude_keyed_ids(table_city, rows, tmp_path):
    first = load(build(table_city.recipe).folder)
    copy = shutil.copy(table_city.recipe, tmp_path)
    with pytest.raises(HeriError, match="not made with the secret"):
        forget(first.store.folder, first.ids[1], tmp_path / "2", recipe=copy)


@pytest.mark.parametrize(
    "change", ["none", "captions", "added column", "city's name", "link", "copy"]
)
def test_the_exclusions_of_0_1_0_hold(tmp_path, text_models, change):
    project = Project(tmp_path / "town", text_models)
    shutil.copytree(FROZEN, project.private)
    table = Path(shutil.move(project.private / "posts.csv", project.folder))
    if change == "captions":
        table.write_text(table.read_text().replace("Here is", "There is"))
    elif change == "added column":
        table.write_text(table.read_text().replace("\n", ",title\n"))
    elif change == "city's name":
        project.write_recipe(name="renamed")
    elif change == "copy":
        project.recipe = project.folder / "copy.yaml"
        project.write_recipe(name="copy")
    elif change == "link":
        project.recipe.symlink_to(project.recipe.rename(tmp_path / "real.yaml"))
    assert days(rebuilt(project)) == [1, 6, 7]

    header, *lines = table.read_text().replace(" is a", " stands a").splitlines()
    future = lines[3].replace("03-04", "03-20")
    table.write_text("\n".join([header, future, *reversed(lines)]))
    assert days(rebuilt(project)) == [1, 6, 7]
