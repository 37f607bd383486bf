"""A new version of a release, without some posts or without all the posts of their owners."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from heri_builders.cities.opening import open_city
from heri_builders.forget.history import forgotten_before, next_header, next_major, successors_of
from heri_builders.forget.owners import with_their_owners
from heri_builders.forget.recipes import private_folder_of
from heri_builders.pipeline.private import ORIGINS, SUFFIX
from heri_builders.pipeline.publishing import require_valid
from heri_spec.errors import HeriError
from heri_spec.graph import Multigraph
from heri_spec.io.paths import user_path
from heri_spec.release import Header, Release
from heri_spec.release.output import release_output
from heri_spec.release.selection import SelectedPart
from heri_spec.release.store import verify_release
from heri_spec.release.tables import read_ids
from heri_spec.release.writer import release_parts

_SHOWN_IDS = 5


@dataclass(frozen=True)
class Forgotten:
    """What `forget` wrote. Printed, it says what is left to do."""

    folder: Path
    version: str
    removed: list[str]  # The posts' IDs.
    remaining: int
    private_folder: Path | None  # Where the exclusions are kept, if there is a recipe.
    forgotten_before: int = 0  # How many of the removed an earlier `forget` had named.
    was_reviewed: bool = False  # Whether the old version records an accuracy.

    def __str__(self) -> str:
        later = (
            f"Later builds of the recipe leave them out: see {self.private_folder}. "
            f"Raise its `version` past {self.version} before the next."
            if self.private_folder
            else "No recipe was given or found, so nothing keeps them out of a later build. "
            "If there is one, run this again with --recipe."
        )
        again = (
            f", {self.forgotten_before:,} of them forgotten before" if self.forgotten_before else ""
        )
        accuracy = (
            "\nThe reviewed accuracy is left out, until a build works it out for these posts."
            if self.was_reviewed
            else ""
        )
        return (
            f"Wrote version {self.version} to {self.folder}: removed {len(self.removed):,} of "
            f"{len(self.removed) + self.remaining:,} posts{again}.\n{later}\n"
            "Earlier versions and their exports still hold them: withdraw those." + accuracy
        )


def forget(
    release: str | Path,
    ids: Iterable[str],
    out: str | Path,
    *,
    owners: bool = False,
    recipe: str | Path | None = None,
    version: str | None = None,
    overwrite: bool = False,
) -> Forgotten:
    """Write a release again without some posts. The others keep their values, links and splits.

    The manifest says how many posts went, and not which. Its `split_scheme` becomes "inherited",
    unless it is "owner_disjoint" or "by_time", which still hold. It has no reviewed accuracy.

    Args:
        release: The release's folder or zip.
        ids: The photo IDs of the posts.
        out: The new release's folder.
        owners: Remove every post of these posts' owners.
        recipe: The recipe whose later builds must leave them out. By default its private folder
            is looked for beside the release and in the working folder.
        version: By default the next major version.
        overwrite: Replace `out` if it is a release. It may be the old release itself; a built city
            then needs its recipe.
    """
    old, folder = open_city(user_path(release)), user_path(out)
    every = pd.Index(read_ids(old.part("ids")))
    gone = _chosen(every, [ids] if isinstance(ids, str) else list(map(str, ids)), old)
    file = user_path(recipe).absolute() if recipe else None
    private = private_folder_of(old, file, every[gone].tolist())
    gone, names = with_their_owners(old, every, gone, private) if owners else (gone, set())
    asked = every[gone].tolist()
    successors = successors_of(old, every, folder)
    gone |= forgotten_before(every, private, successors)
    if gone.all():
        raise HeriError(
            f"That would remove all {len(every):,} posts. Withdraw the release instead."
        )
    removed = every[gone].tolist()
    taken = [each.header.version for each in successors]
    taken += private.exclusions().versions if private else ()
    header = next_header(old.header, version or next_major(old.header, taken), len(removed))
    kept_in = private.path if private else None
    is_built = old.header.provenance.get("builder") == "recipe"
    if is_built and not private and folder.resolve() == old.folder.resolve():
        # Once the old release is gone, its posts could no longer be excluded from later builds.
        raise HeriError("To replace a built city in place, give its --recipe. Or name a new --out.")
    output = release_output(folder, overwrite, [file, kept_in])
    # New hashes would vouch for altered files.
    verify_release(old.folder)
    with output.staged() as staged:
        _write_rows(old, np.flatnonzero(~gone), header, staged)
        require_valid(staged)
        if private:
            private.exclude(set(asked), names, header.version)
    earlier = len(removed) - len(asked)
    remaining, was_reviewed = int((~gone).sum()), bool(old.header.reviewed)
    return Forgotten(folder, header.version, removed, remaining, kept_in, earlier, was_reviewed)


def _chosen(every: pd.Index, ids: list[str], release: Release) -> np.ndarray:
    if not ids:
        raise HeriError("Name at least one photo ID to forget.")
    if unknown := [post for post in dict.fromkeys(ids) if post not in every]:
        shown = ", ".join(repr(post[:80]) for post in unknown[:_SHOWN_IDS])
        raise HeriError(
            f"{release.header.name} {release.header.version} lacks {len(unknown):,} of these IDs: "
            f"{shown}{', ...' * (len(unknown) > _SHOWN_IDS)}. Nothing was changed. Correct them, "
            "or leave them out if they are gone already. A build lists each photo's ID in "
            f"{release.header.name}{SUFFIX}/{ORIGINS}."
        )
    return every.isin(ids)


def _write_rows(old: Release, rows: np.ndarray, header: Header, folder: Path) -> None:
    spec, parts = old.header.spec, {n: SelectedPart.of(p, rows) for n, p in old.parts.items()}
    with release_parts(folder, header, len(rows)) as writer:
        for name, part in parts.items():
            if part.record.files:
                part.write(spec, writer(name))
        # The unions of link types have no files, only counts.
        if parts.keys() >= spec.link_types.keys():
            graph = Multigraph(**{name: parts[name].links() for name in spec.link_types})
            for name in graph:
                if name not in spec.link_types:
                    writer(name).graph(name, graph[name])
