"""What stays beside the recipe, for its maker alone: owners, exact places, captions, the secret."""

import json
import secrets
import shutil
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import pandas as pd

from heri_builders.pipeline.known_posts import KnownPosts
from heri_builders.pipeline.private_files import (
    PrivateFiles,
    read_if_present,
    read_origins,
    read_record,
)
from heri_builders.pipeline.recipe import read_recipe
from heri_builders.sources.harvest import owner_name
from heri_spec.errors import HeriError
from heri_spec.io.documents import Document, parse
from heri_spec.io.paths import user_path
from heri_spec.schema.spec import Version

SUFFIX = ".private"
OWNERS, EXCLUDED, SET_ASIDE = "owners.json", "excluded.json", "set_aside.csv"
ORIGINS, POSTS, SECRET = "origins.csv", "posts.parquet.gz", "secret.key"
EMPTIED_TEXTS = "emptied_texts.csv"
_MARKS, _ALIASES = "marks.parquet.gz", "aliases.parquet.gz"
# What `heri review` writes. Its pages can be made again at any time.
REVIEW, REVIEW_PAGES = "review", "review/pages"
_SECRET_BYTES = 32
T = TypeVar("T")


class _OwnerMap(Document):
    recipe: str = ""  # The name of the file that was last built.
    owners: dict[str, str] = {}


class Exclusions(Document):
    """What `forget` has removed, and the versions that it wrote."""

    recipe: str = ""
    posts: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    versions: tuple[Version, ...] = ()


def exact_places(recipe: str | Path) -> pd.DataFrame:
    """The columns id, lat and lon of the posts that a recipe has built, unrounded. Do not share.

    Args:
        recipe: The recipe's YAML file.
    """
    file = user_path(recipe)
    return PrivateFolder.of(file, read_recipe(file).name).posts()[["id", "lat", "lon"]]


