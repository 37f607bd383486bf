"""Encoders of one column each. They are fitted on the training rows and kept as plain JSON."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel
from scipy import optimize, sparse, special, stats

from heri_datasets.baselines.standardiser import LARGEST_DEVIATION
from heri_spec import HeriError
from heri_spec.reading import parse_column

CategoryMethod = Literal["ohe", "binary", "label", "none"]
NumberMethod = Literal["yeo_johnson", "box_cox", "quantile_normal", "none"]
Filling = Literal["median", "mean", "value"]

MOST_QUANTILES = 1000
POWERS = (-2, 4)


class CategoryEncoder(BaseModel):
    """An empty cell is a category like any other. One that train lacks counts as none of them."""

    column: str
    method: CategoryMethod
    categories: list[str]

    @classmethod
    def fit(cls, cells: pd.Series, method: CategoryMethod) -> Self:
        categories = [] if method == "none" else sorted(set(_names(cells)))
        return cls(column=cells.name, method=method, categories=categories)

    @property
    def width(self) -> int:
        return 1 if self.method in ("label", "none") or self._is_flag else len(self.categories)

    @property
    def _is_flag(self) -> bool:
        return self.method == "binary" and len(self.categories) == 2

    def encode(self, cells: pd.Series) -> sparse.csr_array:
        if self.method == "none":
            table = pa.table({self.column: cells})
            numbers = parse_column(table, self.column, "float", "categorical_encode_type=none")
            return sparse.csr_array(numbers.fill_null(0).to_numpy()[:, None])
        codes = pd.Index(self.categories).get_indexer(_names(cells))
        if self.method == "label":
            return sparse.csr_array(codes[:, None])
        if self._is_flag:
            return sparse.csr_array(np.where(codes < 0, 0.5, codes)[:, None])
        known = np.flatnonzero(codes >= 0)
        ones = np.ones(len(known)), (known, codes[known])
        return sparse.csr_array(ones, shape=(len(codes), self.width))


class NumberEncoder(BaseModel):
    column: str
    method: NumberMethod
    filler: float
    power: float = 1
    mean: float = 0
    spread: float = 1
    quantiles: list[float] = []
    normal_scores: list[float] = []

    @classmethod
    def fit(cls, cells: pd.Series, method: NumberMethod, filling: Filling, value: float) -> Self:
        if filling != "value" and cells.notna().any():
            value = cells.agg(filling)
        encoder = cls(column=cells.name, method=method, filler=value)
        numbers = encoder._filled(cells)
        if method == "quantile_normal":
            encoder._fit_quantiles(numbers)
        elif method != "none":
            encoder._fit_power(numbers)
        return encoder

    def encode(self, cells: pd.Series) -> np.ndarray:
        numbers = self._filled(cells)
        if self.method == "none":
            return numbers
        if self.method == "quantile_normal":
            return np.interp(numbers, self.quantiles, self.normal_scores)
        deviations = (self._powered(numbers) - self.mean) / self.spread
        return deviations.clip(-LARGEST_DEVIATION, LARGEST_DEVIATION)

    def _filled(self, cells: pd.Series) -> np.ndarray:
        numbers = cells.fillna(self.filler).to_numpy(np.float64)
        if not np.isfinite(numbers).all():
            raise HeriError(
                f"The column {self.column!r} holds infinity. Give a number, or an empty cell."
            )
        if self.method == "box_cox" and (numbers <= 0).any():
            raise HeriError(
                f"box_cox needs numbers above 0, but {self.column!r} holds {numbers.min():g}. "
                "Train with numerical_transformer_method=yeo_johnson."
            )
        return numbers

    def _fit_quantiles(self, numbers: np.ndarray) -> None:
        # Ties share their middle rank, so that a common top rating is not made an outlier.
        values, counts = np.unique(numbers, return_counts=True)
        ranks = (counts.cumsum() - counts / 2) / len(numbers)
        kept = np.linspace(0, len(values) - 1, min(len(values), MOST_QUANTILES)).round().astype(int)
        self.quantiles = values[kept].tolist()
        self.normal_scores = special.ndtri(ranks[kept]).tolist()

    def _fit_power(self, numbers: np.ndarray) -> None:
        if np.ptp(numbers):
            # Bounded, since a column such as a year or a latitude asks for a power that overflows.
            likelihood = stats.boxcox_llf if self.method == "box_cox" else stats.yeojohnson_llf
            best = optimize.fminbound(lambda power: -likelihood(power, numbers), *POWERS)
            self.power = float(best)
        powered = self._powered(numbers)
        self.mean, self.spread = (
            float(powered.mean()),
            float(powered.std()) if np.ptp(powered) else 1.0,
        )

    def _powered(self, numbers: np.ndarray) -> np.ndarray:
        transform = special.boxcox if self.method == "box_cox" else stats.yeojohnson
        return transform(numbers, self.power)


def _names(cells: pd.Series) -> pd.Index:
    """One name however a file spells it: pandas writes 3 as 3.0, a spreadsheet True as TRUE."""
    plain = cells.fillna("").str.normalize("NFKC").str.strip().str.casefold()
    return pd.Index(plain.str.replace(r"^(-?\d+)[.,]0$", r"\1", regex=True))


def encode_categories(encoders: Sequence[CategoryEncoder], frame: pd.DataFrame) -> sparse.csr_array:
    """Sparse, since a column of owners or products has thousands of categories."""
    columns = [encoder.encode(frame[encoder.column]) for encoder in encoders]
    return sparse.hstack([sparse.csr_array((len(frame), 0)), *columns], "csr", np.float32)


def encode_numbers(encoders: Sequence[NumberEncoder], frame: pd.DataFrame) -> np.ndarray:
    columns = [encoder.encode(frame[encoder.column]) for encoder in encoders]
    return np.column_stack([np.empty((len(frame), 0)), *columns]).astype(np.float32)
