"""Matches a file's column names to the names that the caller expects."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from heri_spec.errors import HeriError

UNNAMED = "Unnamed: "
_PUNCTUATION = re.compile(r"[\W_]+")


def _loosely(name: str) -> str:
    """Without case, spaces and punctuation: R, for one, turns "Criteria i" into "Criteria.i"."""
    return _PUNCTUATION.sub("", unicodedata.normalize("NFKC", name).casefold())


class ExpectedNames:
    def __init__(self, expected: Iterable[str], aliases: Mapping[str, str]) -> None:
        self._spellings = {**aliases, **{name: name for name in expected}}

    @cached_property
    def _loose(self) -> dict[str, str | None]:
        loose: dict[str, str | None] = {}
        for spelling, name in self._spellings.items():
            key = _loosely(spelling)
            # A spelling that fits two names stands for neither.
            loose[key] = name if key and loose.get(key, name) == name else None
        return loose

    def match(self, header: str) -> str | None:
        if not self._spellings:
            return None
        return self._spellings.get(header) or self._loose.get(_loosely(header))

    def count(self, headers: Sequence[str]) -> int:
        return len({self.match(header) for header in headers} - {None})

    def rename(self, path: Path, headers: Sequence[str]) -> list[str]:
        """Distinct names for the columns, in the expected spelling where there is one."""
        given = [header.strip() or f"{UNNAMED}{i}" for i, header in enumerate(headers)]
        taken, renamed = set(given), {}
        for header in given:
            name = self.match(header)
            if name and name not in taken:
                renamed[header] = name
        for name, times in Counter(renamed.values()).items():
            if times > 1:
                rivals = " and ".join(repr(old) for old, new in renamed.items() if new == name)
                raise HeriError(
                    f"{path}: the columns {rivals} could each be {name!r}. "
                    f"Name the right one {name!r}."
                )
        names = [renamed.get(header, header) for header in given]
        last = {name: i for i, name in enumerate(names)}
        return [
            name if last[name] == i else f"{name} (column {i + 1})" for i, name in enumerate(names)
        ]
