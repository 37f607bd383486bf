import json
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from heri_datasets import HeriError
from heri_validation import Finding, Report
from heri_validation.outputs import as_github, as_junit, as_markdown
from heri_validation.verdict import Verdict, read_accepted
from tests.review.cities import HOSTILE, heri, truncate


@pytest.fixture
def with_warning(copy_of):
    folder = copy_of("release")
    (folder / "notes.txt").touch()
    return folder


def hostile_verdict():
    found = Finding("wrong-type", "error", HOSTILE, HOSTILE, 1, [HOSTILE], HOSTILE)
    accepted = Finding("row-order", "warning", None, None, 1, [], "Sorted.")
    return Verdict(Report([found, accepted]), accepted={"row-order": HOSTILE})


def test_strict_fails_on_a_warning_until_it_is_accepted(with_warning, tmp_path):
    assert heri("validate", with_warning).exit_code == 0
    strict = heri("validate", with_warning, "--strict", "--format", "json")
    assert strict.exit_code == 1 and json.loads(strict.stdout)["ok"] is False
    accept = tmp_path / "accepted.yaml"
    accept.write_text("unlisted-file: Our notes travel with it\nnan-weight: Known\n")
    options = ["--strict", "--accept", accept, "--format"]
    for form in ("text", "junit", "github", "markdown", "json"):
        result = heri("validate", with_warning, *options, form)
        assert result.exit_code == 0
        assert "notes.txt" in result.stdout and "Our notes travel with it" in result.stdout
        assert form == "json" or "accepted but not found: nan-weight" in result.stdout
    printed = json.loads(result.stdout)
    assert printed.keys() == {"ok", "findings"} and printed["ok"]
    assert printed["findings"][-1]["severity"] == "warning"
    assert list(printed["findings"][0]) == list(Finding.__annotations__)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("row_order: Sorted", "Did you mean 'row-order'"),
        ("row-order:", "no reason"),
        ("row-order: ' '", "no reason"),
        ("- row-order", "valid dictionary"),
        ("row-order: a\nrow-order: b", "repeats"),
    ],
)
def test_a_bad_list_of_accepted_findings_is_refused(tmp_path, content, cause):
    (tmp_path / "accepted.yaml").write_text(content)
    with pytest.raises(HeriError, match=cause):
        read_accepted(tmp_path / "accepted.yaml")


def test_a_list_may_be_empty_or_saved_on_windows(tmp_path):
    path = tmp_path / "accepted.yaml"
    path.write_text("# Nothing yet\n")
    assert read_accepted(path) == {}
    path.write_bytes("row-order: Così\r\n".encode("utf-8-sig"))
    assert read_accepted(path) == {"row-order": "Così"}


def test_one_run_writes_all_three_and_replaces_nothing_unasked(with_warning, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    truncate(with_warning / "social/data.npy")
    junit, summary = tmp_path / "out/junit.xml", tmp_path / "out/summary.md"
    arguments = ["validate", with_warning, "--junit", junit, "--markdown", summary]
    result = heri(*arguments, "--format", "github")
    assert result.exit_code == 1
    assert "::error file=città mia/social/data.npy,title=hash-mismatch in " in result.stdout
    assert "::warning file=città mia/notes.txt," in result.stdout
    suite = ElementTree.parse(junit).find("testsuite")
    failures = [failure.get("type") for failure in suite.iter("failure")]
    assert sorted(failures) == ["damaged-file", "hash-mismatch"]
    assert (suite.get("failures"), suite.get("tests")) == ("2", str(len(suite)))
    assert summary.read_text("utf-8").startswith("## Failed")

    junit.unlink()
    summary.write_text("mine")
    with pytest.raises(HeriError, match="--overwrite"):
        heri(*arguments)
    assert list(summary.parent.iterdir()) == [summary] and summary.read_text() == "mine"
    heri(*arguments, "--overwrite")
    assert junit.exists() and summary.read_text("utf-8") != "mine"


def test_text_stays_text_in_xml():
    root = ElementTree.fromstring(as_junit(hostile_verdict(), HOSTILE))
    tags = {"testsuites", "testsuite", "testcase", "failure", "skipped", "system-out"}
    assert {element.tag for element in root.iter()} == tags
    assert "<script>document.title='taken'</script>" in root.find(".//failure").get("message")


def test_text_stays_text_in_annotations(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    error, notice, _ = as_github(hostile_verdict(), str(tmp_path)).splitlines()
    _, head, message = error.split("::", 2)
    properties = dict(each.split("=", 1) for each in head.removeprefix("error ").split(","))
    assert list(properties) == ["file", "title"] and unquote(properties["file"]) == HOSTILE
    assert "::error::forged %0A |" in unquote(message) and notice.startswith("::notice title=")


def test_text_stays_text_in_markdown():
    markdown = as_markdown(hostile_verdict(), HOSTILE)
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    assert sum(token.type == "td_open" for token in tokens) == 2 * 6
    shown = [child.content for child in inline if "| `*b*` [a](b)" in child.content]
    assert len(shown) == 5
    assert not any(link in text for text in shown for link in ("@someone", "#1", "www."))


def test_a_summary_of_very_many_findings_fits_a_comment():
    findings = [Finding("wrong-type", "error", "f", str(n), 1, [], "x" * 999) for n in range(500)]
    markdown = as_markdown(Verdict(Report(findings)), "city")
    shown = markdown.count("| error |")
    assert len(markdown) < 65_536 and f"And {500 - shown} more" in markdown
