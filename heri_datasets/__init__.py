"""Heri-Graphs and its companion datasets, typed, aligned and checked."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from heri_datasets.city import HeriGraphs
    from heri_datasets.dataset import Dataset
    from heri_datasets.loading import load_dataset
    from heri_datasets.samples import Samples
    from heri_spec import HeriError
    from heri_spec.graph import Links, Multigraph

__all__ = ["Dataset", "HeriError", "HeriGraphs", "Links", "Multigraph", "Samples", "load_dataset"]

# Imported on first use, which keeps `heri --help` instant.
_HOMES = {
    "Dataset": "heri_datasets.dataset",
    "HeriError": "heri_spec",
    "HeriGraphs": "heri_datasets.city",
    "Links": "heri_spec.graph",
    "Multigraph": "heri_spec.graph",
    "Samples": "heri_datasets.samples",
    "load_dataset": "heri_datasets.loading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