class PrivateFolder(PrivateFiles):
    """The records of a recipe's builds, in `<name>.private` beside it."""

    def __init__(self, beside: Path, name: str, recipe: Path | None = None) -> None:
        super().__init__(beside / f"{name}{SUFFIX}")
        self._recipe = recipe

    @classmethod
    def of(cls, recipe: Path, name: str) -> "PrivateFolder":
        """The folder of a recipe's city, which is the same through any link to the recipe."""
        return cls(recipe.resolve().parent, name, recipe.absolute())

    @property
    def recipe(self) -> Path:
        """The recipe's file. Unless it was named, the one that was last built here."""
        return self._recipe or self.path.parent / self._recipe_name()

    def owners(self) -> dict[str, str]:
        """The owner of each post that any build has held, so that old releases are covered."""
        maps = (_owner_map(folder).owners for folder in reversed(self._all_folders))
        return {post: owner_name(owner) for owners in maps for post, owner in owners.items()}

    def exclusions(self) -> Exclusions:
        """All that has been forgotten, under any name of the recipe or its city."""
        lists = list(map(_exclusions, self._all_folders))
        return Exclusions(
            posts=tuple(post for each in lists for post in each.posts),
            owners=tuple(owner_name(owner) for each in lists for owner in each.owners),
            versions=tuple(version for each in lists for version in each.versions),
        )

    def refuse_stranded_exclusions(self) -> None:
        """Stop a first build that may be an old city's, renamed in both its file and its `name`."""
        if any((folder / OWNERS).exists() for folder in self._all_folders):
            return
        for folder in sorted(self.path.parent.glob(f"*{SUFFIX}/")):
            has_recipe = any((folder.parent / name).is_file() for name in _recipes_of(folder))
            if (folder / EXCLUDED).exists() and not has_recipe and folder not in self._all_folders:
                raise HeriError(
                    f"{folder} lists forgotten posts, and its recipe is gone. If this is the same "
                    f"city, rename that folder to {self.path.name}, so that they stay out. If it "
                    "is another city, move that folder elsewhere."
                )

    def posts(self) -> pd.DataFrame:
        """The id, exact lat and lon, caption, image, origin and licence of each built post."""
        posts = self._first(POSTS, read_record)
        if posts is None:
            raise HeriError(
                f"{self.path} does not hold the posts' places and captions yet. Build the recipe "
                "once, or copy that folder from where the city was built."
            )
        return posts

    def files(self, pattern: str) -> list[Path]:
        """The files that match, under any name of the recipe or its city."""
        return [file for folder in self._all_folders for file in sorted(folder.glob(pattern))]

    def forgotten(self) -> set[str]:
        """Every ID of every post that has been forgotten, by itself or with its owner."""
        excluded = self.exclusions()
        names = set(excluded.owners)
        of_owners = [post for post, owner in self.owners().items() if owner in names]
        return self.known_posts().all_names([*excluded.posts, *of_owners])

    def secret(self) -> bytes:
        """The key of the IDs that are made from rows. It is made when first asked for."""
        with self.locked():
            secret = self._first(SECRET, _read_secret) or secrets.token_bytes(_SECRET_BYTES)
            with self.writing(SECRET) as path:
                path.write_text(secret.hex())
        return secret

    def known_posts(self) -> KnownPosts:
        """By which a post is recognised after its row or file has been edited."""
        marks = self._first(_MARKS, read_record)
        known = KnownPosts() if marks is None else KnownPosts(marks)
        for folder in self._all_folders:
            if (aliases := read_if_present(folder / _ALIASES, read_record)) is not None:
                known = known.with_aliases(aliases.to_numpy().tolist())
        return known

    def recognise(self, posts: pd.DataFrame, published_ids: list[str]) -> KnownPosts:
        """Add a source's posts to those that are known, with the IDs that they are to get."""
        renamed = [(a, b) for a, b in zip(posts["id"], published_ids, strict=True) if a != b]
        with self.locked():
            known = self.known_posts().after_build(posts, self._unmarked_posts())
            known = known.with_aliases(renamed + [(b, a) for a, b in renamed])
            # In this order, a killed build only has to match the posts again.
            self.write_record(_ALIASES, known.aliases)
            self.write_record(_MARKS, known.marks)
        return known

    def adopt_exclusions(self, posts: pd.DataFrame, sources: Iterable[Path]) -> None:
        """Forget what another recipe has forgotten of a source's posts, since this may be its copy.

        Its private folder is looked for beside this one, and beside the files of the source.
        """
        places = {self.path.parent, *(source.resolve().parent for source in sources)}
        for file in sorted(file for at in places for file in at.glob(f"*{SUFFIX}/{EXCLUDED}")):
            if file.parent in self._all_folders:
                continue
            other = PrivateFolder(file.parent.parent, file.parent.stem)
            known, unmarked = other.known_posts(), other._unmarked_posts()
            if not known.has_any_of(posts, unmarked):
                continue
            # What this recipe has followed through edits needs no guess from a row's position.
            ours = self.known_posts()
            unmarked = unmarked[~unmarked["id"].isin(ours.all_names(posts["id"]))]
            names = known.in_other_source(other.forgotten(), posts, unmarked)
            gone = ours.all_names(names).intersection(posts["id"]) - self.forgotten()
            owners = set(other.exclusions().owners) - set(self.exclusions().owners)
            if gone or owners:
                self.exclude(gone, owners)

    def keep_posts(self, posts: pd.DataFrame, forgotten: set[str]) -> None:
        """Keep what the release holds back. Earlier builds' posts stay, unless forgotten."""
        held = posts[["id", "lat", "lon", "image", "origin", "licence"]]
        held = held.assign(caption=_captions(posts))
        with self.locked():
            owners = self.owners() | dict(zip(posts["id"], posts["owner"], strict=True))
            self._write_document(OWNERS, _OwnerMap(recipe=self._recipe_name(), owners=owners))
            every = pd.concat([self._first(POSTS, read_record), held])
            every = every.drop_duplicates("id", keep="last")
            self.write_record(POSTS, every[~every["id"].isin(forgotten)])
            # A photo's ID is a hash, so nothing else tells a person which file a post is.
            self.write_list(ORIGINS, posts[["id", "origin", "licence"]])

    def exclude(self, posts: set[str], owners: set[str], *versions: str) -> None:
        """Keep posts and owners out of later builds, and drop the posts' places and captions.

        The review pages go too, since they show the posts' photos.
        """
        with self.locked():
            # First, so that no kill leaves a page of a post that counts as forgotten.
            for folder in self._all_folders:
                if (folder / REVIEW_PAGES).exists():
                    shutil.rmtree(folder / REVIEW_PAGES)
            old = _exclusions(self.path)
            new = Exclusions(
                recipe=self._recipe_name(),
                posts=tuple(sorted(posts.union(old.posts))),
                owners=tuple(sorted(owners.union(old.owners))),
                versions=(*old.versions, *versions),
            )
            self._write_document(EXCLUDED, new)
            forgotten = self.known_posts().all_names(posts)
            for folder in self._all_folders:
                if (held := read_if_present(folder / POSTS, read_record)) is not None:
                    PrivateFiles(folder).write_record(POSTS, held[~held["id"].isin(forgotten)])

    @cached_property
    def _all_folders(self) -> list[Path]:
        """This one, then those of the recipe under another city name, or beside a link to it."""
        recipe, folders = self.recipe, [self.path]
        for file in (recipe.resolve(), recipe) if recipe != self.path.parent else ():
            for folder in sorted(file.parent.resolve().glob(f"*{SUFFIX}/")):
                if folder.name == self.path.name or file.name in _recipes_of(folder):
                    folders.append(folder)
        return list(dict.fromkeys(folders))

    def _recipe_name(self) -> str:
        return self._recipe.resolve().name if self._recipe else _owner_map(self.path).recipe

    def _first(self, name: str, read: Callable[[Path], T]) -> T | None:
        found = (read_if_present(folder / name, read) for folder in self._all_folders)
        return next((content for content in found if content is not None), None)

    def _unmarked_posts(self) -> pd.DataFrame:
        """The id, owner and origin of the last build's posts, if 0.1.0 made it."""
        posts = pd.DataFrame(columns=["id", "origin"], dtype=str)
        if not any((folder / _MARKS).exists() for folder in self._all_folders):
            posts = pd.concat(
                [posts, *(self._first(f, read_origins) for f in (ORIGINS, SET_ASIDE))]
            )
        owners = self.owners() if len(posts) else {}
        return posts.assign(owner=posts["id"].map(owners).astype(str)).dropna(subset="owner")

    def _write_document(self, name: str, document: Document) -> None:
        with self.writing(name) as path:
            path.write_bytes(document.model_dump_json(indent=1).encode())


def _captions(posts: pd.DataFrame) -> list[str]:
    """Each post's words as they were written."""
    parts = zip(*(posts[name] for name in ("text", "title", "description", "tags")), strict=True)
    return [
        text if isinstance(text, str) else "\n".join(filter(None, [title, words, ", ".join(tags)]))
        for text, title, words, tags in parts
    ]


def _recipes_of(folder: Path) -> tuple[str, str]:
    return _exclusions(folder).recipe, _owner_map(folder).recipe


def _exclusions(folder: Path) -> Exclusions:
    return parse(
        Exclusions, read_if_present(folder / EXCLUDED, _read_json) or {}, str(folder / EXCLUDED)
    )


def _owner_map(folder: Path) -> _OwnerMap:
    return parse(
        _OwnerMap, read_if_present(folder / OWNERS, _read_json) or {}, str(folder / OWNERS)
    )


def _read_json(path: Path) -> object:
    return json.loads(path.read_bytes())


def _read_secret(path: Path) -> bytes:
    secret = bytes.fromhex(path.read_text())
    if len(secret) != _SECRET_BYTES:
        raise ValueError(f"it has {len(secret)} bytes, not {_SECRET_BYTES}")
    return secret
