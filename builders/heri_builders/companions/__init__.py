"""Readers of the companion datasets, one module for each layout.

A module has `inputs(spec, folder)`, the files or folders whose state decides the result, and
`read(spec, config, folder, files)`.
"""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from heri_spec.release import Header
from heri_spec.schema import Config, Spec


def reader_of(spec: Spec) -> ModuleType:
    return import_module(f"{__name__}.{spec.reader}")


def samples_header(spec: Spec, config: Config, name: str) -> Header:
    """As much of a header as is known before any file is read."""
    return Header(
        dataset=spec.name,
        spec_version=spec.version,
        name=name,
        version=config.version,
        description=config.description,
    )


def locate(spec: Spec, folder: Path) -> tuple[Path, list[Path]] | None:
    """Where in a folder the dataset's files lie, and those files."""
    for root in (folder, *(folder / name for name in spec.subfolders)):
        if root.is_dir() and (inputs := reader_of(spec).inputs(spec, root)):
            return root, sorted(inputs)
    return None
