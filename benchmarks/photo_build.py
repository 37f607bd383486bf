"""A whole `heri build` of photos, start-up included, beside a plain loop over the same models.

    python -m benchmarks.photo_build MODE [--count 200] [--photos FOLDER] [--faces YUNET]

    bfloat16  The processor as it is, which must have bfloat16.
    float32   `precision: float32`, with oneDNN capped at AVX-512 and VNNI, as on a Xeon without
              bfloat16. ONNX Runtime ignores the cap, but uses nothing beyond it in these models.
    avx2      The same with AVX2 alone, as on an older laptop. Since ONNX Runtime ignores the cap,
              `hide_avx512.c` hides the rest from every library. That needs Linux and `cc`.
    memory    The build's peak at half of `count`, and at ten times that.

Every photo is a different crop. Models are downloaded beforehand, and the cache starts empty.
"""

import argparse
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import psutil
import yaml
from PIL import Image, ImageOps

from benchmarks.agreement import least_cosine
from benchmarks.timing import HEADER, heri, process, report
from heri_builders.models.checkpoints import resolve_checkpoint
from heri_builders.net.fetch import Fetcher
from heri_builders.vision.folders import IMAGE_SUFFIXES
from heri_builders.vision.settings import CHECKPOINT, VisualSettings
from heri_datasets import load_dataset
from heri_spec.specs import load_spec

SIZE = (1024, 768)
START = datetime(2024, 1, 1)
CAPS = {"float32": "AVX512_CORE_VNNI", "avx2": "AVX2"}


def write_city(folder: Path, sources: list[Path], count: int, models: dict[str, str]) -> Path:
    (folder / "photos").mkdir(parents=True)
    photos, rows = [Image.open(file).convert("RGB") for file in sources], ["id,image,taken,lat,lon"]
    for number in range(count):
        name = f"{number:06}.jpg"
        crop = ImageOps.fit(photos[number % len(photos)], SIZE, bleed=0.2 * number / count)
        crop.save(folder / "photos" / name, quality=90)
        taken, lat = START + timedelta(hours=number), 43.46 + 0.01 * number / count
        rows.append(f"{number + 1},{name},{taken},{lat},11.88")
    (folder / "posts.csv").write_text("\n".join(rows))
    recipe = {
        "name": "benchmark",
        "centre": {"lat": 43.465, "lon": 11.88},
        "radius_km": 2,
        "language": "it",
        "source": {"photos": "photos", "table": "posts.csv"},
        "streets": "none",
        "models": models,
    }
    (folder / "city.yaml").write_text(yaml.safe_dump(recipe))
    return folder


def build(city: Path) -> tuple[float, float]:
    os.environ["HERI_CACHE"] = str(city / "cache")
    return heri("build", city / "city.yaml", "--out", city / "release")


def memory_of_build(city: Path) -> str:
    """Loading the models makes the peak, which would hide what grows after it."""
    sizes = []
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(build, city)
        while not wait([running], timeout=0.2).done:
            with suppress(psutil.NoSuchProcess):
                sizes += [child.memory_info().rss / 2**20 for child in psutil.Process().children()]
    _, peak = running.result()
    late = max(sizes[-len(sizes) // 3 :])
    return f"a peak of {peak:,.0f} MB, and of {late:,.0f} MB in the last third of the time"


def cap_instructions(mode: str, folder: Path) -> None:
    """For the processes that this one starts."""
    os.environ["ONEDNN_MAX_CPU_ISA"] = CAPS[mode]
    if mode == "avx2":
        source, library = Path(__file__).with_name("hide_avx512.c"), folder / "hide_avx512.so"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
        os.environ["LD_PRELOAD"] = str(library)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mode", choices=["bfloat16", *CAPS, "memory"])
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--photos", type=Path, default="../shared/samples/photos")
    parser.add_argument(
        "--faces", type=Path, default="../shared/samples/yunet/yunet_n_640_640.onnx"
    )
    arguments = parser.parse_args()
    mode, count = arguments.mode, arguments.count
    sources = sorted(f for f in arguments.photos.rglob("*") if f.suffix.lower() in IMAGE_SUFFIXES)
    checkpoint = Fetcher(None).get(load_spec().resources[CHECKPOINT])
    resolve_checkpoint(VisualSettings().zero_shot).path()
    models = {"places365": str(checkpoint), "faces": str(arguments.faces.resolve())}
    if mode != "memory":
        models["precision"] = "bfloat16" if mode == "bfloat16" else "float32"

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if mode == "memory":
            for size in (count // 2, count * 5):
                city = write_city(folder / str(size), sources, size, models)
                print(f"{size:,} photos: {memory_of_build(city)}", flush=True)
            return
        city = write_city(folder / "city", sources, count, models)
        if mode in CAPS:
            cap_instructions(mode, folder)
        ours, _ = build(city)
        files = (city / "photos", checkpoint, models["faces"], folder / "plain.npy")
        peer, _ = process("-m", "benchmarks.plain_photo_loop", *files)
        features = load_dataset("heri_graphs", data_dir=city / "release").visual[:, :512]
        cosine = least_cosine(features, np.load(folder / "plain.npy"))
    print(HEADER)
    task = f"heri build of {count} photos, {mode} (least cosine {cosine:.5f})"
    report(task, ours, peer, 4 if mode == "bfloat16" else 2)


if __name__ == "__main__":
    main()
