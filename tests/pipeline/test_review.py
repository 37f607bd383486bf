"""From the page and the workbook, through a person's answers, to the next release."""

import shutil
from collections import Counter

import numpy as np
import openpyxl
import pytest
from PIL import Image
from selenium.webdriver.support.select import Select
from typer.testing import CliRunner

from heri_datasets import HeriError, build, compare, export, forget, review, score_review
from heri_datasets.cli import app
from tests.browser import console_errors
from tests.pipeline.cities import contents, load, make_post, write_table
from tests.review.cities import HOSTILE

# Whatever the tiny models say counts as a label.
RULES = {
    "value_confidence": 0,
    "value_agreement": 0,
    "value_relevance": 0,
    "attribute_confidence": 0,
}


def built(project, out="1", **changes):
    project.write_recipe(**{"rules": RULES} | changes)
    return build(project.recipe, project.folder / out, overwrite=True)


@pytest.fixture
def vague_city(table_city):
    """Captions that leave the models in doubt, each to its own degree."""
    things = ("bridge", "market", "garden", "tower", "song", "river", "cliff", "mask")
    posts = [make_post(n) | {"description": f"We saw the old {x}."} for n, x in enumerate(things)]
    return table_city.write_posts(0, posts)


def corrected_by(project, text, **changes):
    (project.folder / "fixes.csv").write_text(text, "utf-8")
    return built(project, "2", corrections="fixes.csv", **changes)


def titles(city, head="values"):
    """The display name of each labelled post's class."""
    labels = city.labels[head]
    pairs = zip(city.ids.tolist(), labels.top_class, strict=True)
    return {post: labels.head.class_titles[n] for post, n in pairs if n >= 0}


def rows_of(workbook):
    header, *rows = openpyxl.load_workbook(workbook)["Posts"].values
    return [dict(zip(header, row, strict=True)) for row in rows]


def fill(workbook, answer):
    book = openpyxl.load_workbook(workbook)
    for number, row in enumerate(rows_of(workbook), start=2):
        book["Posts"].cell(number, list(row).index("class") + 1).value = answer(row)
    book.save(workbook)


def test_a_filled_in_sample_corrects_labels_and_gives_the_cards_accuracy(table_city, tmp_path):
    first = load(built(table_city).folder)
    before, arguments = titles(first), [str(first.store.folder), "--recipe", str(table_city.recipe)]
    said = CliRunner().invoke(app, ["review", *arguments, "--sample", "14"]).stdout
    [workbook] = table_city.private.glob("review/*.xlsx")
    rows = rows_of(workbook)
    assert len(rows) == 14 and all(row["shown_label"] == before[row["id"]] for row in rows)
    assert {row["shown_label"] for row in rows} == set(before.values())

    # Every label of the commonest class is wrong, so the sample shows the city's exact accuracy.
    [(wrong, count)] = Counter(before.values()).most_common(1)
    struck, *moved = [row["id"] for row in rows if row["shown_label"] == wrong]
    answers = {struck: "none"} | dict.fromkeys(moved, "other")
    fill(workbook, lambda row: answers.get(row["id"], "Right"))
    truth = 1 - count / len(before)
    scored = CliRunner().invoke(app, ["review", *arguments, "--score", str(workbook)]).stdout
    assert f"{truth:.0%} right in a reviewed sample of 14" in scored
    assert f"{wrong}: 0 of {len(answers)} right" in scored

    result = built(table_city, "2", corrections=said.split("corrections: ")[1].strip())
    second = load(result.folder)
    expected = {post: "Other" if post in moved else name for post, name in before.items()}
    assert titles(second) == {post: name for post, name in expected.items() if post != struck}
    by_person = second.value_labels.corrected
    assert set(second.ids[by_person]) == set(answers)
    assert np.array_equal(
        second.value_labels.probs[~by_person], first.value_labels.probs[~by_person]
    )
    assert f"{len(moved)} set, 1 taken away, {14 - len(answers)} confirmed" in str(result)
    assert compare(first, second).find("corrections", "values").rows == sorted(answers)
    recorded = second.header.reviewed["values"]
    assert recorded.accuracy == pytest.approx(truth, abs=1e-4) and str(recorded) in scored
    assert str(score_review(result.folder, table_city.recipe, workbook)) == scored.strip()
    export(second, tmp_path / "hub", format="hf")
    assert str(recorded) in (tmp_path / "hub/README.md").read_text("utf-8")

    again = review(result.folder, table_city.recipe, sample=100)
    assert {row["id"] for row in rows_of(again.workbook)} == set(before) - set(answers)
    fill(again.workbook, lambda row: "right")
    both = built(table_city, "3", corrections=[str(workbook), str(again.workbook)])
    assert both.manifest.reviewed["values"].sample_size == len(before) - len(answers)


