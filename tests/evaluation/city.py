"""A small synthetic city whose labels show in its features and its social links."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np

from heri_spec.graph import Links, Multigraph
from heri_spec.specs import load_spec


@dataclass
class Labels:
    probs: np.ndarray
    labelled: np.ndarray
    classes: tuple


@dataclass
class City:
    ids: np.ndarray
    has_text: np.ndarray
    visual: np.ndarray
    textual: np.ndarray
    value_labels: Labels
    attribute_labels: Labels
    splits: dict
    graph: Multigraph
    feature_space: SimpleNamespace

    def __len__(self):
        return len(self.ids)

    def has_table(self, name):
        held = {
            "Visual_Features": self.visual,
            "Textual_Features": self.textual,
            "Value_Labels": self.value_labels,
            "Attribute_Labels": self.attribute_labels,
        }
        return held[name] is not None

    def with_other_labels(self, rows):
        """The same city, with the classes of these rows shifted by one."""

        def shifted(labels):
            probs = labels.probs.copy()
            probs[rows] = np.roll(probs[rows], 1, axis=1)
            return replace(labels, probs=probs)

        return replace(
            self,
            value_labels=shifted(self.value_labels),
            attribute_labels=shifted(self.attribute_labels),
        )


def make_city(seed=0, posts=240):
    rng = np.random.default_rng(seed)
    owners = rng.integers(20, size=posts)
    topic = owners % 5
    has_text = rng.random(posts) < 0.8
    train, val, test = np.array_split(rng.permutation(posts), 3)

    def labels(head, labelled):
        classes = load_spec("heri_graphs").vocabularies[head]
        noise = rng.dirichlet(np.ones(len(classes)), size=posts)
        probs = 0.7 * np.eye(len(classes))[topic] + 0.3 * noise
        return Labels(probs.astype(np.float32), labelled, classes)

    def features(width):
        return (3 * np.eye(width)[topic] + rng.normal(size=(posts, width))).astype(np.float32)

    def links(groups, size, neighbours):
        return Links(groups, np.eye(size) + neighbours * (np.eye(size, k=1) + np.eye(size, k=-1)))

    return City(
        ids=np.array([str(10**17 + 1000 * seed + row) for row in range(posts)]),
        has_text=has_text,
        visual=features(12),
        textual=features(8) * has_text[:, None],
        value_labels=labels("values", has_text & (rng.random(posts) < 0.8)),
        attribute_labels=labels("attributes", rng.random(posts) < 0.8),
        splits={"train": train, "val": val, "test": test},
        graph=Multigraph(
            temporal=links(rng.integers(400, size=posts), 400, 0.5),
            social=links(owners, 20, 0),
            spatial=links(rng.integers(300, size=posts), 300, 0.2),
        ),
        feature_space=SimpleNamespace(id="synthetic"),
    )
