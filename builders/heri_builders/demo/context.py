"""Made-up visits: an owner takes a burst of photos on one day, around one place."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from heri_builders.cities.links import (
    codes_of,
    owners_sharing_groups,
    social_links,
    spatial_links,
    temporal_links,
)
from heri_spec.graph import Multigraph
from heri_spec.schema import Rules

POSTS_PER_OWNER = 13
POSTS_PER_PLACE = 20
MEAN_BURST = 4
METRES_BETWEEN_PLACES = 150
METRES_PER_DEGREE = 111_320
OWNERS_PER_CIRCLE = 25
GROUPS_PER_CIRCLE = 40
LAST_DAY = np.datetime64("2022-01-31", "s")
SECONDS_PER_DAY = 86_400
PLACES_PER_STRIP = 64


@dataclass(frozen=True)
class Visits:
    owners: np.ndarray
    places: np.ndarray
    taken: np.ndarray
    # East and north of the centre, in metres.
    place_positions: np.ndarray

    def coordinates(self, rng: np.random.Generator) -> np.ndarray:
        """Longitude and latitude around 0, 0: open sea, where no one takes them for real."""
        scatter = rng.normal(0, 15, (len(self.places), 2))
        return (self.place_positions[self.places] + scatter) / METRES_PER_DEGREE


def make_visits(posts: int, rng: np.random.Generator) -> Visits:
    bursts = np.cumsum(rng.random(posts) < 1 / MEAN_BURST)
    count = bursts[-1] + 1

    def popular(choices: int) -> np.ndarray:
        return codes_of((choices * rng.random(count) ** 2).astype(int)[bursts])[0]

    owners, places = popular(posts // POSTS_PER_OWNER + 3), popular(posts // POSTS_PER_PLACE + 3)
    days = rng.integers(min(posts // 2 + 30, 17 * 365), size=count)[bursts]
    seconds = days * SECONDS_PER_DAY - rng.integers(8 * 3600, 20 * 3600, posts)
    spread = METRES_BETWEEN_PLACES * np.sqrt(places.max() + 1) / 3
    positions = rng.normal(0, spread, (places.max() + 1, 2))
    return Visits(owners, places, LAST_DAY - seconds.astype("timedelta64[s]"), positions)


def make_graph(visits: Visits, rules: Rules, rng: np.random.Generator) -> Multigraph:
    owners = np.arange(visits.owners.max() + 1)
    contacts = rng.choice(owners, (2, 2 * len(owners)))
    members = np.repeat(owners, 3)
    circles = rng.permutation(owners)[members] // OWNERS_PER_CIRCLE
    groups = circles * GROUPS_PER_CIRCLE + rng.integers(GROUPS_PER_CIRCLE, size=len(members))
    sharing = owners_sharing_groups(members, groups, rules)
    metres_per_second = rules.walking_kph / 3.6
    times = _distances(visits.place_positions / metres_per_second, rules.travel_limit_seconds)
    return Multigraph(
        temporal=temporal_links(visits.taken, rules),
        social=social_links(visits.owners, (contacts[0], contacts[1]), sharing, rules),
        spatial=spatial_links(visits.places, times, rules),
    )


def _distances(positions: np.ndarray, limit: float) -> sparse.coo_array:
    """Those up to `limit`. Importing SciPy's k-d tree takes longer than making the demo city."""
    east, north = positions.T
    found = []
    for strip in np.array_split(east.argsort(), len(east) // PLACES_PER_STRIP + 1):
        near = np.flatnonzero((east >= east[strip[0]] - limit) & (east <= east[strip[-1]] + limit))
        gaps = (east[strip, None] - east[near]) ** 2 + (north[strip, None] - north[near]) ** 2
        rows, columns = np.nonzero(gaps <= limit**2)
        found.append((np.sqrt(gaps[rows, columns]), strip[rows], near[columns]))
    distances, first, second = map(np.concatenate, zip(*found, strict=True))
    return sparse.coo_array((distances, (first, second)), shape=(len(east), len(east)))
