"""Reads a layer of points as a table with the columns `lat` and `lon`."""

import geopandas as gpd
import pandas as pd
import pyarrow as pa

from heri_spec.errors import HeriError
from heri_spec.reading.layers import read_layers
from heri_spec.reading.numbers import DEGREE_DECIMALS
from heri_spec.reading.request import Request, SavedTable, named
from heri_spec.reading.typed import column_of


def read_points(request: Request) -> SavedTable:
    """The layer that was asked for, or the layer of points with the most expected names."""
    layers = read_layers(request.path, request.sheet, request.max_rows, request.encodings)
    points = {name: features for name, features in layers.items() if _are_points(features)}
    if not points:
        raise HeriError(
            f"{request.path} has no layer with a single point for each feature. Save the "
            "features' centroids as a layer."
        )
    chosen = request.choose_sheet({name: list(each) for name, each in points.items()}, "layer")
    features = points[chosen]
    attributes = features.drop(columns=features.geometry.name)
    columns = {name: _cells(values) for name, values in attributes.items()}
    # A point's bounds are the point, and NaN if it is missing or empty.
    bounds = features.bounds.round(DEGREE_DECIMALS)
    columns |= {"lat": _cells(bounds["miny"]), "lon": _cells(bounds["minx"])}
    saved = named(request, pa.table(columns), encoding=features.attrs["encoding"], sheet=chosen)
    saved.headers.update(lat="the points", lon="the points")
    return saved


def _are_points(features: gpd.GeoDataFrame) -> bool:
    return len(features) > 0 and bool((features.count_coordinates() <= 1).all())


def _cells(values: pd.Series) -> pa.Array:
    return column_of(values.astype(object).where(values.notna(), None).tolist())
