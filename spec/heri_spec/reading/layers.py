"""GIS layers as people save them, in degrees of WGS 84."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import geopandas as gpd
import pyogrio

from heri_spec.errors import HeriError, blamed_on
from heri_spec.reading.layer_files import LAYER_SUFFIXES, gdal_sources
from heri_spec.reading.limits import check_at_most
from heri_spec.reading.text import USUAL_ENCODINGS, accepted_encoding

WGS_84 = 4326
# In a .dbf file's header. These two codes mean none, and that of the machine that wrote it.
_CODE_PAGE_AT, _NO_CODE_PAGE = 29, (b"\x00", b"\x57")
_FIELD_BYTES, _NAME_BYTES = 32, 11


def read_layers(
    path: Path,
    layer: str | None = None,
    max_rows: int | None = None,
    encodings: Sequence[str] = USUAL_ENCODINGS,
) -> dict[str, gpd.GeoDataFrame]:
    """Each layer that has geometry, or only the one named, with longitude as x.

    A shapefile that names no encoding is read in one of `encodings`, which its `attrs` then give
    as `encoding`. A single one also overrules what it names.
    """
    if not path.is_file():
        raise HeriError(f"There is no file at {path}.")
    if path.suffix.lower() not in LAYER_SUFFIXES:
        raise HeriError(f"{path} is no GIS layer. Save it as one of: {', '.join(LAYER_SUFFIXES)}.")
    read = {}
    with blamed_on(path):
        sources, files = {}, gdal_sources(path, max_rows)
        for source in files:
            for name in (name for name, geometry in pyogrio.list_layers(source) if geometry):
                if name in sources:
                    raise HeriError(f"{path} has two layers named {name!r}. Keep one of them.")
                sources[name] = source
        if layer is not None and layer not in sources:
            raise HeriError(f"{path} has no layer {layer!r}. Choose from: {', '.join(sources)}.")
        for name in sources if layer is None else [layer]:
            if max_rows is not None:
                count = pyogrio.read_info(sources[name], layer=name)["features"]
                check_at_most(path, count, max_rows, "rows")
            encoding = _encoding_to_use(files[sources[name]], encodings, path)
            # As text, a time keeps the zone that it was written with.
            read[name] = pyogrio.read_dataframe(
                sources[name], layer=name, datetime_as_string=True, encoding=encoding
            )
            read[name].attrs["encoding"] = encoding
        return {name: _in_degrees(features, path) for name, features in read.items()}


def _encoding_to_use(file: Path | zipfile.Path, encodings: Sequence[str], path: Path) -> str | None:
    """None where the file says it itself. GDAL would take any other shapefile as Latin-1."""
    if file.suffix.lower() != ".shp":
        return None
    if len(encodings) == 1:
        return encodings[0]
    folder = cast("Path | zipfile.Path", file.parent)  # The stubs say less of a zip's folder.
    parts = {part.suffix.lower(): part for part in folder.iterdir() if part.stem == file.stem}
    if ".cpg" in parts or ".dbf" not in parts:
        return None
    table = parts[".dbf"].read_bytes()
    if table[_CODE_PAGE_AT : _CODE_PAGE_AT + 1] not in _NO_CODE_PAGE:
        return None
    rows_at = int.from_bytes(table[8:10], "little")
    names = [table[at : at + _NAME_BYTES] for at in range(_FIELD_BYTES, rows_at, _FIELD_BYTES)]
    text = b"\n".join([*names, table[rows_at:]]).replace(b"\0", b"\n")
    fix = f"If that is right, write it in a file {file.stem}.cpg beside {file.name}."
    return accepted_encoding(path, text, encodings, fix)


def _in_degrees(features: gpd.GeoDataFrame, path: Path) -> gpd.GeoDataFrame:
    crs = features.crs
    if crs is None or not (crs.is_geographic or crs.is_projected) or "ndefined" in crs.name:
        raise HeriError(
            f"{path} does not say which coordinate system it is in. Keep a shapefile's .prj "
            "beside it, or set the layer's CRS and save it again."
        )
    degrees = features.to_crs(WGS_84)
    bounds = degrees.bounds.abs()
    if (bounds[["minx", "maxx"]] > 360).any(axis=None) or (bounds[["miny", "maxy"]] > 90).any(
        axis=None
    ):
        raise HeriError(
            f"{path} says that it is in {crs.name}, but its coordinates are not. Set the layer's "
            "true CRS and save it again."
        )
    return degrees
