"""The labelled sentences of WHOSe_Heritage (Bai et al., 2021), from UNESCO's statements."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from heri_spec.errors import HeriError, needs_extra
from heri_spec.reading import parse_column, read_table, require_columns
from heri_spec.specs import load_spec

STATEMENTS = "ouv_with_splits_full.csv"
DESCRIPTIONS = "sd_full.csv"

_COLUMNS = ("data", "TRUE", "fuzzy", "split")
_SPLITS = ("train", "dev", "test")
_MAX_SENTENCES = 20_000  # The kernel matrix and its factor then take 3.2 GB.
# A site's description sometimes repeats a sentence of its statement nearly word for word.
_MAX_OVERLAP = 0.5
# The files are tokenised. These undo that, since the encoder was trained on ordinary text.
_REPAIRS = (
    (r" [lr]squo s\b", "'s"),
    (r"\b(?:[lr][sd]quo|[nm]dash|nbsp)\b|<NUM>(?: (?:th|st|nd|rd)\b)?", ""),
    (r"\s+(?=[,.!?])", ""),
)


@dataclass(frozen=True)
class Sentences:
    texts: np.ndarray
    own: np.ndarray  # The criterion that the sentence justifies; zeros for a description.
    site: np.ndarray  # All the criteria of its site, and a little of `Others`.
    split: np.ndarray

    def __len__(self) -> int:
        return len(self.texts)

    def where(self, chosen: np.ndarray) -> "Sentences":
        return Sentences(*(column[chosen] for column in vars(self).values()))

    def __add__(self, other: "Sentences") -> "Sentences":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Sentences(*map(np.concatenate, pairs))


def read_sentences(path: Path) -> Sentences:
    table = read_table(path, expected=_COLUMNS)
    require_columns(table, _COLUMNS, path.name)
    texts, own, site, split = (
        parse_column(table, name, "text", path.name, required=True).to_pylist() for name in _COLUMNS
    )
    splits = np.array([name.strip().lower() for name in split])
    if unknown := sorted(set(splits.tolist()) - set(_SPLITS)):
        raise HeriError(f"{path.name} has the split {unknown[0]!r}. Use {', '.join(_SPLITS)}.")
    return Sentences(
        np.array([_as_written(text) for text in texts], dtype=object),
        _label_matrix(own, "TRUE", path),
        _label_matrix(site, "fuzzy", path),
        splits,
    )


def training_sentences(statements: Path, descriptions: Path | None = None) -> Sentences:
    """The `train` and `dev` sentences. Descriptions join `train` unless they echo held-out text."""
    sentences = read_sentences(statements)
    if not {"train", "dev"} <= set(sentences.split):
        raise HeriError(
            f"{statements.name} needs rows whose split is train, and some that are dev."
        )
    if len(sentences) > _MAX_SENTENCES:
        raise HeriError(
            f"{statements.name} has {len(sentences):,} sentences. Keep at most {_MAX_SENTENCES:,}."
        )
    if descriptions:
        extra = read_sentences(descriptions)
        extra = extra.where(_overlap(extra.texts, sentences) < _MAX_OVERLAP)
        labelled_by_site = np.zeros_like(extra.own)
        sentences += Sentences(
            extra.texts, labelled_by_site, extra.site, np.full(len(extra), "train")
        )
    return sentences.where(sentences.split != "test")


def _overlap(texts: np.ndarray, statements: Sentences) -> np.ndarray:
    """Each text's largest TF-IDF cosine with a `dev` or `test` sentence."""
    with needs_extra("build"):
        from sklearn.feature_extraction.text import TfidfVectorizer

    words = TfidfVectorizer(binary=True).fit(statements.texts)
    held_out = words.transform(statements.texts[statements.split != "train"])
    return (words.transform(texts) @ held_out.T).max(axis=1).toarray().ravel()


def _as_written(text: str) -> str:
    for pattern, replacement in _REPAIRS:
        text = re.sub(pattern, replacement, " ".join(text.split()))
    return " ".join(text.split())


def _label_matrix(cells: Sequence[str], column: str, path: Path) -> np.ndarray:
    count = len(load_spec("heri_graphs").vocabularies["values"])
    matrix = np.empty((len(cells), count), np.float32)
    for row, cell in enumerate(cells):
        try:
            weights = [float(number) for number in cell.strip().strip("[]").split()]
        except ValueError:
            weights = []
        if len(weights) != count or not all(0 <= w <= 1 for w in weights) or not any(weights):
            raise HeriError(
                f"{path.name}, row {row + 1}: {column} is {cell!r}. Write {count} numbers from 0 "
                "to 1, not all zero, in square brackets and with spaces between them."
            )
        matrix[row] = weights
    return matrix
