"""Maps of the posts by class. Posts are pooled in a grid, so a map's size has a bound."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

import numpy as np

from heri_datasets.city import HeriGraphs
from heri_datasets.report.charts import CLASS_COLOURS, Mark
from heri_datasets.scales import round_up, usual_range
from heri_spec.errors import UnavailableError
from heri_spec.published.files import POSTS
from heri_spec.rules.leads import as_quoted
from heri_spec.schema import Head

COLUMNS, ROWS, MARGIN = 120, 96, 4
METRES_A_DEGREE = 111_195
LEAST_CELL_METRES = 2
# The width of a dot, in cells, for each of the four ranges of counts.
DOT_WIDTHS = (1.2, 1.9, 2.7, 3.6)


class Dots(NamedTuple):
    """Dots of one size, as an SVG path of strokes without length."""

    size: int
    path: str


@dataclass(frozen=True)
class Layer:
    name: str
    colour: str
    count: int
    dots: Sequence[Dots]
    # Only the cells in which this is the commonest class.
    leading: Sequence[Dots]
    # The ID and the text of its surest post, and the probability of this class there.
    example: tuple[str, str, float] | None


@dataclass(frozen=True)
class ClassMap:
    head: Head
    note: str
    every_post: str
    layers: Sequence[Layer]
    # The least count that each size of dot stands for.
    steps: Sequence[int]
    scale: Mark
    columns, rows, dot_widths = COLUMNS, ROWS, DOT_WIDTHS


def class_map(city: HeriGraphs, head: str) -> ClassMap:
    posts, labels = city.table_data(POSTS), city.labels[head]
    cells, metres, centre = _grid(posts["lat"], posts["lon"])
    classes, shown = labels.top_class, cells >= 0
    counts = np.zeros((len(labels.classes), ROWS * COLUMNS), int)
    np.add.at(counts, (classes[shown & labels.labelled], cells[shown & labels.labelled]), 1)
    totals, leader = counts.sum(axis=0), counts.argmax(axis=0)
    ratio = max(3, round(totals.max() ** (1 / len(DOT_WIDTHS))))
    steps = [ratio**power for power in range(len(DOT_WIDTHS))]
    texts = posts.columns["text"].fillna("")

    def layer(number: int, name: str, colour: str) -> Layer:
        own = np.flatnonzero(classes == number)
        example = None
        if len(own):
            surest = own[labels.probs[own, number].argmax()]
            quoted = as_quoted(texts.iloc[surest])
            example = str(city.ids[surest]), quoted, labels.probs[surest, number]
        leading = _dots(totals * (leader == number), steps)
        return Layer(name, colour, len(own), _dots(counts[number], steps), leading, example)

    note = f"Centred on {centre}, with north up. Posts are pooled in cells of {metres:,.0f} m."
    if not shown.all():
        note += f" Not drawn, being far from the rest or without a place: {(~shown).sum():,}."
    length, colours = round_up(COLUMNS * metres / 10), cycle(CLASS_COLOURS)
    scale = Mark(length / metres, f"{length / 1000:g} km" if length >= 1000 else f"{length:g} m")
    layers = [
        layer(number, name, next(colours)) for number, name in enumerate(labels.head.class_titles)
    ]
    return ClassMap(labels.head, note, _path(np.unique(cells[shown])), layers, steps, scale)


def _grid(lat: np.ndarray, lon: np.ndarray) -> tuple[np.ndarray, float, str]:
    """Each post's cell, or -1 off the map; a cell's width in metres; the centre in words."""
    if not (placed := (np.abs(lat) <= 90) & (np.abs(lon) <= 180)).any():
        raise UnavailableError("No post has a place.")
    lat, lon = np.where(placed, lat, np.nan), np.where(placed, lon, np.nan)
    # Measured from one of the posts, a city across the 180th meridian stays in one piece.
    origin = np.quantile(lon[placed], 0.5, method="lower")
    east = (lon - origin + 180) % 360 - 180
    spans = np.array([usual_range(east[placed]), usual_range(lat[placed])])
    middle = spans.mean(axis=1)
    metres_a_degree = METRES_A_DEGREE * np.array([np.cos(np.radians(middle[1])), -1])
    size = np.array([COLUMNS, ROWS])
    extent = np.abs(np.ptp(spans, axis=1) * metres_a_degree)
    metres = max(*(extent / (size - 2 * MARGIN)), LEAST_CELL_METRES)
    places = np.floor((np.column_stack([east, lat]) - middle) * metres_a_degree / metres + size / 2)
    inside = ((places >= 0) & (places < size)).all(axis=1)
    cells = np.where(inside, places[:, 1] * COLUMNS + places[:, 0], -1).astype(int)
    return cells, metres, f"{middle[1]:.3f}, {(middle[0] + origin + 180) % 360 - 180:.3f}"


def _dots(counts: np.ndarray, steps: Sequence[int]) -> list[Dots]:
    cells = np.flatnonzero(counts)
    sizes = np.digitize(counts[cells], steps) - 1
    return [Dots(size, _path(cells[sizes == size])) for size in sorted(set(sizes.tolist()))]


def _path(cells: np.ndarray) -> str:
    return "".join(f"M{cell % COLUMNS} {cell // COLUMNS}h0" for cell in cells.tolist())
