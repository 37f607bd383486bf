"""One flat row for each post, for tools that know neither vectors nor class numbers."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from heri_datasets.city import HeriGraphs
from heri_datasets.views.rows import split_of_each_row
from heri_spec.published.files import POSTS

POSTS_PER_BATCH = 4096


def post_rows(city: HeriGraphs) -> Iterator[pd.DataFrame]:
    """Batches with the same columns and types. The city should be without its features."""
    columns = city.columns()
    if "splits" in city.parts:
        columns["split"] = split_of_each_row(city)
    for start in range(0, len(city), POSTS_PER_BATCH):
        rows = slice(start, start + POSTS_PER_BATCH)
        frame = _flat(city, {name: values[rows] for name, values in columns.items()})
        if city.has_table(POSTS):
            posts = city.table_data(POSTS, rows).columns.drop(columns="id")
            frame = frame.join(posts.assign(taken=np.datetime_as_string(posts["taken"])))
        yield frame


def _flat(city: HeriGraphs, columns: dict[str, np.ndarray]) -> pd.DataFrame:
    flat: dict[str, object] = {}
    for name, values in columns.items():
        head = name.partition("_")[0]
        classes = city.class_names.get(f"{head}_class", ())
        if name in city.class_names:
            # The class number -1 takes the last entry.
            flat[name] = pd.array(np.array([*classes, None])[values], dtype="str")
        elif values.ndim == 2:
            # Through text, so that 0.1 in float32 does not become 0.10000000149.
            shares = values.astype(str).astype(float).T
            flat |= {f"{head}: {label}": each for label, each in zip(classes, shares, strict=True)}
        else:
            flat[name] = values
    frame = pd.DataFrame(flat)
    if "value_class" in frame:
        # The zeros of a post without text are no probabilities, and would colour a map.
        measures = frame.filter(regex="^value").select_dtypes(float).columns
        frame.loc[~frame["has_text"], measures] = np.nan
    return frame
