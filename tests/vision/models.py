"""Real models where they are at hand, and tiny random ones for testing everything around them."""

import subprocess
import tempfile
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from PIL import Image


def places365_checkpoint(shared):
    folder = Path(tempfile.gettempdir()) / "places365"
    with FileLock(f"{folder}.lock"):
        tool = ["bash", shared / "tools/places365_for_tests.sh", folder]
        done = subprocess.run(tool, capture_output=True, text=True, check=False)
    if done.returncode:
        pytest.skip(f"the Places365 checkpoint cannot be had: {done.stderr[-200:]}")
    return folder / "wideresnet18_places365.pth.tar"


def yunet(shared):
    return shared / "samples/yunet/yunet_n_640_640.onnx"


TINY = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}


def tiny_siglip(folder):
    """Synthetic: SigLIP's architecture with random weights."""
    import tokenizers
    import torch
    import transformers

    vocabulary = {token: i for i, token in enumerate(["<pad>", *"abcdefghijklmnopqrstuvwxyz"])}
    letters = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    config = transformers.SiglipConfig(
        text_config={**TINY, "vocab_size": 27, "bos_token_id": 0, "eos_token_id": 0},
        vision_config={**TINY, "image_size": 32},
    )
    torch.manual_seed(0)
    transformers.SiglipModel(config).save_pretrained(folder)
    transformers.SiglipImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=letters, pad_token="<pad>")
    tokenizer.save_pretrained(folder)
    return folder


def file_bytes(image, kind="PNG", **options):
    stream = BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


def noise(seed, size=(48, 40)):
    pixels = np.random.default_rng(seed).integers(0, 256, (size[1], size[0], 3), np.uint8)
    return Image.fromarray(pixels)
