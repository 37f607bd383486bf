"""The files that users bring, fuzzed. HERI_ALL_FAULTS=1 runs the full count."""

import gzip
import json
import random
import shutil
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from heri_builders.forget.id_lists import read_id_list
from heri_builders.sources import Source, collect
from heri_datasets import HeriError
from heri_datasets.atlas.zones import read_zones
from heri_datasets.evaluation.files import read_predictions, read_splits
from heri_spec.io.destinations import LISTING, output_folder
from tests.core.test_untrusted_files import mutated
from tests.faults.children import needs_linux, rounds
from tests.faults.test_hostile_files import altered, assert_only_refusals
from tests.faults.test_reviews import with_a_fuzzed_member, with_odd_cells
from tests.sources.test_ordinary_photos import AREZZO

pytestmark = needs_linux

ORDINARY = Path(__file__).parents[1] / "ordinary"


def fuzzed(name, content, number):
    """Every other time, in a way that gets past the outer format."""
    rng = np.random.default_rng(number)
    if number % 2 and name.endswith("json"):
        return json.dumps(altered(json.loads(content), random.Random(number))).encode()
    if number % 2 and name.endswith((".xlsx", ".zip")):
        return with_a_fuzzed_member(content, rng)
    if number % 2 and name.endswith(".gz"):
        return gzip.compress(mutated(gzip.decompress(content), rng))
    return mutated(content, rng)


def assert_read_or_refused(files, read, count):
    """Each file in turn, while the others are whole."""
    wholes = {file: file.read_bytes() for file in files}

    def attempt(number):
        turn, file = number // len(files), files[number % len(files)]
        file.write_bytes(fuzzed(file.name, wholes[file], turn))
        try:
            read(file)
        finally:
            file.write_bytes(wholes[file])

    for file in files:
        read(file)
    assert_only_refusals(count, attempt)


def test_fuzzed_tables_of_posts(tmp_path):
    files = sorted(shutil.copytree(ORDINARY / "tables", tmp_path / "tables").iterdir())

    def read(file):
        collect(Source(table=file), AREZZO, tmp_path / "cache")

    assert_read_or_refused(files, read, rounds(32, 3000))


def test_fuzzed_photos_and_sidecars(tmp_path):
    files = []
    for file in sorted((ORDINARY / "photos").iterdir()):
        (folder := tmp_path / file.name.partition(".")[0]).mkdir(exist_ok=True)
        files.append(Path(shutil.copy(file, folder)))
    # This one is set aside even when it is whole.
    files.remove(tmp_path / "zero_date/zero_date.jpg")

    def read(file):
        collect(Source(photos=file.parent), AREZZO, tmp_path / "cache")

    assert_read_or_refused(files, read, rounds(30, 3000))


def test_fuzzed_zones(tmp_path):
    shapes = [shapely.box(11.8, 43.4, 11.9, 43.5), shapely.box(11.7, 43.3, 12.0, 43.6)]
    zones = gpd.GeoDataFrame({"name": ["Città", "Buffer"]}, geometry=shapes, crs=4326)
    zones.to_file(tmp_path / "zones.kml", driver="KML")
    for ending in ("geojson", "fgb", "shp", "shp.zip"):
        zones.to_file(tmp_path / f"zones.{ending}")

    def read(file):
        is_beside_a_shapefile = file.suffix in (".dbf", ".prj", ".shx", ".cpg")
        read_zones(file.with_suffix(".shp") if is_beside_a_shapefile else file)

    assert_read_or_refused(sorted(tmp_path.iterdir()), read, rounds(36, 4000))


def test_fuzzed_lists_of_ids(tmp_path):
    (tmp_path / "ids.txt").write_text("post-1\ncittà-2\n", "utf-8")
    (tmp_path / "wide.txt").write_text("post-1\ncittà-2\n", "utf-16")
    (tmp_path / "ids.csv").write_text("id,why\n17,asked\n18,asked\n")
    (tmp_path / "ids.json").write_text('[{"id": 17}, {"id": 18}]')
    assert_read_or_refused(sorted(tmp_path.iterdir()), read_id_list, rounds(32, 5000))


@pytest.mark.parametrize("ending", ["tsv", "parquet"])
def test_fuzzed_predictions(tmp_path, ending):
    table = pd.DataFrame({"id": ["a", "b"], "split": "test", "label:x": 0.25, "label:y": 0.75})
    path, rng = tmp_path / f"predictions.{ending}", random.Random(1)

    def attempt(number):
        if ending == "tsv":
            with_odd_cells(table, rng).to_csv(path, sep="\t", index=False)
        else:
            table.to_parquet(path)
        if number % 2:
            path.write_bytes(fuzzed(path.name, path.read_bytes(), number))
        read_predictions(path, {"label": ["x", "y"]}), read_splits(path)

    assert_only_refusals(rounds(30, 3000), attempt)


def test_no_fuzzed_listing_lets_a_users_file_be_replaced(tmp_path):
    with output_folder(tmp_path / "out").staged() as staged:
        (staged / "ours.txt").write_text("ours")
    (tmp_path / "out/theirs.txt").write_text("theirs")
    whole = (tmp_path / "out" / LISTING).read_bytes()
    for number in range(rounds(50, 5000)):
        (tmp_path / "out" / LISTING).write_bytes(fuzzed(LISTING, whole, number))
        with pytest.raises(HeriError):
            output_folder(tmp_path / "out", overwrite=True)
