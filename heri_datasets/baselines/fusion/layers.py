"""The options and the small networks from which the combiners are made."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import torch
from pydantic import Field
from torch import nn
from torch.nn import functional

from heri_datasets.baselines.loop import TrainingOptions

Method = Literal[
    "text_only",
    "concat",
    "mlp_on_categorical_then_concat",
    "individual_mlps_on_cat_and_numerical_feats_then_concat",
    "mlp_on_concatenated_cat_and_numerical_feats_then_concat",
    "attention_on_cat_and_numerical_feats",
    "gating_on_cat_and_num_feats_then_sum",
    "weighted_feature_sum_on_transformer_cat_and_numerical_feats",
]

ACTIVATIONS = {
    "relu": nn.ReLU,
    "prelu": nn.PReLU,
    "sigmoid": nn.Sigmoid,
    "tanh": nn.Tanh,
    "linear": nn.Identity,
}


class CombinerOptions(TrainingOptions):
    combine_feat_method: Method = Field(
        "individual_mlps_on_cat_and_numerical_feats_then_concat", description="the combiner"
    )
    batch_size: int = Field(32, ge=1, description="rows in a training step")
    mlp_division: int = Field(4, ge=2, description="each hidden layer is this many times narrower")
    mlp_dropout: float = Field(0.1, ge=0, lt=1, description="dropout on the text and in the MLPs")
    mlp_act: Literal["relu", "prelu", "sigmoid", "tanh", "linear"] = Field(
        "relu", description=", ".join(ACTIVATIONS)
    )
    numerical_bn: bool = Field(True, description="batch norm on the numbers and in their MLPs")
    categorical_bn: bool = Field(True, description="batch norm in the categories' MLPs")
    use_simple_classifier: bool = Field(True, description="a linear head; false for an MLP")
    gating_beta: float = Field(0.2, gt=0, description="how far gating may move the text vector")

    def batch_norm(self, name: str) -> bool:
        return self.categorical_bn if name == "categorical" else self.numerical_bn


class BatchNorm(nn.BatchNorm1d):
    """Takes a batch of one row too, which has no spread of its own."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if len(x) > 1:
            return super().forward(x)
        return functional.batch_norm(x, self.running_mean, self.running_var, self.weight, self.bias)


def linear(inputs: int, outputs: int, bias: bool = True) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.xavier_uniform_(layer.weight)
    return layer


def narrowing(inputs: int, outputs: int, division: int) -> list[int]:
    """The hidden widths between two widths: 768 to 2, by 4, gives 192, 48, 12 and 3."""
    widths = []
    while (inputs := inputs // division) > outputs:
        widths.append(inputs)
    return widths


def mlp(
    inputs: int,
    outputs: int,
    options: CombinerOptions,
    batch_norm: bool,
    hidden: Sequence[int] | None = None,
) -> nn.Sequential:
    widths = [inputs, *(hidden or narrowing(inputs, outputs, options.mlp_division))]
    layers: list[nn.Module] = []
    for before, width in pairwise(widths):
        layers += [
            linear(before, width),
            BatchNorm(width) if batch_norm else nn.Identity(),
            ACTIVATIONS[options.mlp_act](),
            nn.Dropout(options.mlp_dropout),
        ]
    return nn.Sequential(*layers, linear(widths[-1], outputs))
