import json
import subprocess
import sys
import tomllib
from pathlib import Path

import heri_datasets
from heri_datasets import load_dataset
from tests.published import edit_csv, heri, run_python


def test_list_and_info_need_no_download():
    assert "heri_graphs/venice_xl" in heri("list").stdout
    info = json.loads(heri("info", "heri_graphs/amsterdam", "--format", "json").stdout)
    assert info["counts"]["posts"] == 3727 and "Pereira Roders" in info["citation"]


def test_info_counts_a_folder(layouts):
    assert "posts 120" in heri("info", layouts / "csv").stdout


def test_demo_builds_validates_and_summarises(tmp_path):
    result = heri("demo", "--posts", 50, "--out", tmp_path / "demo")
    assert result.returncode == 0 and "SYNTHETIC" in result.stdout and "0 errors" in result.stdout
    assert len(load_dataset("heri_graphs", data_dir=tmp_path / "demo")) == 50
    again = heri("demo", "--out", tmp_path / "demo")
    assert again.returncode == 2 and "--overwrite" in again.stderr


def test_validate_exits_with_0_1_or_2(copy_of, tmp_path):
    folder = copy_of("csv")
    assert heri("validate", folder).returncode == 0
    assert heri("validate", folder, "--complete").returncode == 1
    edit_csv(folder / "Attribute_Labels.csv", lambda table: table.assign(conf=2))
    result = heri("validate", folder, "--format", "json")
    report = json.loads(result.stdout)
    assert result.returncode == 1 and report["ok"] is False
    assert set(report["findings"][0]) == {
        "code",
        "severity",
        "file",
        "column",
        "count",
        "rows",
        "message",
    }
    for nothing in (tmp_path / "nowhere", "heri_graphs/amsterdam"):
        result = heri("validate", nothing)
        assert result.returncode == 2 and result.stderr.startswith("error: ") and not result.stdout


def test_a_closed_pipe_is_not_a_failed_validation(small_city):
    command = [sys.executable, "-m", "heri_datasets", "validate", small_city.store.folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 2


def test_help_imports_no_data_library():
    run_python("""
import sys, heri_datasets.cli
heavy = {"numpy", "pydantic", "pyarrow"} & set(sys.modules)
assert not heavy, heavy
""")


def test_a_small_city_is_validated_without_the_slow_imports(small_city):
    run_python(f"""
import sys, heri_validation
assert heri_validation.validate({str(small_city.store.folder)!r}).ok
slow = {{"numba", "torch"}} & set(sys.modules)
assert not slow, slow
""")


def test_the_version_is_the_projects():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert heri_datasets.__version__ == project["version"]
    result = heri("--version")
    assert (result.returncode, result.stdout) == (0, f"heri-datasets {project['version']}\n")


def test_info_does_not_wait_for_pandera(small_city):
    run_python(f"""
import sys
from heri_datasets.cli import app
app(["info", {str(small_city.store.folder)!r}], standalone_mode=False)
assert "pandera" not in sys.modules
""")


def test_a_file_that_a_users_model_leaves_open_is_flushed(tmp_path):
    run_python(f"""
from heri_datasets.cli import app
class UsersModel:
    log = open({str(tmp_path / "log.txt")!r}, "w")
UsersModel.log.write("epoch 1")
app(["train", "--help"], standalone_mode=False)
""")
    assert (tmp_path / "log.txt").read_text() == "epoch 1"
