"""Real handwritten digits, made-up shop signs, and a tiny CNN with random weights."""

import json

import numpy as np
import timm
import torch
from PIL import Image, ImageDraw, ImageFont
from safetensors.torch import save_file
from sklearn.datasets import load_digits

from heri_spec.specs import load_spec
from tests.companions.folders import image_sets

TRADES = {
    "Bakery": ["BREAD", "PASTRY"],
    "Barber": ["HAIRCUT", "SHAVING"],
    "Pharmacy": ["MEDICINE", "CHEMIST"],
}
FILLERS = ["OPEN", "SALE", "STREET", "WELCOME", "FAMILY", "CORNER"]


def digits(folder, count, classes=10):
    """scikit-learn's scans of 8x8 pixels."""
    data = load_digits(n_class=classes)
    for number, (pixels, label) in enumerate(zip(data.images[:count], data.target, strict=False)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        image = Image.fromarray((pixels * 255 / 16).astype(np.uint8))
        image.save(folder / f"{label}/{number}.png")
    return folder


def tiny_cnn(folder, architecture="test_resnet"):
    """Synthetic: one of timm's test architectures, with random weights and 32-pixel inputs."""
    torch.manual_seed(0)
    model = timm.create_model(architecture)
    for name, parameter in model.named_parameters():
        if "bn" in name and name.endswith("weight"):
            torch.nn.init.ones_(parameter)  # timm starts some at 0, which switches blocks off.
    folder.mkdir(exist_ok=True)
    save_file(model.state_dict(), folder / "model.safetensors")
    inputs = model.pretrained_cfg | {"input_size": [3, 32, 32]}
    config = {"architecture": architecture, "num_classes": 1000, "pretrained_cfg": inputs}
    (folder / "config.json").write_text(json.dumps(config))
    return str(folder)


def sign(words, rng, colour=None):
    """Synthetic: words in a random place on a board of a random colour."""
    image = Image.new("RGB", (320, 240), colour or tuple(rng.integers(150, 256, 3).tolist()))
    place, font = rng.integers(10, 80, 2).tolist(), ImageFont.load_default(36)
    ImageDraw.Draw(image).multiline_text(place, "\n".join(words), "black", font, spacing=24)
    return image


def vision_response(words):
    box = {"vertices": [{"x": 0, "y": 0}]}
    items = [{"description": text, "boundingPoly": box} for text in ["\n".join(words), *words]]
    return {"textAnnotations": items}


def storefronts(folder, train, test, with_json=True, trades=TRADES):
    """Synthetic signs in Con-Text's layout, so many a class. Only their words tell the class."""
    spec, rng = load_spec("context"), np.random.default_rng(0)
    labels = {"train": {}, "test": {}}
    (folder / "data/JPEGImages").mkdir(parents=True)
    (folder / "ocr_labels").mkdir()
    for trade, telling in trades.items():
        for number, split in enumerate(["train"] * train + ["test"] * test):
            stem = f"{spec.id_prefixes[trade][0]}_{number}"
            labels[split][stem] = spec.vocabularies["classes"].index(trade)
            words = rng.permutation([telling[number % len(telling)], rng.choice(FILLERS)]).tolist()
            sign(words, rng).save(folder / f"data/JPEGImages/{stem}.jpg")
            if with_json:
                (folder / f"ocr_labels/{stem}.json").write_text(json.dumps(vision_response(words)))
    return image_sets(folder, labels)
