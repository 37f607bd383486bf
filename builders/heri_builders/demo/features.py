"""Made-up features of the right form, from which the made-up classes can be learnt."""

from collections.abc import Iterator

import numpy as np

from heri_spec.published.files import TEXTUAL, VISUAL
from heri_spec.schema import Block, Spec
from heri_spec.table_data import TableData

ROWS_PER_BATCH = 4096
SIGNAL = 0.12


def feature_batches(
    spec: Spec,
    posts: TableData,
    attributes: np.ndarray,
    values: np.ndarray,
    rng: np.random.Generator,
) -> Iterator[list[TableData]]:
    """`attributes` and `values` are each post's true class."""
    visual, textual = spec.table(VISUAL), spec.table(TEXTUAL)
    image_centres = _centres(attributes, visual.block("embedding"), rng)
    text_centres = _centres(values, textual.block("embedding"), rng)
    for start in range(0, len(posts), ROWS_PER_BATCH):
        rows = slice(start, start + ROWS_PER_BATCH)
        batch = posts.columns[rows]
        count, has_text = len(batch), batch["text"].notna().to_numpy()
        faces = rng.poisson(0.15, count)
        gaps = np.where(has_text, 1, np.nan).astype(np.float32)
        seen = {
            "ID": batch["id"],
            "IO_type": rng.choice(visual.column("IO_type").categories, count, p=[0.25, 0.75]),
            "embedding": np.maximum(_noisy(image_centres[attributes[rows]], rng) + 0.5, 0),
            "Face_num_faces": faces,
            "Face_prob": rng.uniform(0.7, 1, count) * (faces > 0),
            "Face_ratio": rng.uniform(0.01, 0.1, count) * faces,
            **{
                block.name: _top_k_rows(block, count, rng) for block in visual.blocks if block.top_k
            },
        }
        said = {
            "index": batch["id"],
            "text_bool": has_text,
            "revised_text": batch["text"],
            "num_sent": gaps,
            "text_len": batch["text"].str.count(" ") + 1,
            "embedding": np.tanh(_noisy(text_centres[values[rows]], rng)) * gaps[:, None],
            "languages": np.eye(3)[rng.choice(3, count, p=[0.6, 0.3, 0.1])] * gaps[:, None],
        }
        yield [TableData.of(visual, seen), TableData.of(textual, said)]


def _centres(classes: np.ndarray, block: Block, rng: np.random.Generator) -> np.ndarray:
    return SIGNAL * rng.standard_normal((classes.max() + 1, len(block.names)), np.float32)


def _noisy(centres: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return centres + 2 * rng.random(centres.shape, np.float32) - 1


def _top_k_rows(block: Block, count: int, rng: np.random.Generator) -> np.ndarray:
    width, kept = len(block.names), block.top_k or 0
    mass = rng.uniform(0.5, 0.95, (count, 1))
    rows = np.repeat(((1 - mass) / width).astype(np.float32), width, axis=1)
    chosen = (rng.integers(width, size=(count, 1)) + np.arange(kept)) % width
    rows[np.arange(count)[:, None], chosen] += mass * rng.dirichlet(np.ones(kept), count)
    return rows
