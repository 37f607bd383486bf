"""Places365 from image files to features, beside a plain float32 batched loop.

    python -m benchmarks.places365 PHOTO_FOLDER CHECKPOINT

Every input is a different crop of a photo in the folder, and every run starts with an empty
cache. Both sides have their model loaded. Ours also hashes the files and writes its cache.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps

from benchmarks.agreement import least_cosine
from benchmarks.plain_photo_loop import places365_inputs, plain_places365
from benchmarks.timing import HEADER, report, seconds
from heri_builders.models.devices import Precision, choose_device, choose_precision
from heri_builders.net.fetch import Fetcher
from heri_builders.vision.encoding import encode_images
from heri_builders.vision.folders import IMAGE_SUFFIXES
from heri_builders.vision.places365 import Places365
from heri_builders.vision.settings import CHECKPOINT
from heri_spec.specs import load_spec

BATCH = 32
# Image size, and how many on a CPU.
INPUTS = [((150, 150), 96), ((1024, 768), 96), ((4000, 3000), 32)]


@torch.inference_mode()
def plain_features(network: torch.nn.Module, files: list[Path]) -> np.ndarray:
    features = []
    for start in range(0, len(files), BATCH):
        batch = [
            places365_inputs(Image.open(file).convert("RGB"))
            for file in files[start : start + BATCH]
        ]
        features.append(network(torch.stack(batch).to(choose_device())).cpu().numpy())
    return np.concatenate(features)


def our_features(encoder: Places365, files: list[Path]) -> np.ndarray:
    with tempfile.TemporaryDirectory() as cache:
        encoded = encode_images(files, {"features": encoder}, cache_dir=Path(cache))
        assert encoded.newly_encoded == len(files)
        return encoded.read(range(len(files)))["features"]


def write_crops(photos: list[Path], size: tuple[int, int], count: int, folder: Path) -> list[Path]:
    files = [folder / f"{number}.jpg" for number in range(count)]
    for number, file in enumerate(files):
        photo = Image.open(photos[number % len(photos)]).convert("RGB")
        ImageOps.fit(photo, size, bleed=0.2 * number / count).save(file, quality=90)
    return files


def timed(task: Callable[..., np.ndarray], *arguments: object) -> tuple[np.ndarray, float]:
    results: list[np.ndarray] = []
    duration = seconds(lambda: results.append(task(*arguments)), repeats=1, warm_up=False)
    return results[0], duration


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="?", default="../shared/samples/photos")
    parser.add_argument("checkpoint", type=Path, nargs="?", help="fetched if left out")
    arguments = parser.parse_args()
    photos = sorted(f for f in arguments.photos.rglob("*") if f.suffix.lower() in IMAGE_SUFFIXES)
    on_gpu = choose_device().type == "cuda"
    targets: dict[Precision, float] = {choose_precision(): 2 if on_gpu else 4}
    targets["float32"] = 2 if on_gpu else 1

    checkpoint = arguments.checkpoint or Fetcher(None).get(load_spec().resources[CHECKPOINT])
    network = plain_places365(checkpoint).to(choose_device())
    encoders = [Places365(precision, checkpoint) for precision in targets]
    plain_features(network, photos[:2])
    for encoder in encoders:
        our_features(encoder, photos[:2])

    print(HEADER)
    for size, count in INPUTS:
        with tempfile.TemporaryDirectory() as folder:
            files = write_crops(photos, size, count * (16 if on_gpu else 1), Path(folder))
            expected, peer = timed(plain_features, network, files)
            for encoder in encoders:
                features, ours = timed(our_features, encoder, files)
                cosine = least_cosine(features, expected)
                task = f"Places365, {len(files)} JPEGs of {size[0]}x{size[1]}, {encoder.precision}"
                report(
                    f"{task} (least cosine {cosine:.5f})", ours, peer, targets[encoder.precision]
                )


if __name__ == "__main__":
    main()
