"""The raw text of each post in a table, whichever text columns the table has."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from heri_builders.text.cleaning import Sentence, post_sentences, text_sentences


class RawText(NamedTuple):
    title: str = ""
    description: str = ""
    tags: tuple[str, ...] = ()
    ready: str = ""

    def sentences(self) -> tuple[Sentence, ...]:
        if self.ready:
            return tuple(text_sentences(self.ready))
        return tuple(post_sentences(self.title, self.description, self.tags))


def raw_texts(posts: pd.DataFrame) -> list[RawText]:
    """A filled `text` cell stands in for the post's title, description and tags."""
    cells = posts.reindex(columns=["title", "description", "tags", "text"]).astype(object)
    return [_raw_text(*row) for row in cells.fillna("").itertuples(index=False)]


def _raw_text(title: object, description: object, tags: Iterable[str], ready: object) -> RawText:
    if str(ready).strip():
        return RawText(ready=str(ready))
    listed = (tags,) if isinstance(tags, str) else tuple(tags)
    return RawText(str(title), str(description), listed)