def test_an_accuracy_is_recorded_only_for_the_labels_that_were_sampled(table_city):
    release = built(table_city).folder
    workbook = review(release, table_city.recipe, sample=25, seed=3).workbook
    with pytest.raises(HeriError, match="no post of a sample"):
        score_review(release, table_city.recipe, workbook)
    rows = [{"id": row["id"], "class": row["shown_label"]} for row in rows_of(workbook)]

    def rebuilt(rows):
        write_table(table_city.folder / "fixes.csv", rows)
        return built(table_city, "2", corrections="fixes.csv")

    short = rebuilt(rows[1:])
    assert not short.manifest.reviewed and "1 of the sample's 25 posts have no answer" in str(short)
    assert rebuilt(rows).manifest.reviewed["values"].sample_size == 25

    commonest = Counter(row["class"] for row in rows).most_common(1)[0][0]
    gone = next(row["id"] for row in rows if row["class"] == commonest)
    less = forget(
        table_city.folder / "2", gone, table_city.folder / "less", recipe=table_city.recipe
    )
    assert not load(less.folder).header.reviewed and "accuracy is left out" in str(less)
    assert rebuilt(rows).manifest.reviewed["values"].sample_size == 24
    table_city.write_posts(44)
    grown = rebuilt(rows)
    assert not grown.manifest.reviewed and "3 of the labels are new or changed" in str(grown)


def test_a_confirmed_label_holds_when_the_rules_would_drop_it(vague_city):
    first = load(built(vague_city).folder)
    workbook = review(first.store.folder, vague_city.recipe).workbook
    confirmed, other = first.ids[np.argsort(first.value_labels.top_probability)[:2]]
    fill(workbook, lambda row: "right" if row["id"] == confirmed else None)
    strict = built(vague_city, "2", corrections=str(workbook), rules={"value_probability": 1})
    kept = titles(load(strict.folder))
    assert kept[confirmed] == titles(first)[confirmed] and other not in kept


def test_a_recipe_sets_a_threshold_on_the_classes_own_probability(vague_city):
    labels = load(built(vague_city).folder).value_labels
    least = float(np.median(labels.top_probability[labels.labelled])) + 1e-6
    strict = load(built(vague_city, rules=RULES | {"value_probability": least}).folder)
    assert np.array_equal(strict.value_labels.labelled, labels.top_probability >= least)
    assert 0 < strict.value_labels.labelled.sum() < labels.labelled.sum()


@pytest.mark.parametrize(
    ("text", "values", "attributes"),
    [
        ("id,class\n{0},Criteria iv\n{0},gastronomy\n{1},NONE\n", None, None),
        ("Photo ID;Label\n{0}; iv \n{0};Gastronomy\n{1};none\n", None, None),
        ("id,value,attribute\n{0},(iv) Typology,Gastronomy\n{1},none,Interiors\n", None, 3),
        ("id,head,class\n{0},,typology\n{0},,Gastronomy\n{1},values,Other\n{1},,none\n", 10, None),
    ],
)
def test_any_table_of_ids_and_classes_corrects(photo_city, text, values, attributes):
    city = load(corrected_by(photo_city, text.format("post-0001", "post-0002")).folder)
    assert city.value_labels.top_class[1:3].tolist() == [3, values or -1]
    assert city.attribute_labels.top_class[1:3].tolist() == [2, attributes or -1]
    assert all(np.flatnonzero(each.corrected).tolist() == [1, 2] for each in city.labels.values())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,class\npost-0001,iv\npost-1,iv", r"data row 2: no post has the ID 'post-1'"),
        ("id,class\npost-0001,iv\npost-0002,Castles", r"data row 2 .*'Castles' is no class.*\(x\)"),
        ("id,value\npost-0001,Gastronomy", r"data row 1 .* no class of values"),
        ("id,head,class\npost-0001,colours,none", r"data row 1 .* is no head"),
        ("id,class\npost-0001,iv\npost-0001,vi", r"data row 2 gives .* data row 1 gives"),
        ("id,class\npost-0001,iv\n,vi", "data row 2 has a class and no ID"),
        ("id,class\npost-0001,right", "data row 1 .* Write the class"),
        ("id,class\npost-0004,iv", "data row 1: the post 'post-0004' has no text"),
        ("id,class\npost-0001,Gastronomy", "data row 1: this city has no attributes"),
        ("id,notes\npost-0001,iv", "has no column 'class'"),
    ],
)
def test_a_correction_that_cannot_hold_names_its_row(table_city, text, message):
    with pytest.raises(HeriError, match=message):
        corrected_by(table_city, text)
    assert not (table_city.folder / "2").exists()


def test_a_correction_follows_its_edited_row_and_leaves_with_it(table_city):
    rows = [{k: v for k, v in make_post(n).items() if k != "id"} for n in range(1, 4)]
    write_table(table_city.folder / "posts.csv", rows)
    ids = load(built(table_city).folder).ids
    write_table(table_city.folder / "posts.csv", [row | {"title": "Old town"} for row in rows[1:]])
    city = load(corrected_by(table_city, f"id,class\n{ids[0]},i\n{ids[1]},Other\n").folder)
    assert ids[1] not in city.ids and titles(city)[city.ids[0]] == "Other"
    assert city.value_labels.corrected.tolist() == [True, False]


