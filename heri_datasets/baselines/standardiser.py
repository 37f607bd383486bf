"""Standardises frozen features by the statistics of the training rows."""

import numpy as np
import torch
from torch import nn

# A scene that no training post shows has almost no spread, and would swamp the other columns.
LARGEST_DEVIATION = 10.0
SMALLEST_SPREAD = 1e-6


class Standardiser(nn.Module):
    """NaN marks what a row lacks, such as its text or image, and becomes the mean."""

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def fit(self, training_rows: np.ndarray) -> None:
        x = torch.as_tensor(training_rows)
        mean = x.nanmean(dim=0)
        spread = (x - mean).square_().nanmean(dim=0).sqrt()
        self.mean.copy_(mean.nan_to_num())
        self.spread.copy_(spread.where(spread > SMALLEST_SPREAD, 1))

    def forward(self, x: np.ndarray | torch.Tensor) -> torch.Tensor:
        return self.in_place(torch.as_tensor(x).to(self.mean, copy=True))

    def in_place(self, x: torch.Tensor) -> torch.Tensor:
        deviations = x.sub_(self.mean).div_(self.spread)
        return deviations.nan_to_num_().clamp_(-LARGEST_DEVIATION, LARGEST_DEVIATION)
