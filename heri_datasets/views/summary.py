"""A dataset in a few lines, for `repr`, notebooks and `heri info`. It fetches nothing."""

from contextlib import suppress
from html import escape

from heri_datasets.dataset import Dataset
from heri_spec.errors import HeriError


def title(dataset: Dataset) -> str:
    marked = " (SYNTHETIC)" if dataset.synthetic else ""
    return f"{dataset.spec.name}/{dataset.name} {dataset.version}{marked}"


def counts(dataset: Dataset) -> dict[str, int]:
    """Those of the parts at hand and, for a part yet to be fetched, those that the spec expects."""
    store = dataset.store
    found = dict(store.config.expected) if store.config else {}
    for name in filter(store.at_hand, dataset.spec.parts):
        with suppress(HeriError):
            found |= dataset.part(name).record.counts
    return found | dataset.varied_counts()


def facts(dataset: Dataset) -> dict[str, str]:
    counted, store = counts(dataset), dataset.store

    def listed(suffix: str) -> str:
        names = [name for name in counted if name.endswith(suffix)]
        return ", ".join(f"{name.removesuffix(suffix)} {counted.pop(name):,}" for name in names)

    edges, groups = listed("_edges"), listed("_groups")
    lines = {
        "about": dataset.header.description,
        "rows": listed("").replace("_", " "),
        "edges": edges,
        "groups": groups,
        "features": _features(dataset),
        "classes": _classes(dataset),
        "at hand": ", ".join(filter(store.at_hand, dataset.spec.parts))
        or "nothing yet; parts load on first use",
        "licence": dataset.spec.licence.id,
    }
    return {name: text for name, text in lines.items() if text}


def _features(dataset: Dataset) -> str:
    widths = [f"{t.name} {len(t.feature_names)}" for t in dataset.spec.tables if t.feature_names]
    space = [f"space {dataset.feature_space.id}"] if dataset.feature_space else []
    return ", ".join(widths + space)


def _classes(dataset: Dataset) -> str:
    return ", ".join(f"{column} {len(names)}" for column, names in dataset.class_names.items())


def as_text(dataset: Dataset) -> str:
    lines = (f"  {name + ':':<10}{text}" for name, text in facts(dataset).items())
    return "\n".join([title(dataset), *lines])


def as_html(dataset: Dataset) -> str:
    rows = "".join(
        f'<tr><th>{name}</th><td style="text-align:left">{escape(text)}</td></tr>'
        for name, text in facts(dataset).items()
    )
    return f"<table><caption><b>{escape(title(dataset))}</b></caption>{rows}</table>"