def test_a_later_table_overrules_an_earlier_one(table_city):
    for name, lines in {"a": "post-0001,i\npost-0002,i", "b": "post-0001,none"}.items():
        (table_city.folder / f"{name}.csv").write_text(f"id,class\n{lines}\n")
    city = load(built(table_city, corrections=["a.csv", "b.csv"]).folder)
    assert city.value_labels.top_class[1:3].tolist() == [-1, 0]


def test_a_review_stays_private_keeps_answers_and_shows_no_forgotten_post(photo_city):
    release = built(photo_city).folder
    outside = {k: v for k, v in contents(photo_city.folder).items() if "private" not in k}
    first = review(release, photo_city.recipe)
    assert {k: v for k, v in contents(photo_city.folder).items() if "private" not in k} == outside
    fill(first.workbook, lambda row: "none")
    again = review(release, photo_city.recipe)
    assert "left as it was" in str(again) and rows_of(again.workbook)[0]["class"] == "none"

    forget(release, "post-0003", photo_city.folder / "less")
    assert not [*photo_city.private.rglob("*.html"), *photo_city.private.rglob("*.jpg")]
    later = review(release, photo_city.recipe)
    assert later.posts == 19 and "post-0003" not in later.page.read_text("utf-8")


def test_classes_choose_the_posts_and_bad_requests_are_refused(table_city, small_city, tmp_path):
    city, recipe = load(built(table_city).folder), table_city.recipe
    release, name = city.store.folder, titles(city)["post-0001"]
    chosen = rows_of(review(release, recipe, classes=[name]).workbook)
    assert [row["id"] for row in chosen] == [p for p, t in titles(city).items() if t == name]
    for arguments, options, message in [
        ((release, recipe), {"classes": ["Castles"]}, "is no class"),
        ((release, recipe), {"classes": ["none"]}, "No post has such a label"),
        ((release, recipe), {"classes": [name], "sample": 20}, "must hold every class"),
        ((release, recipe), {"sample": 1}, "Ask for at least"),
        ((small_city.store.folder, recipe), {}, "Name the recipe that built it"),
        ((release, shutil.copy(recipe, tmp_path)), {}, "Build the recipe once"),
        ((tmp_path, recipe), {}, "is not a release"),
    ]:
        with pytest.raises(HeriError, match=message):
            review(*arguments, **options)


def test_the_page_in_a_browser(photo_city, browser):
    caption = f"=1+1 {HOSTILE.split(' ]]>')[0]} Here is a sacred ritual."
    photo_city.write_posts(64, [make_post(64) | {"description": caption}])
    sideways = Image.Exif()
    sideways[0x0112] = 6
    Image.new("RGB", (90, 60), "teal").save(photo_city.photo("post-0001"), exif=sideways)
    city = load(corrected_by(photo_city, "id,class\npost-0002,Other\n").folder)
    photo_city.photo("post-0003").unlink()
    done = review(city.store.folder, photo_city.recipe)
    browser.get(done.page.as_uri())

    def cards():
        return browser.find_elements("tag name", "article")

    def shown_ids():
        script = "return [...document.querySelectorAll('h2 small')].map(s => s.textContent)"
        return browser.execute_script(script)

    photo = cards()[1].find_element("tag name", "img")
    size = "[i] = arguments; return i.decode().then(() => [i.naturalWidth, i.naturalHeight])"
    assert browser.execute_script(size, photo) == [60, 90]
    probs, head = city.attribute_labels.probs[1], city.attribute_labels.head
    second = np.argsort(-probs)[1]
    assert f"{head.class_titles[second]}\n{probs[second]:.0%}" in cards()[1].text
    assert photo_city.posts[1]["description"] in cards()[1].text
    assert "Other by a person" in cards()[2].text and "No photo" in cards()[3].text
    assert len(cards()) == 60
    attributes = browser.find_elements("css selector", "[data-head=attributes] .label")
    disagree = [each.text == "No label as the two models disagree" for each in attributes]
    assert disagree == (city.attribute_labels.agreement[:60] == 0).tolist()
    browser.find_element("id", "more").click()
    assert shown_ids() == city.ids.tolist()

    for name in city.heads:
        labels, choice = titles(city, name), Select(browser.find_element("name", name))
        [(title, count)] = Counter(labels.values()).most_common(1) or [("No label", len(city))]
        choice.select_by_visible_text(f"{title} ({count})")
        expected = [post for post in city.ids if labels.get(post, "No label") == title]
        assert shown_ids() == expected[:60]
        choice.select_by_visible_text("Any")

    browser.find_element("name", "search").send_keys("POST-0064\n")
    [card] = cards()
    written = card.find_element("class name", "caption").text
    assert written == rows_of(done.workbook)[-1]["caption"] and written.startswith("=1+1")
    assert browser.title == "town 1.0.0: review" and not console_errors(browser)
