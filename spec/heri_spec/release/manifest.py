"""What a release says about itself and about each of its files."""

import hashlib
from pathlib import Path
from typing import Annotated

from pydantic import Field, JsonValue
from pydantic_core import from_json

from heri_spec.documents import Document, parse, read_document
from heri_spec.errors import DamagedFileError, HeriError, blamed_on
from heri_spec.limits import MAX_ROWS
from heri_spec.schema import FeatureSpace, Rules, Spec, Table
from heri_spec.schema.files import Name, Sha256
from heri_spec.schema.spec import Version
from heri_spec.specs import load_spec

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
MANIFEST_HASH = "manifest.sha256"
PUBLISHED_SPLITS = "published"
OWNER_DISJOINT = "owner_disjoint"
BY_TIME = "by_time"


class FileRecord(Document):
    bytes: int = Field(ge=0)
    sha256: Sha256
    shape: tuple[Annotated[int, Field(ge=0)], ...]
    dtype: str | None = None


class PartRecord(Document):
    files: dict[Name, FileRecord] = {}
    counts: dict[str, int] = {}
    sources: dict[str, Sha256] = Field({}, description="The files that it was converted from")


class Header(Document):
    """Which dataset this is, and how it was made."""

    format_version: int = FORMAT_VERSION
    dataset: Name
    spec_version: int
    name: Name
    version: Version = "1.0.0"
    description: str = ""
    synthetic: bool = False
    rules: Rules | None = None
    split_scheme: str = PUBLISHED_SPLITS
    feature_space: FeatureSpace | None = None
    provenance: dict[str, JsonValue] = {}
    # What the dataset's own files declare, beyond the spec.
    tables: tuple[Table, ...] = ()
    vocabularies: dict[str, tuple[str, ...]] = {}

    @property
    def spec(self) -> Spec:
        return load_spec(self.dataset, self.spec_version).extended(self.tables, self.vocabularies)

    def changed(self, **changes: object) -> "Header":
        """A plain header with these changes, checked."""
        fields = {name: getattr(self, name) for name in Header.model_fields}
        return parse(Header, fields | changes, "The release's header")


class Manifest(Header):
    rows: int = Field(ge=0, le=MAX_ROWS)
    parts: dict[Name, PartRecord]


def write_manifest(folder: Path, header: Header, rows: int, parts: dict[str, PartRecord]) -> None:
    manifest = Manifest(**dict(header.changed()), rows=rows, parts=parts)
    content = f"{manifest.model_dump_json(indent=1, exclude_none=True)}\n".encode()
    (folder / MANIFEST).write_bytes(content)
    (folder / MANIFEST_HASH).write_bytes(_hash_line(content))


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        with blamed_on(path):
            data = from_json(read_document(path))
            version = data["format_version"]
        if not isinstance(version, int) or version <= FORMAT_VERSION:
            return parse(Manifest, data, str(path))
    except HeriError as error:
        raise DamagedFileError(str(error), MANIFEST) from error
    raise HeriError(
        f"{path} is in format version {version}, and this heri-datasets reads up to version "
        f"{FORMAT_VERSION}. Upgrade heri-datasets."
    )


def manifest_is_intact(folder: Path) -> bool:
    try:
        recorded = read_document(folder / MANIFEST_HASH)
        return recorded == _hash_line(read_document(folder / MANIFEST))
    except HeriError:
        return False


def _hash_line(content: bytes) -> bytes:
    """As `sha256sum` writes it."""
    return f"{hashlib.sha256(content).hexdigest()}  {MANIFEST}\n".encode()
