"""Reviews that race, and fuzzed answers and records. HERI_ALL_FAULTS=1 runs the full count."""

import io
import json
import random
import zipfile
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from heri_builders.pipeline.private import PrivateFolder
from heri_builders.pipeline.stages import Stages
from heri_datasets import HeriError, build, forget, review, score_review
from tests.core.test_untrusted_files import mutated
from tests.faults.children import file_calls, needs_linux, rounds, run, start
from tests.faults.jobs import litter
from tests.faults.test_hostile_files import altered, assert_only_refusals
from tests.pipeline.cities import Project, contents, files_holding, load
from tests.pipeline.test_review import built, fill, rows_of

pytestmark = needs_linux

ODD_CELLS = [None, "", " ", "right", "none", "iv", "Other", "values", "attributes", "post-0001"]
ODD_CELLS += ["id", "class", "=A1", "#N/A", "x" * 5000, "\u202e", 0, 1.5, 10**17, True]


@pytest.fixture(scope="module")
def whole(tmp_path_factory, text_models):
    project = Project(tmp_path_factory.mktemp("reviewed"), text_models).write_posts(24)
    workbook = review(built(project).folder, project.recipe, sample=16).workbook
    fill(workbook, lambda row: "right" if row["number"] % 3 else "none")
    forget(project.folder / "1", "post-0000", project.folder / "2")
    return contents(project.folder)


@pytest.fixture
def city(whole, tmp_path):
    """A built city with an answered sample and a forgotten post."""
    for name, content in whole.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    release, recipe, private = tmp_path / "1", tmp_path / "city.yaml", tmp_path / "town.private"
    [workbook] = private.glob("review/*.xlsx")
    return SimpleNamespace(
        private=private,
        workbook=workbook,
        build=partial(build, recipe, tmp_path / "4"),
        review=partial(review, release, recipe),
        score=partial(score_review, release, recipe),
        forget=lambda post: forget(release, post, tmp_path / "3", recipe=recipe, overwrite=True),
    )


def test_of_reviews_at_once_one_writes_each_workbook(city):
    answered = city.workbook.read_bytes()
    waits = [start(partial(city.review, sample=16, seed=seed)) for seed in (1, 1, 1, 2)]
    reviews = [wait().result() for wait in waits]
    assert sorted(each.is_new for each in reviews) == [False, False, True, True]
    assert city.workbook.read_bytes() == answered and not litter(city.private)
    for each in reviews[2:]:
        fill(each.workbook, lambda row: "right")
        assert city.score(each.workbook).heads["values"].accuracy.accuracy == 1
        assert all(row["id"] in each.page.read_text("utf-8") for row in rows_of(each.workbook))


def test_a_post_that_is_forgotten_while_a_review_waits_is_not_shown(city, monkeypatch):
    def after_a_forget(folder):
        monkeypatch.undo()
        city.forget("post-0005")
        return folder.locked()

    monkeypatch.setattr(PrivateFolder, "locked", after_a_forget)
    made = city.review()
    assert "on walk 6." in made.page.read_text("utf-8")
    assert "on walk 5." not in made.page.read_text("utf-8")
    assert "post-0005" not in [row["id"] for row in rows_of(made.workbook)]


def test_a_post_that_is_forgotten_while_the_models_run_is_not_published(city, monkeypatch):
    def after_a_forget(stages, posts):
        monkeypatch.undo()
        city.forget("post-0005")
        return stages.textual(posts)

    monkeypatch.setattr(Stages, "textual", after_a_forget)
    with pytest.raises(HeriError, match="forgotten while"):
        city.build()
    assert "post-0005" not in set(PrivateFolder(city.private.parent, "town").posts()["id"])
    assert "post-0005" not in load(city.build().folder).ids


def test_a_post_is_also_forgotten_under_the_citys_earlier_name(city):
    page, recipe = city.review().page, city.private.with_name("city.yaml")
    recipe.write_text(recipe.read_text().replace("name: town", "name: borough"))
    renamed = city.build().folder
    assert recipe.with_name("borough.private").exists() and page.exists()
    forget(renamed, "post-0005", renamed.with_name("5"), recipe=recipe)
    assert not page.exists()
    assert "post-0005" not in set(PrivateFolder(city.private.parent, "town").posts()["id"])


