"""What the models of a city share: two heads of soft labels, and their scores."""

from typing import Any

import numpy as np

from heri_datasets.baselines.model import Model, Scores
from heri_datasets.evaluation import Predictions, score_posts
from heri_datasets.evaluation.posts import labelled_rows, labels_by_head, labels_of
from heri_spec import HeriError

Targets = dict[str, tuple[np.ndarray, np.ndarray]]  # head -> (rows, their soft labels)


class PostsModel(Model):
    @classmethod
    def learn_facts(cls, ds: Any, options: Any) -> dict[str, Any]:
        train = targets(ds, "train")
        if not train:
            raise HeriError(
                "No post of the train split is labelled. Choose another split scheme or lower "
                "label thresholds, or build a larger city."
            )
        ids = np.asarray(ds.ids)
        return {
            "classes": {head: list(labels_of(ds, head).classes) for head in train},
            "trained_ids": {head: ids[rows].tolist() for head, (rows, _) in train.items()},
        }

    def predictions(self, ds: Any, heads: dict[str, np.ndarray]) -> Predictions:
        heads = {head: array.astype(np.float32) for head, array in heads.items()}
        return Predictions(list(ds.ids), heads, self.facts["classes"], self.trained_ids(ds))

    def score(self, ds: Any, predictions: Predictions) -> Scores:
        scores = {}
        for split in ("val", "test"):
            if heads := {head: predictions[head] for head in targets(ds, split)}:
                scores[split] = score_posts(ds, **heads, split=split)
        return scores


def targets(ds: Any, split: str) -> Targets:
    """The split's labels, for each head that has some there and in train."""
    found = {}
    for head, labels in labels_by_head(ds).items():
        rows = labelled_rows(ds, head, split)
        if len(rows) and len(labelled_rows(ds, head, "train")):
            found[head] = rows, labels.probs[rows]
    return found


def cross_entropy(labels: np.ndarray, predicted: np.ndarray) -> float:
    floor = np.finfo(np.float32).tiny
    return float(-(labels * np.log(np.maximum(predicted, floor))).sum(axis=1).mean())
