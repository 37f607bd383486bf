"""A folder for the Hugging Face Hub, which several cities share."""

import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import gettempdir

from filelock import FileLock

from heri_datasets.exports.card import render_card
from heri_datasets.exports.croissant import render_croissant
from heri_datasets.exports.hub_index import CARD, CROISSANT, INDEX, HubEntry, HubIndex, read_index
from heri_datasets.exports.job import Job, refuse_own_folder
from heri_datasets.exports.parquet import write_configs
from heri_spec.atomic import refuse_to_replace, staged_file, staged_folder
from heri_spec.cache import short_key
from heri_spec.errors import HeriError
from heri_spec.hashing import sha256

RENDERERS = {CARD: render_card, CROISSANT: render_croissant}


def write(job: Job) -> None:
    out, name = job.out.resolve(), job.header.name
    refuse_own_folder(job.dataset, out / name)
    # Exports to one folder take turns. The lock lies elsewhere, or it would be uploaded.
    lock = FileLock(Path(gettempdir(), f"heri-{short_key(Path.home(), out)}.lock"))
    with lock, ExitStack() as staging:
        others = _other_entries(job, out)
        dataset = job.fetch()
        # A folder that is there, such as a clone of a Hub repository, keeps its other files.
        root = out if out.is_dir() else staging.enter_context(staged_folder(out))
        # Nothing takes its place until all is written. Then the data goes first.
        staged = {
            file: staging.enter_context(staged_file(root / file, overwrite=True))
            for file in (INDEX, *RENDERERS)
        }
        folder = staging.enter_context(staged_folder(root / name, job.overwrite))
        for path in dataset.licence_files:
            shutil.copyfile(path, folder / path.name)
        entry = HubEntry(
            header=job.header,
            configs=tuple(write_configs(dataset, folder)),
            left_out=tuple(job.left_out),
            licence_files=tuple(f"{name}/{path.name}" for path in dataset.licence_files),
        )
        _refuse_taken_names(entry, others, out)
        entries = sorted([*others, entry], key=lambda each: each.header.name)
        for file, render in RENDERERS.items():
            staged[file].write_bytes(render(dataset.spec, entries).encode())
        rendered = {file: sha256(staged[file]) for file in RENDERERS}
        index = HubIndex(entries=tuple(entries), rendered=rendered)
        staged[INDEX].write_bytes(f"{index.model_dump_json(exclude_none=True)}\n".encode())


def _other_entries(job: Job, out: Path) -> list[HubEntry]:
    """The exports that stay in the folder, once it is clear that nothing else will be lost."""
    index, name = read_index(out), job.header.name
    # Deleting a city's folder is the way to take it out.
    entries = [entry for entry in index.entries if (out / entry.header.name).is_dir()]
    if strangers := {entry.header.dataset for entry in entries} - {job.header.dataset}:
        raise HeriError(
            f"{out} holds {min(strangers)}, and a card states one dataset's terms. "
            f"Export {job.header.dataset} to a folder of its own."
        )
    if not (out / INDEX).exists() and any(out.glob("[!.]*")) and not job.overwrite:
        raise HeriError(
            f"{out} already exists and holds no export. Choose another folder, or write into "
            "it with --overwrite (overwrite=True in Python)."
        )
    refuse_to_replace(out / name, job.overwrite)
    for path in (out / file for file in RENDERERS):
        if path.exists() and sha256(path) != index.rendered.get(path.name) and not job.overwrite:
            raise HeriError(
                f"{path} has been edited since the last export. Move it aside, or replace it "
                "with --overwrite (overwrite=True in Python)."
            )
    return [entry for entry in entries if entry.header.name != name]


def _refuse_taken_names(entry: HubEntry, others: list[HubEntry], out: Path) -> None:
    taken = {config.name.casefold() for other in others for config in other.configs}
    for config in entry.configs:
        if config.name.casefold() in taken:
            raise HeriError(f"{out} already has a configuration {config.name}. Use another --name.")
