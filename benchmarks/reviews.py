"""Accuracy of every combiner on the real clothing reviews: learn from val.csv, score on test.csv.

The learning rate and the favourite combiner are chosen by cross-validation within val.csv.
With --tuned, a small transformer is instead tuned at two rates, on a part of val.csv.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

from heri_datasets import load_dataset
from heri_datasets.baselines import train
from heri_datasets.baselines.fusion.combiners import COMBINERS
from heri_datasets.evaluation import binary_f1

SAMPLES = Path(__file__).resolve().parents[2] / "shared/samples/tabular"
CLOTHING = "Womens_Clothing_E-Commerce_Reviews"
FOLDS = 3
LEARNING_RATES = (1e-3, 3e-3, 1e-2)
SEEDS = range(3)
SETTINGS = {
    "model_name_or_path": "intfloat/e5-small-v2",
    "freeze_encoder": True,
    "numerical_transformer_method": "quantile_normal",
    "categorical_encode_type": "binary",
    "epochs": 8,
    "batch_size": 64,
    "validation_ratio": 0,
}


def as_dataset(folder, source, learn, score):
    folder.mkdir()
    learn.to_csv(folder / "train.csv", index=False)
    score.to_csv(folder / "test.csv", index=False)
    shutil.copy(source / "column_info.json", folder)
    return load_dataset("tabular", data_dir=folder)


def cross_validate(folds, **options):
    """The log loss and the F1 of the predictions for every row of val.csv."""
    truth, said = [], []
    for ds in folds:
        rows = ds.splits["test"]
        truth.extend(ds.labels[rows])
        said.extend(train(ds, "tabular", **SETTINGS, **options).predictions["label"][rows, 1])
    return log_loss(truth, said), binary_f1(truth, said)


def compare_combiners(source, scratch):
    val, test = (pd.read_csv(source / f"{name}.csv", dtype=str) for name in ("val", "test"))
    fold = np.random.RandomState(0).permutation(len(val)) % FOLDS
    folds = [
        as_dataset(scratch / str(k), source, val[fold != k], val[fold == k]) for k in range(FOLDS)
    ]
    whole = as_dataset(scratch / "whole", source, val, test)

    print("| Combiner | Rate | Log loss in val.csv | F1 in val.csv | Test F1 | Range | PR AUC |")
    print("|---|---|---|---|---|---|---|")
    losses = {}
    for name in COMBINERS:
        tried = {
            rate: cross_validate(folds, combine_feat_method=name, learning_rate=rate)
            for rate in LEARNING_RATES
        }
        rate = min(tried, key=tried.get)
        losses[name], val_f1 = tried[rate]
        options = SETTINGS | {"combine_feat_method": name, "learning_rate": rate}
        scores = pd.DataFrame(
            train(whole, "tabular", seed=seed, **options).scores["test"] for seed in SEEDS
        )
        print(
            f"| `{name}` | {rate:g} | {losses[name]:.4f} | {val_f1:.4f} | {scores.f1.mean():.4f} | "
            f"{scores.f1.min():.4f} to {scores.f1.max():.4f} | {scores.pr_auc.mean():.4f} |",
            flush=True,
        )
    on_val, on_test = (
        binary_f1(rows["Recommended IND"].astype(int), rows["Rating"].astype(int) >= 4)
        for rows in (val, test)
    )
    print(f"| The rule `Rating >= 4` | | | {on_val:.4f} | {on_test:.4f} | | |")
    print(f"\nChosen within val.csv: {min(losses, key=losses.get)}")


def compare_encoder_rates(source, scratch):
    val = pd.read_csv(source / "val.csv", dtype=str)
    ds = as_dataset(scratch / "part", source, val[:800], val[800:1400])
    options = {"model_name_or_path": "sentence-transformers/all-MiniLM-L6-v2", "epochs": 2}
    options |= {"combine_feat_method": "text_only", "max_token_length": 24, "validation_ratio": 0}
    print("| The transformer's rate | Macro F1 | Share of yes |\n|---|---|---|")
    for rate in (5e-5, 3e-3):
        run = train(ds, "tabular", learning_rate=3e-3, encoder_learning_rate=rate, **options)
        yes = run.predictions["label"][ds.splits["test"]].argmax(axis=1).mean()
        print(f"| {rate:g} | {run.scores['test']['f1_macro']:.3f} | {yes:.3f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=SAMPLES / CLOTHING)
    parser.add_argument("--tuned", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (compare_encoder_rates if given.tuned else compare_combiners)(given.folder, Path(scratch))
