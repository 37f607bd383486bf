"""The pydantic models that a YAML spec is checked against."""

from heri_spec.schema.files import ArrayFile, RemoteFile
from heri_spec.schema.rules import Rules
from heri_spec.schema.spec import Config, FeatureSpace, PartSpec, Place, Spec
from heri_spec.schema.tables import Block, Column, Table

__all__ = [
    "ArrayFile",
    "Block",
    "Column",
    "Config",
    "FeatureSpace",
    "PartSpec",
    "Place",
    "RemoteFile",
    "Rules",
    "Spec",
    "Table",
]
