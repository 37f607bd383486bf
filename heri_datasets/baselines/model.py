"""What a model must provide in order to be trained, scored, saved and loaded like the rest."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from heri_datasets.baselines.history import History
from heri_datasets.evaluation import Predictions
from heri_datasets.loading import open_target
from heri_spec import HeriError
from heri_spec.documents import parse

Scores = dict[str, dict[str, Any]]  # split -> metric -> value


class ModelOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    seed: int = Field(0, ge=0, lt=2**32, description="seed of every random choice")

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Self:
        if unknown := given.keys() - cls.model_fields:
            raise HeriError(
                f"There is no option {min(unknown)!r}. "
                f"This model takes: {', '.join(cls.model_fields)}."
            )
        return parse(cls, given, "The choice of model options")


class Model(ABC):
    """A model is its options, its `facts` (plain JSON) and its weights (arrays).

    Training calls `learn_facts`, the constructor and `fit`. Loading calls the constructor,
    `load_weights` and `load_files`, so the constructor needs no dataset.
    """

    Options: ClassVar[type[ModelOptions]] = ModelOptions

    def __init__(self, options: Any, facts: dict[str, Any]) -> None:
        self.options = options
        self.facts = facts
        self.feature_space: str | None = None
        self.trained_on: dict[str, Any] = {}

    @classmethod
    def default_options(cls, ds: Any) -> dict[str, Any]:
        """Options that the dataset brings along. The user's own take precedence."""
        return {}

    @classmethod
    @abstractmethod
    def learn_facts(cls, ds: Any, options: Any) -> dict[str, Any]:
        """Sizes, class names and fitted preprocessing, from the training rows alone."""

    @abstractmethod
    def fit(self, ds: Any) -> list[History]:
        """Learn from the train split, using val only to stop and to choose."""

    @abstractmethod
    def infer(self, rows: Any) -> Predictions:
        """Predict for a dataset, or for whatever `open_rows` returns."""

    @abstractmethod
    def score(self, ds: Any, predictions: Predictions) -> Scores:
        """The metrics of each held-out split."""

    @abstractmethod
    def weights(self) -> dict[str, np.ndarray]: ...

    @abstractmethod
    def load_weights(self, weights: dict[str, np.ndarray]) -> None: ...

    def predict(self, rows: Any) -> Predictions:
        """Predict for a dataset, or for the name or path of one."""
        if isinstance(rows, str | Path):
            rows = self.open_rows(str(rows))
        space = feature_space_of(rows)
        if hasattr(rows, "feature_space") and space != self.feature_space:
            own = self.trained_on.get("dataset")
            if own and own != rows.spec.name:
                raise HeriError(
                    f"This model was trained on {own}, and cannot predict for {rows.spec.name}."
                )
            raise HeriError(
                f"This model was trained in the feature space {self.feature_space!r}, but the "
                f"dataset is in {space!r}: its columns do not mean the same. Train a model on this "
                "dataset, or build it with the same models and rules."
            )
        return self.infer(rows)

    def was_trained_on(self, ds: Any) -> bool:
        """Only then do its IDs mean the same: another city may use a file name for another post."""
        return self.trained_on.get("name") == getattr(ds, "name", None)

    def trained_ids(self, ds: Any) -> set[str]:
        """Those of `facts["trained_ids"]`, which lists them by head, that stand for its rows."""
        by_head = self.facts.get("trained_ids", {}) if self.was_trained_on(ds) else {}
        return set().union(*by_head.values())

    def open_rows(self, target: str) -> Any:
        """New rows to predict for. Models that take a bare table or image extend this."""
        return open_target(target)

    def reports(self, ds: Any, predictions: Predictions) -> dict[str, str]:
        """Further text files for the run's folder, by file name."""
        return {}

    def save_files(self, folder: Path) -> None:  # noqa: B027
        """Save what is neither JSON nor an array, such as a tokenizer. Never a pickle."""

    def load_files(self, folder: Path) -> None:  # noqa: B027
        """Read back what `save_files` wrote."""

    @classmethod
    def seeded(cls, seed: int) -> AbstractContextManager[Any]:
        """Seeds global random generators, for models that draw from them."""
        return nullcontext()


def feature_space_of(ds: Any) -> str | None:
    space = getattr(ds, "feature_space", None)
    return space.id if space else None
