import copy
from dataclasses import replace

import numpy as np

from heri_spec.published.files import ATTRIBUTES, VISUAL


def with_other_labels(ds, rows):
    """The same city, with the classes of these rows shifted by one."""
    other = copy.copy(ds)
    for name in ("value_labels", "attribute_labels"):
        labels = getattr(ds, name)
        probs = labels.probs.copy()
        probs[rows] = np.roll(probs[rows], 1, axis=1)
        setattr(other, name, replace(labels, probs=probs))
    return other


def without_images(ds):
    """As a city that was built from a table of texts."""
    other = copy.copy(ds)
    other.has_table = lambda name: name not in (VISUAL, ATTRIBUTES) and ds.has_table(name)
    return other
