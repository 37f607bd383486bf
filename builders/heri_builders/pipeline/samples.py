"""The private record of the samples that `heri review` drew, and what answers make of them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from heri_builders.pipeline.accuracy import stratified_accuracy
from heri_builders.pipeline.answers import RIGHT, Answers, labels_given
from heri_builders.pipeline.private import PrivateFolder
from heri_builders.pipeline.private_files import read_if_present, read_record
from heri_spec.io.cache import short_key
from heri_spec.release import ReviewedAccuracy
from heri_spec.schema import Head
from heri_spec.schema.heads import LABELLED, NO_CLASS, PROBS
from heri_spec.table_data import TableData

_FOLDER = "samples"


@dataclass(frozen=True)
class Sample:
    """Some of a head's labels, and all that they were drawn from."""

    head: str
    labels: dict[str, str]  # The class of each post that the models labelled.
    drawn: frozenset[str]
    corrected: frozenset[str]  # The posts that a person had dealt with before.

    def among(self, now: Mapping[str, str]) -> "Sample":
        """For these posts alone, under their new IDs. What remains is still a random sample."""
        return Sample(
            self.head,
            {now[post]: label for post, label in self.labels.items() if post in now},
            frozenset(now[post] for post in self.drawn if post in now),
            frozenset(now[post] for post in self.corrected if post in now),
        )


@dataclass(frozen=True)
class Score:
    """What a sample's answers say of a head's labels."""

    accuracy: ReviewedAccuracy | None
    why_not: str = ""
    # By class: how many were right, and how many were reviewed.
    by_class: Mapping[str, tuple[int, int]] | None = None

    def __str__(self) -> str:
        return str(self.accuracy or f"no accuracy, since {self.why_not}")


def labels_in(table: TableData, head: Head) -> dict[str, str]:
    """The class of each labelled post in a head's table."""
    rows = np.flatnonzero(table.is_true(LABELLED))
    classes = np.array(head.class_names)[table[PROBS][rows].argmax(axis=1)]
    return dict(zip(table.ids[rows], classes.tolist(), strict=True))


def keep_sample(private: PrivateFolder, sample: Sample) -> None:
    """Record a sample, so that rows deleted from its workbook cannot pass unnoticed."""
    labels = sample.labels | dict.fromkeys(sorted(sample.corrected), "")
    table = pd.DataFrame({"id": list(labels), "label": list(labels.values()), "head": sample.head})
    table["drawn"] = table["id"].isin(sample.drawn)
    name = f"{_FOLDER}/{short_key(table.to_numpy().tolist())}.parquet.gz"
    with private.locked():
        private.write_record(name, table)


def kept_samples(private: PrivateFolder, present: Iterable[str]) -> Iterator[Sample]:
    """Every sample that was drawn for the recipe, for those of its posts that are present."""
    known, here = private.known_posts(), set(present)
    for file in private.files(f"{_FOLDER}/*.parquet.gz"):
        if (table := read_if_present(file, read_record)) is not None:
            by_models = table[table["label"] != ""]
            sample = Sample(
                table["head"].iat[0],
                dict(zip(by_models["id"], by_models["label"], strict=True)),
                frozenset(table["id"][table["drawn"]]),
                frozenset(table["id"][table["label"] == ""]),
            )
            yield sample.among(known.among(table["id"], here))


def scores(
    samples: Iterable[Sample],
    answers: Answers,
    labels: Mapping[str, Mapping[str, str]] | None = None,
) -> dict[str, Score]:
    """By head, the score of its largest usable sample. A sample with no answer gives none.

    `labels` are the models' present ones by head. By default, those that were sampled are scored.
    """
    ranked = []
    for sample in samples:
        given = {post: each.label for post, each in labels_given(answers, sample.head).items()}
        if answered := sample.drawn.intersection(given):
            present = None if labels is None else labels.get(sample.head, {})
            score = _score(sample, given, present)
            ranked.append(((score.accuracy is not None, len(answered)), sample.head, score))
    best = {head: score for _, head, score in sorted(ranked, key=lambda each: each[0])}
    return dict(sorted(best.items(), reverse=True))


def _score(sample: Sample, given: dict[str, str], present: Mapping[str, str] | None) -> Score:
    if present is not None:
        settled = sample.corrected.intersection(given)
        labels = {post: label for post, label in present.items() if post not in settled}
        if new := labels.items() - sample.labels.items():
            return Score(
                None,
                f"{len(new):,} of the labels are new or changed since the sample was drawn. "
                "Draw a new one with `heri review --sample`",
            )
        sample = replace(sample, labels=labels, drawn=sample.drawn.intersection(labels))
    if blank := sample.drawn.difference(given):
        # The posts that a person skips are the hard ones, so the rest would flatter the models.
        return Score(
            None,
            f"{len(blank):,} of the sample's {len(sample.drawn):,} posts have no answer, such as "
            f"{min(blank)!r}. Give each a class, {NO_CLASS} or {RIGHT}",
        )
    seen = Counter(sample.labels[post] for post in sample.drawn)
    if not seen or len(seen) < len(set(sample.labels.values())):
        return Score(None, "the sample has no post left in some class. Draw a new one")
    is_right = {post: given[post] == sample.labels[post] for post in sorted(sample.drawn)}
    right = Counter(sample.labels[post] for post in is_right if is_right[post])
    by_class = {name: (right[name], seen[name]) for name in seen}
    return Score(stratified_accuracy(sample.labels, is_right), by_class=by_class)
