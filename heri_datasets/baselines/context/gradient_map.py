"""Which pixels of an image sway a prediction."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heri_builders.vision.images import Image, scaled

# A few pixels have far larger gradients than the rest, and would leave the picture dark.
BRIGHTEST_PERCENTILE = 99


@dataclass(frozen=True)
class GradientMap:
    label: str
    image: Image.Image
    weights: np.ndarray  # From 0 to 1, for each pixel of `image`.

    @classmethod
    def of(cls, label: str, image: Image.Image, gradient: np.ndarray) -> Self:
        """`gradient` is (side, side, 3), for the padded square that the network saw."""
        side = len(gradient)
        width, height = scaled(image, side).size
        left, top = (side - width) // 2, (side - height) // 2
        strength = np.abs(gradient[top : top + height, left : left + width]).max(axis=2)
        weights = np.array(Image.fromarray(strength).resize(image.size, Image.Resampling.BILINEAR))
        return cls(label, image, weights / (weights.max() or 1))

    def picture(self) -> Image.Image:
        """The image in grey, with the map over it in colour."""
        from matplotlib import colormaps

        brightest = np.percentile(self.weights, BRIGHTEST_PERCENTILE) or 1
        colours = colormaps["inferno"]((self.weights / brightest).clip(0, 1), bytes=True)
        grey = self.image.convert("L").convert("RGB")
        return Image.blend(grey, Image.fromarray(colours).convert("RGB"), 0.7)
