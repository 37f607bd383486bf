import errno
import shutil
import tracemalloc

import pytest
import yaml

from heri_builders.demo import write_demo
from heri_datasets import HeriError, load_dataset
from heri_datasets.exports import Format, edges, export
from heri_spec import atomic
from heri_spec.hashing import sha256
from tests.exports.cities import contents, forbid, heri


@pytest.fixture
def remote(city, registry, www):
    """The folder of published files that the registered city `town` is served from."""
    folder = export(city, www.folder / "town", "numpy").path
    files = [
        {"source": "town", "path": path.name, "url": f"{www.url}/town/{path.name}"}
        | {"sha256": sha256(path)}
        for path in folder.glob("*.np?")
    ]
    config = {"name": "town", "version": "1.0.0", "files": files}
    (registry / "town.yaml").write_text(
        yaml.safe_dump({"dataset": "heri_graphs", "configs": [config]})
    )
    return folder


def test_a_part_that_the_publisher_lacks_is_left_out_and_said(remote, tmp_path):
    (remote / "Visual_Features.npy").unlink()
    result = heri("export", "heri_graphs/town", tmp_path / "out", "--format", "csv")
    assert (result.exit_code, result.stdout) == (0, f"{tmp_path / 'out'}\n")
    assert "Left out features: all but textual; Visual_Features.npy cannot be had" in result.stderr
    assert "Left out posts: the dataset has none" in result.stderr
    assert [path.name for path in tmp_path.glob("out/*Features.csv")] == ["Textual_Features.csv"]


@pytest.mark.parametrize("lacks_visual", [False, True])
def test_a_failed_download_stops_the_export(remote, www, lacks_visual, tmp_path):
    www.scripts["town/Textual_Features.npy"] = [forbid]
    if lacks_visual:
        (remote / "Visual_Features.npy").unlink()
    with pytest.raises(HeriError, match="Nothing was exported"):
        export("heri_graphs/town", tmp_path / "out", "hf")
    assert not (tmp_path / "out").exists()
    done = export("heri_graphs/town", tmp_path / "out", "hf", without=["features"])
    assert done.left_out["features"] == "as asked."


def test_a_damaged_copy_in_the_mirror_stops_the_export(remote, tmp_path, monkeypatch):
    monkeypatch.setenv("HERI_MIRROR", str(remote.parent))
    (remote / "A_SOC.npz").write_bytes(b"cut short")
    with pytest.raises(HeriError, match="'social' could not be fetched"):
        export("heri_graphs/town", tmp_path / "out", "numpy")


@pytest.mark.parametrize("format", Format)
def test_nothing_is_overwritten_unless_told_or_left_half_written(
    city, format, tmp_path, monkeypatch
):
    out, slim = tmp_path / "out", city.without("features")
    mine = out if format.is_one_file else out / "mine.txt"
    mine.parent.mkdir(exist_ok=True)
    mine.write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(HeriError, match="--overwrite"):
        export(slim, out, format)

    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(atomic.os, "fsync", full_disk)
        for target in (out, tmp_path / "new"):
            with pytest.raises(OSError, match="No space"):
                export(slim, target, format, overwrite=True)
    assert contents(tmp_path) == before
    export(slim, out, format, overwrite=True)
    assert contents(tmp_path) != before


@pytest.mark.parametrize(("format", "target"), [("csv", "a/demo"), ("archive", "a"), ("hf", "a")])
def test_an_export_cannot_replace_its_own_source(city, format, target, tmp_path):
    shutil.copytree(city.store.folder, tmp_path / "a/demo")
    with pytest.raises(HeriError, match="own files"):
        export(tmp_path / "a/demo", tmp_path / target, format, overwrite=True)


@pytest.mark.parametrize("format", ["csv", "numpy", "graphml", "geojson"])
def test_only_a_city_has_the_city_formats(reviews, format, tmp_path):
    with pytest.raises(HeriError, match=r"this is tabular\. Choose hf or archive"):
        export(reviews, tmp_path / "out", format)


@pytest.mark.parametrize(
    ("format", "options", "message"),
    [
        ("xlsx", {}, "Choose one of: hf"),
        ("csv", {"url": "https://example.org/"}, "for the format archive"),
        ("archive", {"url": "example.org/city.zip"}, "not the web address"),
        ("graphml", {"links": "friends"}, "Choose one of: temporal"),
        ("hf", {"name": "../up"}, "name: String should match"),
        ("hf", {"without": ["pictures"]}, "No part 'pictures'"),
    ],
)
def test_a_bad_option_is_named(city, format, options, message, tmp_path):
    with pytest.raises(HeriError, match=message):
        export(city, tmp_path / "out", format, **options)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("format", ["csv", "numpy", "graphml", "hf"])
def test_memory_does_not_grow_with_the_edges(city, format, tmp_path, monkeypatch):
    monkeypatch.setattr(edges, "EDGES_PER_BATCH", 2**12)
    export(city, tmp_path / "imports", format, without=["features"])
    write_demo(tmp_path / "large", posts=1500)
    large = load_dataset("heri_graphs", data_dir=tmp_path / "large")
    tracemalloc.start()
    try:
        export(large, tmp_path / "out", format, without=["features", "values", "attributes"])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    # Less than the ends and weights of all the edges would take.
    assert peak < 24 * large.graph["simple"].num_edges / 2
