"""Standardises a city's features by the statistics of its training posts."""

from typing import Any

import numpy as np
import torch
from torch import nn

from heri_spec import HeriError

# A scene that no training post shows has almost no spread, and would swamp the other columns.
LARGEST_DEVIATION = 10.0
SMALLEST_SPREAD = 1e-6


class FeatureScaler(nn.Module):
    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, visual: int, textual: int) -> None:
        super().__init__()
        self.widths = (visual, textual)
        self.register_buffer("mean", torch.zeros(visual + textual))
        self.register_buffer("spread", torch.ones(visual + textual))

    def fit(self, ds: Any, rows: np.ndarray) -> None:
        blocks = ds.visual[rows], ds.textual[rows[ds.has_text[rows]]]
        mean = np.concatenate([block.mean(axis=0, dtype=np.float64) for block in blocks])
        spread = np.concatenate([block.std(axis=0, dtype=np.float64) for block in blocks])
        self.mean.copy_(torch.from_numpy(mean))
        self.spread.copy_(torch.from_numpy(np.where(spread > SMALLEST_SPREAD, spread, 1)))

    def forward(self, ds: Any) -> torch.Tensor:
        widths = ds.visual.shape[1], ds.textual.shape[1]
        if widths != self.widths:
            raise HeriError(
                f"The model takes {self.widths} visual and textual columns, but this dataset has "
                f"{widths}. Train a model on this dataset."
            )
        x = torch.from_numpy(np.hstack([ds.visual, ds.textual])).to(self.mean)
        x.sub_(self.mean).div_(self.spread).clamp_(-LARGEST_DEVIATION, LARGEST_DEVIATION)
        # Every post of the published train split has text, so missing text becomes the mean text.
        x[:, widths[0] :] *= x.new_tensor(ds.has_text)[:, None]
        return x
