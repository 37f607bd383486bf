"""Recognising a post from one build to the next, although its ID has changed.

An ID that is made from a row or a file changes when that is edited, and a forgotten post would
come back under it. So each post leaves marks, which are hashes of its fields. A new ID whose marks
match those of an ID that has gone is the same post.
"""

import hashlib
import hmac
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from heri_builders.sources.harvest import unknown_owner
from heri_spec.errors import HeriError

_WORDS = ("title", "description", "tags", "text")
_FIELDS = ("owner", *_WORDS)
_MARKS = ("id", "minute", "place", *_FIELDS)
_DIGITS = 16
_ANY_OF = "any of "
# Those of rows and of photos. An ID that the source gives stays when its post is edited.
_CONTENT_ID = re.compile("[rp][0-9a-f]{16}")
# One that may be no more than a row's number, such as 17 or post_017.
_COUNTER = r"\D*\d{1,7}"


def keyed_id(content_id: str, secret: bytes) -> str:
    """An ID that nobody without the secret can test a guess of the post's content against."""
    return "k" + hmac.new(secret, content_id.encode(), "sha256").hexdigest()[:_DIGITS]


def is_keyed(post_id: str) -> bool:
    """Whether an ID has the form that `keyed_id` gives."""
    return bool(re.fullmatch(f"k[0-9a-f]{{{_DIGITS}}}", post_id))


@dataclass(frozen=True)
class KnownPosts:
    """What the builds of a recipe have seen. The marks' IDs are the source's, never keyed."""

    marks: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=_MARKS, dtype=str))
    # Whatever is decided about `name` holds for `also` too.
    aliases: pd.DataFrame = field(default_factory=lambda: _aliases([]))

    def with_aliases(self, pairs: Iterable[tuple[str, str]]) -> "KnownPosts":
        """With further pairs of `name` and `also`."""
        aliases = pd.concat([self.aliases, _aliases(pairs)]).drop_duplicates()
        return KnownPosts(self.marks, aliases)

    def all_names(self, ids: Iterable[str]) -> set[str]:
        """These IDs, and every other that their posts have had or now have."""
        return _reached(ids, self._also)

    def among(self, ids: Iterable[str], present: Iterable[str]) -> dict[str, str]:
        """For each ID, the one that its post has among those present, where that is certain."""
        here, found = set(present), {}
        certain = {name: also for name, also in self._also.items() if not name.startswith(_ANY_OF)}
        for post in ids:
            names = {post} if post in here else _reached([post], certain) & here
            if len(names) == 1:
                found[post] = names.pop()
        return found

    def has_any_of(self, posts: pd.DataFrame, unmarked: pd.DataFrame) -> bool:
        """Whether these posts are from the source of the known ones, at least in part."""
        marks = _marks_of(posts)
        return bool(
            _is_among(marks, self.marks, ["minute", "place"]).any()
            or _is_same_but_for_time(marks, self.marks).any()
            or _is_among(posts, unmarked, ["id", "owner"]).any()
        )

    def in_other_source(
        self, ids: Iterable[str], posts: pd.DataFrame, unmarked: pd.DataFrame
    ) -> set[str]:
        """Every name of these known posts, with those that they have among another's `posts`."""
        marks = _marks_of(posts)
        # Each table numbers its rows for itself. Where a number names another post there, that
        # post goes by a stand-in, and so is matched by its marks alone.
        same_time = _is_among(marks, self.marks, ["id", "minute"])
        agrees = same_time | _is_same_but_for_time(marks, self.marks)
        is_taken = marks["id"].str.fullmatch(_COUNTER) & marks["id"].isin(self.marks["id"])
        stand_ins = {post: "r" + _mark(post) for post in marks["id"][is_taken & ~agrees]}
        renamed = [stand_ins.get(post, post) for post in posts["id"]]
        posts = posts.assign(owner=_known_owners(posts), id=renamed)
        names = self.after_build(posts, unmarked).all_names(ids)
        matched = {post for post, stand_in in stand_ins.items() if stand_in in names}
        return names.difference(stand_ins) | matched

    def after_build(self, posts: pd.DataFrame, unmarked: pd.DataFrame) -> "KnownPosts":
        """With a source's posts, each tied to the earlier post that it is an edit of.

        `unmarked` has the id, owner and origin of posts built by 0.1.0, which kept no marks.
        """
        marks = _marks_of(posts)
        _refuse_renumbering(self.marks, marks)
        gone = self.marks[~self.marks["id"].isin(marks["id"])]
        new = marks[~marks["id"].isin(self.marks["id"]) & ~marks["id"].isin(unmarked["id"])]
        matches = list(_by_marks(gone, new))
        matches += _by_origin(unmarked[~unmarked["id"].isin(posts["id"])], posts, new["id"])
        replaced = [post for earlier, _ in matches for post in earlier]
        kept = pd.concat([gone[~gone["id"].isin(replaced)], marks], ignore_index=True)
        pairs = (pair for match in matches for pair in _tied(*match))
        return KnownPosts(kept, self.aliases).with_aliases(pairs)

    @cached_property
    def _also(self) -> dict[str, list[str]]:
        also = defaultdict(list)
        for name, other in self.aliases.to_numpy().tolist():
            also[name].append(other)
        return also


# The IDs of earlier posts, and those of the new posts that they may have become.
Match = tuple[list[str], list[str]]


