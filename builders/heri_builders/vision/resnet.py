"""The Places365 ResNet-18, rewritten for inference.

It is torchvision's ResNet-18 without the max-pool after the stem. Each batch norm is folded into
its convolution, and on a CPU with oneDNN so are the shortcut and the ReLU.
"""

from collections.abc import Mapping

import torch
from torch.nn import functional

Weights = Mapping[str, torch.Tensor]


class Convolution:
    """A convolution and its batch norm, then an optional shortcut and ReLU."""

    def __init__(
        self, weight: torch.Tensor, bias: torch.Tensor, stride: int, *, relu: bool
    ) -> None:
        self.weight, self.bias, self.relu = weight, bias, relu
        self.stride, self.padding = [stride] * 2, [weight.shape[-1] // 2] * 2

    def __call__(self, x: torch.Tensor, shortcut: torch.Tensor | None = None) -> torch.Tensor:
        y = functional.conv2d(x, self.weight, self.bias, self.stride, self.padding)
        if shortcut is not None:
            y += shortcut
        return y.relu_() if self.relu else y


class FusedConvolution(Convolution):
    """The same in one pass, through the oneDNN operators that `torch.compile` emits.

    Calling them directly needs no compiler. The weights are packed once, for the first input.
    """

    packed: torch.Tensor | None = None

    def __call__(self, x: torch.Tensor, shortcut: torch.Tensor | None = None) -> torch.Tensor:
        onednn = torch.ops.mkldnn
        geometry = (self.padding, self.stride, [1, 1], 1)
        if self.packed is None:
            self.packed = onednn._reorder_convolution_weight(self.weight, *geometry, list(x.shape))
        layer = (self.packed, self.bias, *geometry)
        activation: tuple = ("relu" if self.relu else "none", [], "")
        if shortcut is None:
            return onednn._convolution_pointwise(x, *layer, *activation)
        return onednn._convolution_pointwise_.binary(shortcut, x, *layer, "add", None, *activation)


class PooledResNet:
    """Normalised 224 x 224 pixels to the 512 pooled features."""

    def __init__(self, weights: Weights, device: torch.device, dtype: torch.dtype) -> None:
        kind = FusedConvolution if _can_fuse(device, dtype) else Convolution

        def layer(conv: str, norm: str, stride: int, *, relu: bool = True) -> Convolution:
            weight, bias = _folded(weights, conv, norm)
            weight = weight.to(device, dtype, memory_format=torch.channels_last)
            return kind(weight, bias.to(device, dtype), stride, relu=relu)

        self.stem = layer("conv1", "bn1", 2)
        self.blocks = []
        for name in (f"layer{stage}.{block}" for stage in range(1, 5) for block in range(2)):
            down = f"{name}.downsample"
            halves = f"{down}.0.weight" in weights
            first = layer(f"{name}.conv1", f"{name}.bn1", 2 if halves else 1)
            second = layer(f"{name}.conv2", f"{name}.bn2", 1)
            shrink = layer(f"{down}.0", f"{down}.1", 2, relu=False) if halves else None
            self.blocks.append((first, second, shrink))

    def __call__(self, pixels: torch.Tensor) -> torch.Tensor:
        x = self.stem(pixels.contiguous(memory_format=torch.channels_last))
        for first, second, shrink in self.blocks:
            x = second(first(x), shrink(x) if shrink else x)
        return x.mean((2, 3), dtype=torch.float32)


def _can_fuse(device: torch.device, dtype: torch.dtype) -> bool:
    on_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    if device.type != "cpu" or not on_x86 or not torch.backends.mkldnn.is_available():
        return False
    return dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported()


def _folded(weights: Weights, conv: str, norm: str) -> tuple[torch.Tensor, torch.Tensor]:
    gain = weights[f"{norm}.weight"] / (weights[f"{norm}.running_var"] + 1e-5).sqrt()
    bias = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
    return weights[f"{conv}.weight"] * gain[:, None, None, None], bias
