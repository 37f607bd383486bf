"""The scores of the Heri-Graphs follow-up study."""

from typing import Any

import numpy as np

from heri_datasets.evaluation import checks, metrics
from heri_spec import HeriError
from heri_spec.published.files import ATTRIBUTES, VALUES

# In the column order of the study's prediction files.
HEADS = {"attributes": (ATTRIBUTES, "attribute_labels"), "values": (VALUES, "value_labels")}
JACCARD_THRESHOLD = 0.25


def labels_by_head(ds: Any) -> dict[str, Any]:
    """The labels of the heads that the city has. One without images has no attributes."""
    if not hasattr(ds, "graph"):
        raise HeriError(
            "This needs a Heri-Graphs city, with value and attribute labels, "
            "such as heri_graphs/demo."
        )
    return {head: getattr(ds, name) for head, (table, name) in HEADS.items() if ds.has_table(table)}


def labels_of(ds: Any, head: str) -> Any:
    labels = labels_by_head(ds)
    if head not in labels:
        raise HeriError(f"This city has no labels for {head}. Leave {head} out.")
    return labels[head]


def with_scheme(ds: Any, scheme: str | None) -> Any:
    if scheme is None:
        return ds
    if not hasattr(ds, "with_splits"):
        raise HeriError("This dataset has only its own splits. Leave the split scheme out.")
    return ds.with_splits(scheme)


def labelled_rows(ds: Any, head: str, split: str) -> np.ndarray:
    """The split's posts that have a label for the head."""
    if not isinstance(split, str):
        raise HeriError(f"Give the split by its name: {', '.join(ds.splits)}.")
    if split not in ds.splits:
        raise HeriError(f"There is no split {split!r}. Choose from: {', '.join(ds.splits)}.")
    rows = np.asarray(ds.splits[split], dtype=np.intp)
    return rows[labels_of(ds, head).labelled[rows]]


def score_posts(
    ds: Any, values: Any = None, attributes: Any = None, split: str = "test"
) -> dict[str, float]:
    """Score each given head on the split's posts that are labelled for that head.

    Predictions have one row for each post of the city. `values` are probabilities. `attributes`
    are only ranked, so logits will do.
    """
    if values is None and attributes is None:
        raise HeriError("There is nothing to score. Pass values=, attributes= or both.")
    scores = {}
    if attributes is not None:
        truth, predicted = _aligned(ds, "attributes", attributes, split)
        scores["attributes_top1"] = metrics.accuracy(truth.argmax(axis=1), predicted)
    if values is not None:
        truth, predicted = _aligned(ds, "values", values, split)
        checks.require_probabilities(predicted, "values")
        scores |= {
            "values_top1": metrics.accuracy(truth.argmax(axis=1), predicted),
            "values_top3": metrics.top_k_accuracy(truth.argmax(axis=1), predicted, 3),
            "values_jaccard": metrics.mean_jaccard(
                truth > JACCARD_THRESHOLD, predicted > JACCARD_THRESHOLD
            ),
            # The study's "top-k accuracy" swaps the roles of label and prediction.
            "values_in_label_top3": metrics.top_k_accuracy(predicted.argmax(axis=1), truth, 3),
        }
    return scores


def _aligned(ds: Any, head: str, given: Any, split: str) -> tuple[np.ndarray, np.ndarray]:
    """The labels and the predictions of the posts that are scored."""
    labels, rows = labels_of(ds, head), labelled_rows(ds, head, split)
    predicted = checks.numbers(_in_order(given, ds.ids, labels.classes), head)
    # A split's rows alone will not do: a mask lists them in another order than `ds.splits`.
    if predicted.shape != labels.probs.shape:
        raise HeriError(
            f"{head} has shape {predicted.shape}. Expected {labels.probs.shape}: a row for each "
            "post of the city, whatever the split. If you predicted only some rows, place them: "
            f"{head} = np.zeros({labels.probs.shape}); {head}[rows] = predicted"
        )
    if not len(rows):
        raise HeriError(
            f"No post of the {split} split is labelled for {head}. Leave {head} out, or choose "
            "another split or lower label thresholds."
        )
    return labels.probs[rows], predicted[rows]


def _in_order(given: Any, ids: Any, classes: Any) -> Any:
    """A DataFrame that is labelled with the photo IDs or the class names is matched by them."""
    if not hasattr(given, "loc") or given.ndim != 2:
        return given
    for axis, names in enumerate((ids, classes)):
        found = given.axes[axis].astype(str)
        if len(found) == len(names) and set(found) == set(names):
            given = given.take(found.get_indexer(list(names)), axis=axis)
    return given
