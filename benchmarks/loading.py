"""Opening and validating real Venice, with stand-in features, and opening the YFCC lists.

Needs ../shared. Run as `python -m benchmarks.loading`.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pandera.pandas as pa
import torch
from scipy import sparse

from benchmarks.timing import HEADER, report, seconds
from heri_datasets import load_dataset
from heri_validation import validate

SHARED = Path(__file__).resolve().parents[2] / "shared"
PUBLISHED = SHARED / "mirror/Heri_Graphs"
MATRICES = ("A_TEM", "A_SOC", "A_SPA", "A_simp")
# `max` reads every cell.
OPEN_OURS = """
from heri_datasets import load_dataset
ds = load_dataset("heri_graphs", data_dir=folder)
ds.x.max(), ds.value_labels.probs.max(), ds.attribute_labels.probs.max()
[rows.max() for rows in ds.splits.values()], [links.num_edges for links in ds.graph.values()]
"""
OPEN_HF = """
import datasets
for split in datasets.load_from_disk(folder).values():
    for name in ("visual", "textual", "value_probs", "attribute_probs"):
        [chunk.flatten().to_numpy().max() for chunk in split.data.column(name).chunks]
"""


def write_venice(folder: Path) -> None:
    tool = SHARED / "tools/standin_features.py"
    subprocess.run(
        [sys.executable, tool, PUBLISHED / "dataset/Venice", folder, "--numpy"], check=True
    )
    for path in (PUBLISHED / "dataset_np/Venice").iterdir():
        shutil.copyfile(path, folder / path.name)


def open_tensors(path: Path) -> None:
    data = torch.load(path, weights_only=True)
    [data[name].max() for name in ("x", "value_probs", "attribute_probs")]
    [data[f"{split}_idx"].max() for split in ("train", "val", "test")]
    [data[name].shape[1] // 2 for name in data if name.endswith("_edges")]


def save_tensors(city, path: Path) -> None:
    """As PyG stores a processed dataset: every tensor, the edges included, in one file."""
    arrays = city.to_numpy()
    names = ("x", "value_probs", "attribute_probs", "train_idx", "val_idx", "test_idx")
    tensors = {name: torch.tensor(arrays[name]) for name in names}
    for name in city.graph:
        data = city.without("features").to_pyg(name)
        tensors |= {f"{name}_edges": data.edge_index, f"{name}_weights": data.edge_weight}
    torch.save(tensors, path)


def open_pickles(folder: Path) -> None:
    """The authors' way. These pickles were written by this benchmark, or are pinned."""
    visual = np.load(folder / "Visual_Features.npy", allow_pickle=True)[:, 2:].astype(np.float32)
    textual = np.load(folder / "Textual_Features.npy", allow_pickle=True)[:, 5:].astype(np.float32)
    np.hstack([visual, np.nan_to_num(textual)]).max()
    labels = np.load(folder / "labels.npz", allow_pickle=True)
    labels["VAL_LAB"][:, 2:13].astype(np.float32), labels["ATT_LAB"][:, 1:10].astype(np.float32)
    dict(np.load(folder / "train_val_test_idx.npz"))
    [sparse.load_npz(folder / f"{name}.npz").nnz for name in MATRICES]


def fresh_process(code: str, folder: Path) -> None:
    subprocess.run([sys.executable, "-c", f"folder = {str(folder)!r}{code}"], check=True)


def plain_schemas(city) -> list[tuple[pa.DataFrameSchema, pd.DataFrame]]:
    """One column at a time: a type, and one range check for each number."""
    tables = [city.table(name) for name in ("Visual_Features", "Textual_Features")]
    in_range = pa.Check.in_range(-1e6, 1e6)

    def column(dtype) -> pa.Column:
        return pa.Column(dtype, in_range if dtype.kind in "if" else None, nullable=True)

    return [
        (pa.DataFrameSchema({n: column(t) for n, t in table.dtypes.items()}), table)
        for table in tables
    ]


def open_lists() -> None:
    ds = load_dataset("yfcc100m_entity", "artifacts")
    ds.table(), ds.splits, ds.classes


def read_lists() -> None:
    for path in (SHARED / "mirror/yfcc100m-entity/data/Artifacts").glob("*.txt"):
        pd.read_csv(path, sep=" ", header=None)


def main(scratch: Path) -> None:
    os.environ.update(HERI_CACHE=str(scratch / "cache"), HERI_MIRROR=str(SHARED / "mirror"))
    folder = scratch / "venice"
    write_venice(folder)
    city = load_dataset("heri_graphs", data_dir=folder)
    city.save(scratch / "release")
    city.to_hf().save_to_disk(scratch / "hf")
    save_tensors(city, scratch / "data.pt")
    schemas = plain_schemas(city)

    print(HEADER)
    peer = seconds(lambda: open_tensors(scratch / "data.pt"), 31)
    for kind, place in (("cached city", folder), ("release", scratch / "release")):
        code = compile(OPEN_OURS, "open", "exec")
        ours = seconds(lambda code=code, place=place: exec(code, {"folder": place}), 31)
        report(f"Open and read a {kind}, beside `torch.load`", ours, peer, 4)
        if place == folder:
            report(
                "The same, beside the authors' pickles",
                ours,
                seconds(lambda: open_pickles(folder)),
                50,
            )
    report(
        "The same in a fresh process, beside `datasets.load_from_disk`",
        seconds(lambda: fresh_process(OPEN_OURS, folder)),
        seconds(lambda: fresh_process(OPEN_HF, scratch / "hf")),
        2,
    )
    report(
        "Validate a whole release, beside plain pandera on its two feature tables",
        seconds(lambda: validate(scratch / "release"), 15),
        seconds(lambda: [schema.validate(table, lazy=True) for schema, table in schemas]),
        5,
    )
    report(
        "Open the Artifacts lists, beside `pandas.read_csv`",
        seconds(open_lists, 31),
        seconds(read_lists, 31),
        2,
    )


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