def test_a_killed_exclusion_leaves_no_page_of_a_forgotten_post(city):
    folder, before = PrivateFolder(city.private.parent, "town"), city.private / "excluded.json"
    listed, exclude = before.read_bytes(), partial(folder.exclude, {"post-0005"}, set(), "2.0.0")
    page = city.review().page
    shown, endings = page.read_bytes(), set()
    for call in range(1, run(partial(file_calls, exclude)).result(), rounds(12, 1)):
        before.write_bytes(listed)
        page.parent.mkdir(exist_ok=True)
        page.write_bytes(shown)
        run(partial(file_calls, exclude, call))
        endings.add(is_forgotten := "post-0005" in folder.forgotten())
        assert not (is_forgotten and files_holding(page.parent, "on walk 5.")), call
    assert endings == {True, False}


def with_a_fuzzed_member(content, rng):
    """A zip's checksums would stop nearly every flipped byte before the parser saw it."""
    with zipfile.ZipFile(io.BytesIO(content)) as old:
        members = {name: old.read(name) for name in old.namelist()}
    parsed = [name for name in members if "theme" not in name and "docProps" not in name]
    name = parsed[rng.integers(len(parsed))]
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as new:
        for member, data in (members | {name: mutated(members[name], rng)}).items():
            new.writestr(member, data)
    return packed.getvalue()


def with_odd_cells(table, rng):
    cells = [list(table), *table.to_numpy().tolist()]
    for _ in range(rng.randint(1, 3)):
        rng.choice(cells)[rng.randrange(table.shape[1])] = rng.choice(ODD_CELLS)
    return pd.DataFrame(cells[1:], columns=cells[0])


def test_fuzzed_answers(city, tmp_path):
    book, table = city.workbook.read_bytes(), pd.DataFrame(rows_of(city.workbook))
    rng, bytes_rng = random.Random(1), np.random.default_rng(1)
    fuzzers = [
        ("xlsx", lambda path: path.write_bytes(mutated(book, bytes_rng))),
        ("xlsx", lambda path: path.write_bytes(with_a_fuzzed_member(book, bytes_rng))),
        ("xlsx", lambda path: with_odd_cells(table, rng).to_excel(path, index=False)),
        ("csv", lambda path: path.write_bytes(mutated(table.to_csv().encode(), bytes_rng))),
        ("csv", lambda path: with_odd_cells(table, rng).to_csv(path, index=False)),
        ("json", lambda path: path.write_text(json.dumps(altered(table.to_dict("records"), rng)))),
    ]

    def attempt(number):
        ending, write = fuzzers[number % len(fuzzers)]
        write(tmp_path / f"answers.{ending}")
        str(city.score(tmp_path / f"answers.{ending}"))

    assert_only_refusals(rounds(12, 2000), attempt)


@pytest.mark.parametrize("record", ["samples/*.gz", "*.gz", "*.json"])
def test_a_damaged_private_record_is_named_or_changes_nothing(city, record):
    files = {file: file.read_bytes() for file in sorted(city.private.glob(record))}

    def held():
        folder = PrivateFolder(city.private.parent, "town")
        known = folder.known_posts()
        return [table.to_csv() for table in (folder.posts(), known.marks, known.aliases)]

    rng, right = np.random.default_rng(1), (str(city.score(city.workbook)), *held())

    def attempt(number):
        file = list(files)[number % len(files)]
        flipped = bytearray(files[file])
        # The first time in gzip's unused date, so that some damage is harmless.
        flipped[rng.integers(len(flipped)) if number else 4] ^= 1 << rng.integers(8)
        file.write_bytes(flipped)
        try:
            scored = str(city.score(city.workbook)), *held()
        except HeriError as error:
            assert file.name in str(error) or file.suffix == ".json"
            raise
        finally:
            file.write_bytes(files[file])
        # People mend the JSON files by hand, so those have no checksum.
        assert scored == right or file.suffix == ".json"

    assert_only_refusals(rounds(10, 600), attempt)
