"""The three face columns, from YuNet. They are what OpenCV's `FaceDetectorYN` gives."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from heri_builders.models.checkpoints import Checkpoint, loading
from heri_builders.models.onnx_graphs import onnx_session
from heri_builders.vision.images import Image, scaled
from heri_builders.vision.networks import ImageNetwork
from heri_spec.errors import needs_extra

# Every image is searched at one size, so that a count does not depend on the camera.
SIDE = 320
MIN_SCORE = 0.7
MAX_OVERLAP = 0.3  # Boxes with more intersection over union show one face.
_STRIDES = (8, 16, 32)
_KINDS = ("cls", "obj", "bbox")
_OUTPUTS = [f"{kind}_{stride}" for stride in _STRIDES for kind in _KINDS]


@dataclass(frozen=True)
class Faces:
    """The number of faces, the best one's score, and the boxes' area over the image's."""

    model: Checkpoint

    def identity(self) -> dict[str, str]:
        """What manifests and cache keys record of it."""
        return self.model.identity("float32")

    def load(self) -> ImageNetwork:
        """Read the model, and try it on a blank image."""

        def detect(image: Image.Image) -> np.ndarray:
            small = scaled(image, SIDE)
            scores, boxes = _candidates(session, small)
            faces = _distinct(scores, boxes)
            area = boxes[faces, 2:].prod(axis=1).sum() / (small.width * small.height)
            return np.array([len(faces), scores.max(initial=0), area])

        with loading(self.model):
            session = onnx_session(_without_landmarks(for_any_size(self.model.path())))
            width = len(detect(Image.new("RGB", (SIDE, SIDE))))
        return ImageNetwork(detect, run=np.asarray, width=width)


def for_any_size(yunet: Path) -> bytes:
    """The model without the one size that its published files declare."""
    with needs_extra("build"):
        import onnx

    model = onnx.load_from_string(yunet.read_bytes())
    *_, height, width = model.graph.input[0].type.tensor_type.shape.dim
    height.dim_param, width.dim_param = "height", "width"
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    del model.graph.value_info[:]
    return model.SerializeToString()


def _without_landmarks(yunet: bytes) -> bytes:
    """The runtime would compute the eyes, nose and mouth even if nobody asks for them."""
    import onnx.utils

    model = onnx.load_from_string(yunet)
    extractor = onnx.utils.Extractor(model)
    return extractor.extract_model([model.graph.input[0].name], _OUTPUTS).SerializeToString()


def _candidates(session: Any, image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
    """The scores that pass, and their boxes as left, top, width and height."""
    width, height = (length + -length % _STRIDES[-1] for length in image.size)
    blue_first = image.crop((0, 0, width, height)).split()[::-1]
    planes = np.array([[np.asarray(band) for band in blue_first]], np.float32)
    outputs = session.run(_OUTPUTS, {session.get_inputs()[0].name: planes})
    is_face, is_object, boxes = (
        np.concatenate(outputs[kind :: len(_KINDS)], axis=1)[0] for kind in range(len(_KINDS))
    )
    scores = np.sqrt(is_face.clip(0, 1) * is_object.clip(0, 1)).ravel()
    passing = np.flatnonzero(scores >= MIN_SCORE)
    cells, boxes = _cells(width, height)[passing], boxes[passing]
    centres, sizes = cells[:, :2] + boxes[:, :2], np.exp(boxes[:, 2:])
    return scores[passing], cells[:, 2:] * np.hstack([centres - sizes / 2, sizes])


@cache
def _cells(width: int, height: int) -> np.ndarray:
    """The column, row and stride of each cell that the model scores, in its order."""
    return np.array(
        [
            (column, row, stride)
            for stride in _STRIDES
            for row in range(height // stride)
            for column in range(width // stride)
        ]
    )


def _distinct(scores: np.ndarray, boxes: np.ndarray) -> list[int]:
    """The best boxes first, less each that overlaps a better one."""
    starts, sizes = np.hsplit(np.trunc(boxes), 2)  # In whole pixels, as OpenCV compares them.
    ends, areas = starts + sizes, sizes.prod(axis=1)
    kept: list[int] = []
    for box in np.argsort(-scores, kind="stable"):
        sides = np.minimum(ends[kept], ends[box]) - np.maximum(starts[kept], starts[box])
        shared = sides.clip(min=0).prod(axis=1)
        if (shared <= MAX_OVERLAP * (areas[kept] + areas[box] - shared)).all():
            kept.append(box)
    return kept
