"""The first value classifier: kernel ridge regression on whole sentences.

A text's score is a weighted vote of the training sentences that resemble it. Resemblance is mostly
in the encoder's multilingual space; shared word pieces add to it where there are any.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array
from torch.nn.functional import normalize

from heri_builders.text.encoder import MAX_TOKENS
from heri_builders.text.whose import Sentences

# All chosen on the dev split.
_SHARPNESS = 2.0
_WORD_PIECE_SHARE = 0.2
_RIDGE = 0.6
_DESCRIPTION_RIDGE = 2.0
_SITE_SHARE = 0.5

_NO_PIECE = -1
_BLOCK_ROWS = 1024


def piece_row(token_ids: Sequence[int]) -> np.ndarray:
    """A text's distinct word pieces, at the one width that a cached row has."""
    distinct = np.unique(token_ids).astype(np.int32)
    return np.pad(distinct, (0, MAX_TOKENS - len(distinct)), constant_values=_NO_PIECE)


@dataclass(frozen=True)
class KernelClassifier:
    centre: torch.Tensor
    spread: torch.Tensor
    examples: torch.Tensor  # The training sentences, as unit vectors.
    rarity: torch.Tensor  # Inverse document frequency by word piece. The last entry is the rest's.
    votes: torch.Tensor  # By example and class.
    piece_votes: torch.Tensor  # By word piece and class.
    prior: torch.Tensor

    @classmethod
    def fit(cls, pooled: np.ndarray, pieces: np.ndarray, labels: Sentences) -> "KernelClassifier":
        states = torch.from_numpy(pooled).float()
        centre, spread = states.mean(0), states.std(0, correction=0).clamp_min(1e-6)
        examples = normalize((states - centre) / spread)
        counts = np.bincount(pieces[pieces != _NO_PIECE], minlength=pieces.max() + 2)
        rarity = 1 + np.log((1 + len(pieces)) / (1 + counts))
        words = _tf_idf(pieces, rarity)

        kernel = _resemblance(examples, examples)
        for start in range(0, len(kernel), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            kernel[block] += _WORD_PIECE_SHARE * torch.from_numpy(
                (words[block] @ words.T).toarray()
            )
        has_own = labels.own.any(axis=1)
        kernel.diagonal().add_(torch.from_numpy(np.where(has_own, _RIDGE, _DESCRIPTION_RIDGE)))

        # A description justifies each of its site's criteria equally.
        shared = labels.site / np.floor(labels.site).sum(axis=1, keepdims=True).clip(1)
        own = np.where(labels.own.any(axis=1, keepdims=True), labels.own, shared)
        targets = torch.from_numpy(own + _SITE_SHARE * labels.site)
        prior = targets.mean(0)
        votes = torch.cholesky_solve(targets - prior, torch.linalg.cholesky(kernel)).contiguous()
        piece_votes = torch.from_numpy(_WORD_PIECE_SHARE * (words.T @ votes.numpy())).float()
        return cls(centre, spread, examples, torch.from_numpy(rarity), votes, piece_votes, prior)

    def scores(self, pooled: np.ndarray, pieces: np.ndarray) -> torch.Tensor:
        """In float64, so that the shape of a batch does not show in float32 probabilities."""
        vectors = normalize((torch.from_numpy(pooled).double() - self.centre) / self.spread)
        by_meaning = _resemblance(vectors, self.examples.double()) @ self.votes.double()
        by_words = _tf_idf(pieces, self.rarity.numpy()) @ self.piece_votes.numpy()
        scores = by_meaning + torch.from_numpy(by_words) + self.prior
        # Ridge scores flatten with distance from the examples faster than accuracy falls.
        return scores / scores.std(dim=1, keepdim=True).clamp_min(1e-6).sqrt()


def _resemblance(vectors: torch.Tensor, examples: torch.Tensor) -> torch.Tensor:
    return (vectors @ examples.T).sub_(1).mul_(_SHARPNESS).exp_()


def _tf_idf(pieces: np.ndarray, rarity: np.ndarray) -> csr_array:
    rows, places = np.nonzero(pieces != _NO_PIECE)
    columns = pieces[rows, places].clip(max=len(rarity) - 1)
    weights = rarity[columns] / np.sqrt(np.bincount(rows, rarity[columns] ** 2))[rows]
    return csr_array((weights, (rows, columns)), shape=(len(pieces), len(rarity)))
