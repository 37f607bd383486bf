"""Learning from noisy labels by distillation (Li et al., 2017)."""

from heri_datasets.baselines.distillation.vectors import LabelledVectors

__all__ = ["LabelledVectors"]
