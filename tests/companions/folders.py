"""Made-up folders in the companion datasets' layouts."""

import json

import pandas as pd

from heri_spec.specs import load_spec

SITE = "https://example.invalid/images"


def link_lists(folder, site=SITE):
    folder.mkdir(parents=True)
    (folder / "vocab.txt").write_text("Zebra\nApple\nUnseen\n")
    lists = {
        "clean": [(1, 0), (2, 1)],
        "full": [(1, 0), (2, 1), (3, 1)],
        "dev": [(4, 0), (5, -1)],
        "test": [(6, 1), (7, -1)],
    }
    for name, rows in lists.items():
        lines = [f"{site}/{image}.jpg {label} yfcc100m\n" for image, label in rows]
        (folder / f"{name}.txt").write_text("".join(lines))
    return folder


def image_sets(folder, labels=None, fold=0):
    """`labels` is {split: {stem: class number from 0}}."""
    synsets = [prefixes[0] for prefixes in load_spec("context").id_prefixes.values()]
    labels = labels or {
        split: {f"{synset}_{number}": label for label, synset in enumerate(synsets)}
        for number, split in enumerate(["train", "test"])
    }
    lists = folder / f"data/ImageSets/{fold}"
    lists.mkdir(parents=True)
    for split, of_split in labels.items():
        for label in range(28):
            lines = [f"{stem}\t{1 if own == label else -1}" for stem, own in of_split.items()]
            (lists / f"{label + 1}_{split}.txt").write_text("\n".join(lines))
    return folder


def class_folders(folder, images=None):
    for image in images or [f"{kind}/{n:03d}.1+-{kind}.jpg" for kind in "ab" for n in range(10)]:
        (folder / image).parent.mkdir(parents=True, exist_ok=True)
        (folder / image).touch()
    return folder


def column_info(folder, **changes):
    folder.mkdir(parents=True)
    info = {
        "text_cols": ["Review", "Title"],
        "cat_cols": ["Shop", "Shop"],
        "num_cols": ["Age"],
        "label_col": "Liked",
        "label_list": ["no", "yes"],
    }
    (folder / "column_info.json").write_text(json.dumps(info | changes))
    for split in ("train", "val", "test"):
        rows = {
            "Title": [f"{split} città", None, "None"],
            "Review": ['Two\nlines, "quoted"', f"Fine {split}", f"Good {split}"],
            "Age": [31.5, None, 60],
            "Shop": ["007", "B", None],
            "Liked": [1, 0, 1],
            "Unused": 0,
        }
        pd.DataFrame(rows).to_csv(folder / f"{split}.csv")
    return folder
