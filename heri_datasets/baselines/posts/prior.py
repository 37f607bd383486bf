"""The score to beat: every post gets the mean training label."""

from typing import Any

import numpy as np

from heri_datasets.baselines.history import History
from heri_datasets.baselines.posts.task import PostsModel, Targets, cross_entropy, targets
from heri_datasets.evaluation import Predictions


class ClassPrior(PostsModel):
    priors: dict[str, np.ndarray]

    def fit(self, ds: Any) -> list[History]:
        train, val = targets(ds, "train"), targets(ds, "val")
        self.priors = {head: labels.mean(axis=0) for head, (_, labels) in train.items()}
        return [History("prior", [self._loss(train)], [self._loss(val)] if val else [])]

    def infer(self, rows: Any) -> Predictions:
        heads = {head: np.tile(prior, (len(rows), 1)) for head, prior in self.priors.items()}
        return self.predictions(rows, heads)

    def weights(self) -> dict[str, np.ndarray]:
        return self.priors

    def load_weights(self, weights: dict[str, np.ndarray]) -> None:
        self.priors = {head: weights[head] for head in self.facts["classes"]}

    def _loss(self, known: Targets) -> float:
        return sum(cross_entropy(labels, self.priors[head]) for head, (_, labels) in known.items())
