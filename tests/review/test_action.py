"""The Action's own script, run as GitHub's runner would run it, in a repository made here."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from heri_datasets import export
from heri_validation import validate
from tests.published import register
from tests.review.cities import revise, truncate

GITHUB = Path(__file__).resolve().parents[2] / ".github"
ACTION = GITHUB / "actions/validate-release"
DEFINITION = yaml.safe_load((ACTION / "action.yml").read_text())
AWKWARD = "releases/it's $(touch made) *"


def commit(repository):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Releases"]):
        subprocess.run([*git, *arguments], cwd=repository, check=True, capture_output=True)


@pytest.fixture
def repository(city, tmp_path):
    shutil.copytree(city.store.folder, tmp_path / "repository" / AWKWARD)
    commit(tmp_path / "repository")
    return tmp_path / "repository"


def run_action(repository, **given):
    """The exit status, the log, the job summary and the reports' folder."""
    step, runner = DEFINITION["runs"]["steps"][-1], repository.parent
    # In place of the step that installs the package.
    if not (runner / "heri").exists():
        (runner / "heri").symlink_to(sys.prefix)
    inputs = {name: each["default"] for name, each in DEFINITION["inputs"].items()} | given
    values = {f"${{{{ inputs.{name} }}}}": value for name, value in inputs.items()}
    environment = {name: values[expression] for name, expression in step["env"].items()}
    files = {"GITHUB_OUTPUT": runner / "output", "GITHUB_STEP_SUMMARY": runner / "summary"}
    for path in files.values():
        path.write_text("")
    places = {"RUNNER_TEMP": runner, "GITHUB_ACTION_PATH": ACTION, "GITHUB_WORKSPACE": repository}
    done = subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
        cwd=repository,
        env=os.environ | environment | {name: str(path) for name, path in (files | places).items()},
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in done.stderr, done.stderr
    output, summary = (path.read_text("utf-8") for path in files.values())
    return done.returncode, done.stdout, summary, Path(output.strip().removeprefix("reports="))


def test_a_good_release_passes_and_a_bad_one_fails(repository):
    status, log, summary, reports = run_action(repository, strict="true", complete="true")
    assert status == 0 and "::error" not in log and summary.startswith("## Passed")
    written = {path.name for path in (reports / "1").iterdir()}
    assert written == {"junit.xml", "report.html", "validation.md"}

    truncate(repository / AWKWARD / "values/Value_Labels.arrow")
    status, log, summary, reports = run_action(repository, base="HEAD")
    assert status == 1 and summary.startswith("## Failed")
    assert f"::error file={AWKWARD}/values/Value_Labels.arrow,title=hash-mismatch" in log
    assert "<failure" in (reports / "1/junit.xml").read_text()
    assert not (repository / "made").exists()


def test_only_changed_releases_are_checked_and_each_against_its_predecessor(repository, city):
    fewer = np.arange(3, len(city))
    revise(city, repository / "releases/low", fewer, version="1.1.0")
    revise(city, repository / "releases/right", fewer, version="2.0.0")
    revise(city, repository / "releases/unrelated", fewer, name="arezzo")
    commit(repository)
    status, log, summary, _ = run_action(repository, base="HEAD^1")
    assert status == 1 and summary.count("## Passed") == 3 and "touch made" not in summary
    assert summary.count("3 of 120 removed") == 2 and log.count("::error") == 1
    assert "::error file=releases/low/manifest.json,title=version::This needs a major" in log
    assert not subprocess.check_output(["git", "status", "--porcelain"], cwd=repository)


def test_mending_a_release_passes_and_an_unknown_base_does_not(repository):
    path = repository / AWKWARD / "social/data.npy"
    whole = path.read_bytes()
    truncate(path)
    commit(repository)
    path.write_bytes(whole)
    status, _, summary, _ = run_action(repository, base="HEAD")
    assert status == 0 and "had errors" in summary
    status, log, _, _ = run_action(repository, base="elsewhere")
    assert status == 1 and "fetch-depth" in log


def test_a_new_city_in_the_published_layout_is_checked_and_a_removal_is_told(repository, city):
    truncate(export(city, repository / "releases/town", "numpy").path / "A_SOC.npz")
    shutil.rmtree(repository / AWKWARD)
    status, _, summary, _ = run_action(repository, base="HEAD")
    assert status == 1 and "## Failed: releases/town" in summary and "## Removed" in summary


def test_an_accepted_error_does_not_switch_off_the_version_check(repository, city):
    everyone = np.arange(len(city))
    shutil.rmtree(repository / AWKWARD)
    revise(city, repository / "releases/a", splits={**city.splits, "train": everyone[:0]})
    codes = {found.code for found in validate(repository / "releases/a").errors}
    assert codes
    (repository / "accepted.yaml").write_text(yaml.safe_dump(dict.fromkeys(codes, "Known.")))
    commit(repository)
    shutil.rmtree(repository / "releases/a")
    revise(city, repository / "releases/a", everyone[3:])
    status, log, _, _ = run_action(repository, base="HEAD", accept="accepted.yaml")
    assert status == 1 and "This needs a major" in log


def test_no_expression_is_pasted_into_a_script():
    workflows = [yaml.safe_load(path.read_text()) for path in GITHUB.glob("workflows/*.yml")]
    jobs = [DEFINITION["runs"], *(job for each in workflows for job in each["jobs"].values())]
    scripts = [step["run"] for job in jobs for step in job["steps"] if "run" in step]
    assert scripts and not any("${{" in script for script in scripts)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint on PATH")
def test_actionlint_accepts_the_workflows_and_the_action(tmp_path):
    shutil.copytree(GITHUB, tmp_path / ".github")
    # actionlint reads an action's steps only as a workflow's.
    inputs = {name: {"type": "string"} for name in DEFINITION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": DEFINITION["runs"]["steps"]}
    wrapped = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    (tmp_path / ".github/workflows/action.yml").write_text(yaml.safe_dump(wrapped))
    (tmp_path / ".git").mkdir()
    done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_check_of_pins_tells_whole_files_from_altered_and_absent_ones(tmp_path, monkeypatch):
    source = tmp_path / "mirror/own"
    source.mkdir(parents=True)
    for name in ("Value_Labels.csv", "Attribute_Labels.csv"):
        (source / name).write_text(name)
    register(tmp_path / "registry", "town", source)
    (source / "Value_Labels.csv").write_text("altered")
    monkeypatch.setenv("HERI_MIRROR", str(source.parent))
    monkeypatch.setenv("HERI_REGISTRY", str(tmp_path / "registry"))
    done = subprocess.run(
        [sys.executable, GITHUB / "check_pins.py"], capture_output=True, text=True
    )
    assert done.returncode == 1 and "ok own/Attribute_Labels.csv" in done.stdout
    assert "::error title=own/Value_Labels.csv::" in done.stdout and "not the pinned" in done.stdout
    assert "::error title=Heri_Graphs/dataset/Venice/Value_Labels.csv::" in done.stdout
