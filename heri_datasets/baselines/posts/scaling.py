"""Standardises a city's features by the statistics of its training posts."""

from typing import Any

import numpy as np
import torch
from torch import nn

from heri_spec import HeriError
from heri_spec.published.files import TEXTUAL, VISUAL

# A scene that no training post shows has almost no spread, and would swamp the other columns.
LARGEST_DEVIATION = 10.0
SMALLEST_SPREAD = 1e-6


def feature_blocks(ds: Any) -> tuple[np.ndarray, np.ndarray]:
    """The visual and the text columns. A city built without images or text has none of those."""
    if not (ds.has_table(VISUAL) or ds.has_table(TEXTUAL)):
        raise HeriError("This city has no features. Use the model prior or label_propagation.")
    none = np.empty((len(ds), 0), np.float32)
    visual = ds.visual if ds.has_table(VISUAL) else none
    return visual, ds.textual if ds.has_table(TEXTUAL) else none


class FeatureScaler(nn.Module):
    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, visual: int, textual: int) -> None:
        super().__init__()
        self.widths = (visual, textual)
        self.register_buffer("mean", torch.zeros(visual + textual))
        self.register_buffer("spread", torch.ones(visual + textual))

    def fit(self, ds: Any, rows: np.ndarray) -> None:
        visual, textual = feature_blocks(ds)
        with_text = rows[ds.has_text[rows]] if textual.size else rows
        blocks = visual[rows], textual[with_text if len(with_text) else rows]
        mean = np.concatenate([block.mean(axis=0, dtype=np.float64) for block in blocks])
        spread = np.concatenate([block.std(axis=0, dtype=np.float64) for block in blocks])
        self.mean.copy_(torch.from_numpy(mean))
        self.spread.copy_(torch.from_numpy(np.where(spread > SMALLEST_SPREAD, spread, 1)))

    def forward(self, ds: Any) -> torch.Tensor:
        visual, textual = feature_blocks(ds)
        widths = visual.shape[1], textual.shape[1]
        if widths != self.widths:
            raise HeriError(
                f"The model takes {self.widths} visual and textual columns, but this dataset has "
                f"{widths}. Train a model on this dataset."
            )
        x = torch.from_numpy(np.hstack([visual, textual])).to(self.mean)
        x.sub_(self.mean).div_(self.spread).clamp_(-LARGEST_DEVIATION, LARGEST_DEVIATION)
        # Every post of the published train split has text, so missing text becomes the mean text.
        if textual.size:
            x[:, widths[0] :] *= x.new_tensor(ds.has_text)[:, None]
        return x
