"""Hugging Face `datasets`, with typed features and class names."""

import secrets
from collections.abc import Mapping

import datasets
import numpy as np
import pyarrow as pa

from heri_datasets.dataset import Dataset
from heri_datasets.views.rows import rows_by_split

# Arrow's 32-bit offsets hold no more than this many cells in one piece.
CELLS_PER_CHUNK = 2**27


def to_hf(dataset: Dataset) -> datasets.DatasetDict:
    columns = hf_columns(dataset)
    info = datasets.DatasetInfo(
        description=" ".join([dataset.spec.description, dataset.header.description]),
        citation=dataset.citation,
        homepage=dataset.spec.homepage,
        license=dataset.spec.licence.id,
        features=hf_features(columns, dataset.class_names),
        dataset_name=dataset.spec.name,
        config_name=dataset.name,
        version=dataset.version,
    )
    return datasets.DatasetDict(
        {
            name: datasets.Dataset(
                arrow_rows(columns, rows, info.features),
                info=info,
                split=datasets.NamedSplit(name),
                # Otherwise it hashes every byte to name the table.
                fingerprint=secrets.token_hex(8),
            )
            for name, rows in rows_by_split(dataset).items()
            # `datasets` cannot load a saved split that has no rows.
            if len(rows)
        }
    )


def hf_columns(dataset: Dataset) -> dict[str, np.ndarray]:
    """The dataset's columns, and `row`, by which the graph and the arrays know each row."""
    columns = dataset.columns()
    return {"id": columns["id"], "row": np.arange(len(dataset))} | columns


def hf_features(
    columns: Mapping[str, np.ndarray], class_names: Mapping[str, tuple[str, ...]]
) -> datasets.Features:
    features = {}
    for name, values in columns.items():
        cell = datasets.Value("string" if values.dtype.kind in "UO" else str(values.dtype))
        if name in class_names:
            cell = datasets.ClassLabel(names=list(class_names[name]))
        features[name] = datasets.List(cell, length=values.shape[1]) if values.ndim == 2 else cell
    return datasets.Features(features)


def arrow_rows(
    columns: Mapping[str, np.ndarray], rows: np.ndarray, features: datasets.Features
) -> pa.Table:
    schema = features.arrow_schema
    step = CELLS_PER_CHUNK // max(values[:1].size or 1 for values in columns.values())
    batches = [
        [_arrow(columns[field.name][rows[start : start + step]], field.type) for field in schema]
        for start in range(0, max(len(rows), 1), step)
    ]
    return pa.Table.from_batches([pa.record_batch(batch, schema=schema) for batch in batches])


def _arrow(values: np.ndarray, kind: pa.DataType) -> pa.Array:
    if values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(pa.array(values.ravel()), type=kind)
    return pa.array(values, kind)
