"""Class balance, and the labels' confidence against their thresholds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, pairwise
from typing import NamedTuple

import numpy as np

from heri_datasets.city import HeriGraphs
from heri_datasets.dataset import Dataset
from heri_datasets.labels import Labels
from heri_datasets.report.charts import DARK, GREY, LIGHT, MIDDLE, Chart, Mark, Series
from heri_spec.errors import HeriError
from heri_spec.published.files import VALUES

CONFIDENCE_BINS = 40
SHOWN_CLASSES = 1000


class Head(NamedTuple):
    name: str
    title: str
    confidence_column: str

    def of(self, city: HeriGraphs) -> Labels:
        return getattr(city, f"{self.name}_labels")


HEADS = (
    Head("attribute", "Heritage attributes", "conf"),
    Head("value", "Heritage values", "conf_3"),
)


@dataclass(frozen=True)
class Balance:
    title: str
    classes: Sequence[str]
    totals: np.ndarray
    splits: Sequence[Series]


def city_balance(city: HeriGraphs, head: Head) -> Balance:
    labels = head.of(city)
    return _balance(city, head.title, labels.classes, labels.top_class)


def sample_balance(dataset: Dataset, column: str) -> Balance:
    classes = dataset.class_names[column]
    title = column if len(classes) <= SHOWN_CLASSES else f"{column}: the first {SHOWN_CLASSES:,}"
    return _balance(dataset, title, classes[:SHOWN_CLASSES], dataset.columns()[column])


def _balance(dataset: Dataset, title: str, classes: Sequence[str], numbers: np.ndarray) -> Balance:
    def counts(chosen: np.ndarray) -> np.ndarray:
        known = chosen[(chosen >= 0) & (chosen < len(classes))]
        return np.bincount(known, minlength=len(classes))

    totals, splits = counts(numbers), []
    # Without sound splits the totals still stand, and the findings say what is wrong.
    with suppress(HeriError, IndexError):
        colours = cycle((DARK, MIDDLE, LIGHT, "#6699cc"))
        splits = [Series(n, next(colours), counts(numbers[r])) for n, r in dataset.splits.items()]
    rest = np.maximum(totals - sum(series.counts for series in splits), 0)
    return Balance(title, classes, totals, splits + [Series("no split", GREY, rest)] * any(rest))


def confidence(city: HeriGraphs, head: Head) -> Chart:
    labels, threshold = head.of(city), getattr(city.rules, f"{head.name}_confidence")
    scored = labels.probs.any(axis=1)
    sure = labels.confidence >= threshold
    edges = np.arange(CONFIDENCE_BINS + 1) / CONFIDENCE_BINS
    groups = [
        ("labelled", DARK, labels.labelled),
        ("sure, but the models disagree", LIGHT, scored & sure & ~labels.labelled),
        ("under the threshold", GREY, scored & ~sure & ~labels.labelled),
    ]
    return Chart(
        head.title,
        f"{labels.labelled.sum():,} of {scored.sum():,} scored posts are labelled.",
        f"Confidence ({head.confidence_column})",
        [f"{low:g} to {high:g}" for low, high in pairwise(edges)],
        [
            Series(name, colour, np.histogram(labels.confidence[rows].clip(0, 1), edges)[0])
            for name, colour, rows in groups
        ],
        [Mark(at, f"{at:g}") for at in edges[:: CONFIDENCE_BINS // 5]],
        Mark(threshold, f"threshold {threshold:g}"),
    )


def value_agreement(city: HeriGraphs) -> Chart:
    labels, threshold = city.value_labels, city.rules.value_agreement
    levels = np.array(city.spec.table(VALUES).column("same_3").allowed)
    at_level = np.isclose(labels.agreement[:, None], levels) & city.has_text[:, None]
    enough = levels >= threshold
    labelled, others = at_level[labels.labelled].sum(axis=0), at_level[~labels.labelled].sum(axis=0)
    names = [f"{level:g}" for level in levels]
    return Chart(
        "Agreement on values",
        "How far the two models' top three classes overlap.",
        "Jaccard index (same_3)",
        names,
        [
            Series("labelled", DARK, labelled),
            Series("agreed, but not sure", LIGHT, others * enough),
            Series("under the threshold", GREY, others * ~enough),
        ],
        [Mark((number + 0.5) / len(names), name) for number, name in enumerate(names)],
        Mark(1 - enough.mean(), f"threshold {threshold:g}"),
    )
