"""The demo city: made-up model outputs and context, put through the real builders."""

from pathlib import Path

import numpy as np

from heri_builders.cities.labels import attribute_label_table, value_label_table
from heri_builders.cities.writing import City, write_city
from heri_builders.demo.context import make_graph, make_visits
from heri_builders.demo.features import feature_batches
from heri_spec.errors import HeriError
from heri_spec.io.progress import progress
from heri_spec.limits import MAX_ROWS
from heri_spec.published.files import POSTS
from heri_spec.release import Header
from heri_spec.release.output import release_output
from heri_spec.schema import FeatureSpace
from heri_spec.specs import find_config, load_spec
from heri_spec.table_data import TableData

SHARE_WITH_TEXT = 0.6
SHARE_TYPICAL_OF_PLACE = 0.7


def write_demo(
    folder: str | Path, posts: int | None = None, seed: int = 0, overwrite: bool = False
) -> None:
    """Write a synthetic city as a release. The same size and seed give the same bytes."""
    spec = load_spec()
    config = find_config(spec, "demo")
    if posts is None:
        posts = config.synthetic_posts
    if posts is None or not 1 <= posts <= MAX_ROWS or seed < 0:
        raise HeriError(f"Choose from 1 to {MAX_ROWS:,} posts, and a seed that is not negative.")
    header = Header(
        dataset=spec.name,
        spec_version=spec.version,
        name=config.name,
        version=config.version,
        description=config.description,
        synthetic=True,
        # It has no texts to clean or to find relevant, and these rules are those of version 1.0.0.
        rules=spec.rules["default"].changed(cleaning="paper", value_relevance=0),
        feature_space=FeatureSpace(models={"synthetic": f"random numbers, seed {seed}"}),
        provenance={"builder": "demo", "seed": seed},
    )
    with release_output(folder, overwrite).staged() as staged:
        write_city(staged, header, _make_city(header, posts, np.random.default_rng(seed)))


def _make_city(header: Header, posts: int, rng: np.random.Generator) -> City:
    spec = header.spec
    rules, names = spec.rules["default"], spec.vocabularies
    visits = make_visits(posts, rng)
    ids = [f"demo-{row:07d}" for row in range(posts)]
    attributes = _classes_by_place(visits.places, len(names["attributes"]), rng)
    # "Others", the last value class, is never the answer in the real training sentences either.
    values = _classes_by_place(visits.places, len(names["values"]) - 1, rng)
    has_text = rng.random(posts) < SHARE_WITH_TEXT
    texts = np.array(
        [f"A synthetic post about {name}." for name in names["attribute_categories"]], object
    )
    lon, lat = visits.coordinates(rng).T
    context = {"id": ids, "taken": visits.taken, "lat": lat, "lon": lon, "owner": visits.owners}
    context |= {"street_node": [None] * posts, "text": np.where(has_text, texts[attributes], None)}
    table = TableData.of(spec.table(POSTS), context)
    tables = [
        value_label_table(ids, has_text, *_two_opinions(values, len(names["values"]), rng), rules),
        attribute_label_table(
            ids, *_two_opinions(attributes, len(names["attributes"]), rng), rules
        ),
        table,
    ]
    graph = make_graph(visits, rules, rng)
    batches = feature_batches(spec, table, attributes, values, rng)
    return City(ids, tables, progress(batches, label="Synthetic features", unit="batch"), graph)


def _classes_by_place(places: np.ndarray, classes: int, rng: np.random.Generator) -> np.ndarray:
    typical = rng.integers(classes, size=places.max() + 1)[places]
    other = rng.integers(classes, size=len(places))
    return np.where(rng.random(len(places)) < SHARE_TYPICAL_OF_PLACE, typical, other)


def _two_opinions(
    truth: np.ndarray, classes: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    logits = rng.normal(0, 0.8, (len(truth), classes))
    logits[np.arange(len(truth)), truth] += rng.gamma(4, 0.8, len(truth))
    both = logits + rng.normal(0, 0.6, (2, *logits.shape))
    odds = np.exp(both - both.max(axis=2, keepdims=True))
    first, second = odds / odds.sum(axis=2, keepdims=True)
    return first, second
