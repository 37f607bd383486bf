"""The work that faults are thrown at. Each job writes only below the folder that it is given."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass

from heri_builders.net.fetch import Fetcher
from heri_builders.pipeline import build
from heri_datasets import export, load_dataset, review
from heri_spec.io.atomic import SCRATCH_MARK
from heri_spec.specs import find_config, load_spec
from tests.pipeline.cities import contents
from tests.pipeline.test_review import built, fill


@dataclass
class Job:
    work: Callable
    # Puts there what the work will replace or must leave alone.
    prepare: Callable = lambda place: None
    # The folder whose files are the result.
    output: str = "."

    def reset(self, place):
        shutil.rmtree(place, ignore_errors=True)
        place.mkdir()
        self.prepare(place)

    def visible(self, place):
        files = contents(place / self.output)
        return {name: files[name] for name in files if not _is_internal(name)}


def _is_internal(name):
    return SCRATCH_MARK in name or name.startswith("locks/")


def litter(place):
    return list(place.rglob(f"{SCRATCH_MARK}*"))


def stored(folder):
    return [name for name, content in contents(folder).items() if content]


def download(request):
    request.getfixturevalue("server")
    files = find_config(load_spec(), "town").files
    return Job(lambda place: [Fetcher(place).get(file) for file in files])


def conversion(request):
    folder = request.getfixturevalue("tiny") / "numpy"
    return Job(
        lambda place: load_dataset("heri_graphs", data_dir=folder, cache_dir=place).available()
    )


def building(request, city="table_city"):
    """From a cold cache, over an earlier release."""
    recipe = request.getfixturevalue(city).recipe
    earlier = request.getfixturevalue("tiny") / "release"
    return Job(
        lambda place: build(recipe, place / "out", overwrite=True, cache_dir=place / "cache"),
        lambda place: shutil.copytree(earlier, place / "out"),
        output="out",
    )


def reviewing(request, city):
    """A sample, beside an earlier one that has been answered."""
    project = request.getfixturevalue(city)
    release = built(project).folder
    fill(review(release, project.recipe, sample=20).workbook, lambda row: "right")
    return Job(
        lambda place: review(release, place / project.recipe.name, sample=20, seed=1),
        lambda place: _copy_without_pages(project, place),
    )


def correcting(request):
    """A build that takes in a sample's answers, over the release that it was drawn from."""
    project = request.getfixturevalue("table_city")
    workbook = review(built(project).folder, project.recipe, sample=20).workbook
    fill(workbook, lambda row: "right" if row["number"] % 2 else "none")
    built(project, "2", corrections=str(workbook.relative_to(project.folder)))
    return Job(
        lambda place: build(place / project.recipe.name, place / "1", overwrite=True),
        lambda place: _copy_without_pages(project, place),
    )


def _copy_without_pages(project, place):
    left_out = shutil.ignore_patterns("pages")
    shutil.copytree(project.folder, place, ignore=left_out, dirs_exist_ok=True)


def exporting(request, format, onto):
    """`onto` is "nothing", "an empty folder" or "an earlier export"."""
    release = request.getfixturevalue("tiny") / "release"
    earlier = request.getfixturevalue("small_city")
    name = f"out.{format}" if format in ("graphml", "geojson") else "out"

    def prepare(place):
        if onto == "an empty folder":
            (place / name).mkdir()
        elif onto == "an earlier export":
            export(earlier, place / name, format)

    return Job(lambda place: export(release, place / name, format, overwrite=True), prepare)


JOBS = {
    "download": download,
    "conversion": conversion,
    "build": building,
    "build with photos": lambda request: building(request, "photo_city"),
    "review": lambda request: reviewing(request, "table_city"),
    "review with photos": lambda request: reviewing(request, "photo_city"),
    "build with answers": correcting,
    "export hf": lambda request: exporting(request, "hf", "an earlier export"),
    "export hf anew": lambda request: exporting(request, "hf", "an empty folder"),
    "export archive": lambda request: exporting(request, "archive", "an empty folder"),
    "export csv": lambda request: exporting(request, "csv", "an earlier export"),
    "export numpy": lambda request: exporting(request, "numpy", "nothing"),
    "export graphml": lambda request: exporting(request, "graphml", "an earlier export"),
}
