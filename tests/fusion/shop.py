"""Synthetic reviews in which the label needs a word, a category and a number together."""

import json

import numpy as np
import pandas as pd

WORDS = ["good", "bad", "dress", "shirt", "none"]
COLUMN_INFO = {
    "text_cols": ["review", "title"],
    "cat_cols": ["shop", "sale"],
    "num_cols": ["stars"],
    "label_col": "liked",
    "label_list": ["no", "yes"],
}


def tiny_bert(folder):
    """BERT's architecture with random weights."""
    import torch
    import transformers

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    config = transformers.BertConfig(
        vocab_size=len(tokens),
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=32,
    )
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    vocabulary = {token: number for number, token in enumerate(tokens)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return str(folder)


def reviews(count, seed):
    """`liked` is the majority of three votes, so any one of them is right 75% of the time."""
    rng = np.random.default_rng(seed)
    word, shop, stars = rng.integers(2, size=(3, count))
    return pd.DataFrame(
        {
            "title": rng.choice(["dress", "shirt", ""], count),
            "review": np.array(["bad", "good"])[word],
            "shop": np.where(shop, "north", rng.choice(["south", "east"], count)),
            "sale": rng.choice(["True", "False"], count),
            "stars": 1 + 3 * stars + rng.integers(2, size=count),
            "liked": (word + shop + stars >= 2).astype(int),
            "price": 5000 + 1000 * (word + shop + stars),
        }
    )


def write_shop(folder, config=None, splits=None, **column_info):
    folder.mkdir(exist_ok=True)
    usual = {"train": reviews(200, 0), "val": reviews(40, 1), "test": reviews(100, 2)}
    for name, rows in (usual | (splits or {})).items():
        if rows is not None:
            rows.to_csv(folder / f"{name}.csv")
    (folder / "column_info.json").write_text(json.dumps(COLUMN_INFO | column_info))
    if config is not None:
        (folder / "train_config.json").write_text(json.dumps(config))
    return folder
