import copy
from dataclasses import replace

import numpy as np


def with_other_labels(ds, rows):
    """The same city, with the classes of these rows shifted by one."""
    other = copy.copy(ds)
    for name in ("value_labels", "attribute_labels"):
        labels = getattr(ds, name)
        probs = labels.probs.copy()
        probs[rows] = np.roll(probs[rows], 1, axis=1)
        setattr(other, name, replace(labels, probs=probs))
    return other
