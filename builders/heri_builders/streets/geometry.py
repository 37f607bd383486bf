"""Places as points in space, where a k-d tree finds neighbours anywhere on the globe."""

import numpy as np
import numpy.typing as npt

from heri_builders.area import EARTH_RADIUS_M, Area


def in_space(lat: npt.ArrayLike, lon: npt.ArrayLike) -> np.ndarray:
    """(N, 3) in metres. Over 10 km, a chord is about a millimetre shorter than its arc."""
    north, east = np.radians(np.asarray(lat, float)), np.radians(np.asarray(lon, float))
    ring = np.cos(north)
    return EARTH_RADIUS_M * np.stack([ring * np.cos(east), ring * np.sin(east), np.sin(north)], -1)


def on_map(places: np.ndarray, area: Area) -> np.ndarray:
    """(N, 2): metres east and north of the area's centre."""
    east, north = in_space(0, area.lon + 90), in_space(area.lat + 90, area.lon)
    return places @ np.stack([east, north], -1) / EARTH_RADIUS_M
