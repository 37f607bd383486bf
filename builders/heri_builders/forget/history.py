"""The versions that `forget` has made of a release, and the header of the next."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from heri_builders.pipeline.private import PrivateFolder
from heri_spec.errors import HeriError
from heri_spec.release import Header, Release
from heri_spec.release.manifest import MANIFEST
from heri_spec.release.tables import read_ids
from heri_spec.rules.splitting import BY_TIME, INHERITED, OWNER_DISJOINT
from heri_spec.versions import version_key


def _history(header: Header) -> list:
    """The version that each `forget` started from, and how many posts it removed."""
    history = header.provenance.get("forgotten")
    return history if isinstance(history, list) else []


def successors_of(old: Release, every: pd.Index, out: Path) -> list[Release]:
    """What `forget` has made of the old release before, beside it or beside the new one."""
    places = {(old.archive or old.folder).resolve().parent, out.resolve().parent}
    found = []
    for manifest in sorted(file for place in places for file in place.glob(f"*/{MANIFEST}")):
        with suppress(HeriError, KeyError, TypeError):  # It may be any program's manifest.
            other = Release(manifest.parent)
            steps = _history(other.header)[len(_history(old.header)) :]
            if (
                other.header.name == old.header.name
                and [step["from_version"] for step in steps[:1]] == [old.header.version]
                and every.isin(ids := read_ids(other.part("ids"))).sum() == len(ids)
                and len(ids) == len(every) - sum(step["posts"] for step in steps)
            ):
                found.append(other)
    return found


def forgotten_before(
    every: pd.Index, private: PrivateFolder | None, successors: list[Release]
) -> np.ndarray:
    """An old version still holds what was forgotten after it, which must not come back."""
    if private is None:
        lacking = [~every.isin(read_ids(each.part("ids"))) for each in successors]
        return np.any(lacking, axis=0)
    return every.isin(private.forgotten())


def next_major(old: Header, taken: list[str]) -> str:
    """The first major version above the old one and all that are taken."""
    return f"{max(int(version.split('.')[0]) for version in [old.version, *taken]) + 1}.0.0"


def next_header(old: Header, version: str, removed: int) -> Header:
    """It says how many posts went, and not which."""
    if not re.fullmatch(r"[0-9]+(\.[0-9]+){2}", version):
        raise HeriError(f"Write the new version as three numbers, such as 2.0.0, not {version!r}.")
    history = [*_history(old), {"from_version": old.version, "posts": removed}]
    # These two promises hold for any subset. A scheme that deals by a seed does not.
    still_holds = old.split_scheme in (OWNER_DISJOINT, BY_TIME)
    header = old.changed(
        version=version,
        split_scheme=old.split_scheme if still_holds else INHERITED,
        reviewed={},  # It was weighted for posts, and measured on some, that may now be gone.
        provenance={**old.provenance, "forgotten": history},
    )
    if version_key(header.version) <= version_key(old.version):
        raise HeriError(f"The new version must be above {old.version}, and {version} is not.")
    return header