def _reached(ids: Iterable[str], also: dict[str, list[str]]) -> set[str]:
    found = set(ids)
    waiting = list(found)
    while waiting:
        new = set(also.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return found


def _marks_of(posts: pd.DataFrame) -> pd.DataFrame:
    # Saving a table from a spreadsheet can cost it its seconds and its last decimals.
    fields = {
        "minute": posts["taken"].to_numpy().astype("datetime64[m]").astype(str),
        "place": (
            f"{lat:.5f} {lon:.5f}" for lat, lon in zip(posts["lat"], posts["lon"], strict=True)
        ),
        "owner": _known_owners(posts),
        "tags": map(",".join, posts["tags"]),
        **{name: posts[name].fillna("") for name in ("title", "description", "text")},
    }
    marks = {name: list(map(_mark, texts)) for name, texts in fields.items()}
    return pd.DataFrame({"id": posts["id"].tolist(), **marks}, columns=_MARKS, dtype=str)


def _mark(text: str) -> str:
    return text and hashlib.sha256(text.encode(errors="replace")).hexdigest()[:_DIGITS]


def _known_owners(posts: pd.DataFrame) -> pd.Series:
    return posts["owner"].mask(posts["owner"] == posts["id"].map(unknown_owner), "")


def _is_among(rows: pd.DataFrame, others: pd.DataFrame, key: list[str]) -> np.ndarray:
    return pd.MultiIndex.from_frame(rows[key]).isin(pd.MultiIndex.from_frame(others[key]))


def _is_same_but_for_time(marks: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """Whether the other post of each one's ID has its owner, and its place or its words."""
    has_words = (marks[list(_WORDS)] != "").any(axis=1).to_numpy()
    same_words = has_words & _is_among(marks, others, ["id", *_FIELDS])
    return same_words | _is_among(marks, others, ["id", "owner", "place"])


def _refuse_renumbering(before: pd.DataFrame, now: pd.DataFrame) -> None:
    """Exclusions, corrections and earlier releases name posts by ID, so an ID must not move."""
    before, now = (marks[marks["id"].str.fullmatch(_COUNTER)] for marks in (before, now))
    # Many posts share a day and a landmark. That says nothing of an ID that keeps owner and words.
    same_fields = set(now["id"][_is_among(now, before, ["id", *_FIELDS])])
    for key, exempt in ((["minute", "place"], same_fields), (["minute", "place", *_FIELDS], set())):
        left = before[~_is_among(before, now, ["id", *key])]
        came = now[~_is_among(now, before, ["id", *key])]
        changed = (set(left["id"]) & set(came["id"])) - exempt
        moved = {*left["id"][_is_among(left, came, key)], *came["id"][_is_among(came, left, key)]}
        # An edit of many rows can give a few of them what another had.
        if len(changed & moved) > len(changed) / 2:
            raise HeriError(
                f"The posts have been numbered anew: the ID {min(changed & moved)!r} named another "
                "post in an earlier build. Forgotten posts would come back, and corrections would "
                "go to the wrong ones. Put the old IDs back, or delete the table's `id` or `index` "
                "column: the build then makes IDs that last."
            )


def _by_marks(gone: pd.DataFrame, new: pd.DataFrame) -> Iterator[Match]:
    """Posts of one time and place, the most alike first. Then posts that have only moved."""
    sizes = range(len(_FIELDS), -1, -1)
    keys = [("minute", "place", *same) for size in sizes for same in combinations(_FIELDS, size)]
    for key in [*keys, ("minute", *_FIELDS)]:
        if gone.empty or new.empty:
            return
        matches = []
        earlier_by_key, later_by_key = _grouped(gone, key), _grouped(new, key)
        for values in sorted(earlier_by_key.keys() & later_by_key.keys()):
            earlier, later = earlier_by_key[values], later_by_key[values]
            same_words = any(v for name, v in zip(key, values, strict=True) if name in _WORDS)
            owners_fit = "owner" in key or not (any(earlier.values()) and any(later.values()))
            is_alike = same_words or (owners_fit and "place" in key)
            is_same = key == keys[0]
            if is_same or (is_alike and any(map(_CONTENT_ID.fullmatch, [*earlier, *later]))):
                matches.append((list(earlier), list(later)))
        gone = gone[~gone["id"].isin([post for earlier, _ in matches for post in earlier])]
        new = new[~new["id"].isin([post for _, later in matches for post in later])]
        yield from matches


def _grouped(marks: pd.DataFrame, key: tuple[str, ...]) -> dict[tuple[str, ...], dict[str, str]]:
    """For each value of the key, the owner's mark by ID."""
    groups: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for post, owner, *values in marks[["id", "owner", *key]].to_numpy().tolist():
        groups[tuple(values)][post] = owner
    return groups


def _by_origin(gone: pd.DataFrame, posts: pd.DataFrame, new_ids: pd.Series) -> list[Match]:
    """A new post in the very row or file of one that has gone, unless it is a stranger's."""
    earlier = gone.assign(owner=_known_owners(gone))
    later = posts.assign(owner=_known_owners(posts))[posts["id"].isin(new_ids)]
    pairs = earlier.merge(later, on="origin", suffixes=("", "_now"))
    pairs = pairs[(pairs["owner"] == pairs["owner_now"]) | (pairs["owner"] == "")]
    ids = pairs[["id", "id_now"]].to_numpy().tolist()
    return [([old], [new]) for old, new in ids if any(map(_CONTENT_ID.fullmatch, (old, new)))]


def _tied(earlier: list[str], later: list[str]) -> list[tuple[str, str]]:
    if len(earlier) == len(later) == 1:
        return [(earlier[0], later[0]), (later[0], earlier[0])]
    # Nothing tells which became which, so if any was forgotten, all are. This goes one way only:
    # forgetting one of the later posts must not take the others with it.
    any_of_them = _ANY_OF + _mark(repr(earlier))
    return [(post, any_of_them) for post in earlier] + [(any_of_them, post) for post in later]


def _aliases(pairs: Iterable[tuple[str, str]]) -> pd.DataFrame:
    return pd.DataFrame(list(pairs), columns=["name", "also"], dtype=str)
