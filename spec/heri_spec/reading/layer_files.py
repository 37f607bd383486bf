"""What GDAL may be given to open.

GDAL chooses its driver by a file's content, and some of its formats only point to other files or
to servers. So a file must be what its name says before GDAL sees it.
"""

import json
import re
import zipfile
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat

from heri_spec.errors import HeriError
from heri_spec.reading.limits import check_at_most, check_unpacked_size

# Each has a NUL, past which the drivers of text formats do not look.
_SIGNATURES = {
    ".gpkg": rb"SQLite format 3\x00",
    ".shp": rb"\x00\x00\x27\x0a",
    ".fgb": rb"fgb.fgb.{4}\x00",
    ".kmz": rb"PK\x03\x04.\x00",
}
_SIGNATURE_BYTES = 16
LAYER_SUFFIXES = (".geojson", ".json", ".zip", ".kml", *_SIGNATURES)


def gdal_sources(path: Path, max_features: int | None) -> dict[str, Path | zipfile.Path]:
    """The file, or each shapefile in a zip, by a name under which GDAL opens nothing else."""
    suffix, whole = path.suffix.lower(), path.resolve()
    if suffix == ".zip":
        return {f"/vsizip/{{{whole}}}/{m}": zipfile.Path(whole, m) for m in _shapefiles_in(path)}
    if suffix in (".geojson", ".json"):
        _check_geojson(path, max_features)
        return {f"GeoJSON:{whole}": whole}
    with path.open("rb") as file:
        if suffix == ".kml":
            _check_kml(file)
        else:
            _check_signature(file, suffix)
    return {str(whole): whole}


def _check_signature(file: IO[bytes], suffix: str) -> None:
    if not re.match(_SIGNATURES[suffix], file.read(_SIGNATURE_BYTES), re.DOTALL):
        raise ValueError(f"it does not begin as a {suffix} file does")


def _check_kml(file: IO[bytes]) -> None:
    # Without namespaces, as libkml parses it: exporters leave prefixes undeclared.
    parser, names = expat.ParserCreate(), []
    parser.StartElementHandler = lambda name, _: names.append(name)
    parser.ParseFile(file)
    if names[0].rpartition(":")[2] != "kml":
        raise ValueError("it is not KML")


def _shapefiles_in(path: Path) -> list[str]:
    check_unpacked_size(path)
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        shapefiles = [name for name in names if name.lower().endswith(".shp")]
        for name in shapefiles:
            with archive.open(name) as file:
                _check_signature(file, ".shp")
    if not shapefiles:
        raise HeriError(f"{path} holds no shapefile. Unpack it, and name the file that you need.")
    return shapefiles


def _check_geojson(path: Path, max_features: int | None) -> None:
    """GDAL would fetch a linked coordinate system, and pass over what is not a "Feature"."""
    features = 0

    def type_of(members: list[tuple[str, Any]]) -> tuple[str, ...]:
        """Stands for an object, so that the file is never held as objects."""
        nonlocal features
        for key, value in members:
            is_crs = key.lower() == "crs" and isinstance(value, tuple)
            if is_crs and not set(value) <= {"name", "EPSG", "OGC"}:
                raise HeriError(
                    f"{path} only links to its coordinate system, and no link is followed. Set "
                    "the layer's CRS and save it again."
                )
        kinds = tuple(str(value) for key, value in members if key.lower() == "type")
        if "FeatureCollection" in kinds:
            for number, each in enumerate(dict(members).get("features") or (), 1):
                if each != ("Feature",):
                    raise HeriError(f'{path}: feature {number} lacks "type": "Feature". Mend it.')
        features += kinds == ("Feature",)
        check_at_most(path, features, max_features, "rows")
        return kinds

    json.loads(path.read_bytes(), object_pairs_hook=type_of, strict=False)
