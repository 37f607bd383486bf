"""From a post's title, description and tags to the sentences that are worth encoding."""

import html
import unicodedata
import warnings
from collections.abc import Iterable
from typing import NamedTuple

from heri_spec.errors import needs_extra

with needs_extra("build"):
    import regex
    from bs4 import BeautifulSoup, UnusualUsageWarning

TITLE_LEAD = "It has title of "
TAGS_LEAD = "It has tags of "
MIN_WORDS = 3

# In scripts written without spaces, every character counts as a word and ends an address.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_WORD = regex.compile(rf"[{_UNSPACED}]|[\p{{L}}\p{{N}}][^\s{_UNSPACED}]*")
_LETTER = regex.compile(r"\p{L}")

_NAME = rf"[^\W{_UNSPACED}]"
_URL_TAIL = r"""[^\s<>"，。！？、；）]*(?<![.,;:!?)])"""
_PRIVATE = regex.compile(
    rf"""
      (?:(?:https?|ftp)://|www\.){_URL_TAIL}
    | [0-9]{{1,20}}(?:@|%40)N[0-9]{{2}}                                # a Flickr user ID
    | (?:mailto:)?(?:{_NAME}|[.+'-]){{1,64}}@(?:{_NAME}|-){{1,63}}(?:\.(?:{_NAME}|-){{2,63}})+
    | (?<![a-z0-9-])(?:[a-z0-9-]{{1,63}}\.){{1,5}}                     # a bare host name
      (?: (?-i:[a-z]{{2,12}})/{_URL_TAIL}
        | (?:com|net|org|edu|gov|info|biz|(?-i:cn|de|es|eu|fr|io|it|jp|nl|ru|tw|uk))(?![a-z0-9]) )
    | (?<!\w)@[a-z0-9_](?:\.?[a-z0-9_])*                               # a handle
    """,
    regex.IGNORECASE | regex.VERBOSE,
)
# Flickr strips the punctuation from tags, and machine tags hold IDs and exact coordinates.
_PRIVATE_TAG = regex.compile(r"(?i)^(?:https?|www)|[0-9]{6}n[0-9]{2}$|^\w+:\w+=")
_PROFILE_LINK = regex.compile(r"(?i)flickr\.com/(?:people|photos)/[^/]+/?$|[/=]User(?:_talk)?:")
_LINE_TAG = regex.compile(r"(?i)</?(?:br|p|div|li|t[dhr]|h[1-6]|blockquote)\b")
_INVISIBLE = regex.compile(r"[[\p{Cc}\p{Cs}\ufeff\u200b]--\s]", regex.VERSION1)

_SENTENCE_END = regex.compile(
    r"\n|(?<=[。！？।؟])|(?<=[.!?])(?<!\b(?:\p{Lu}|Sts?|Sta|Ste|Mt|Mrs?|Dr|No|ca?|e\.g|i\.e)\.)\s"
)
_CAMERAS = (
    "canon|nikon|nikkor|sony|fuji ?film|olympus|panasonic|lumix|pentax|ricoh|leica|kodak|minolta"
    "|konica|hasselblad|mamiya|samsung|huawei|xiaomi|iphone|gopro|dji|sigma|tamron|zeiss"
)
_ADVERTS = (
    "follow (?:me|us|on)|(?:visit|see|check out|like) (?:my|our)|buy|subscribe|click|contact me"
    "|please (?:follow|visit|contact|do not|don't)|prints? (?:are )?available|all rights reserved"
    "|copyright|photo(?:graph)? by|processed with"
)
_NOISE = regex.compile(
    rf"""(?i)[^\w©]*(?:[\d©]|(?:{_CAMERAS}|{_ADVERTS})(?![a-z])"""
    r"|_?(?:(?:mv)?img|dsc[a-z]?|imgp|pxl|mmexport)(?![a-z])|(?-i:_?[A-Z]{1,4})[_-]?\d{4})"
)


class Sentence(NamedTuple):
    """The user's own words, and the English words that introduce a title or tags."""

    words: str
    lead: str = ""

    def __str__(self) -> str:
        return self.lead + self.words


def count_words(text: str) -> int:
    return len(_WORD.findall(text))


def post_sentences(title: str, description: str, tags: Iterable[str]) -> list[Sentence]:
    """The description's sentences, then the title's, then one that lists the tags."""
    titles = [Sentence(words) for words in _split(title) if not _NOISE.match(words)]
    titles[:1] = [Sentence(first.words, TITLE_LEAD) for first in titles[:1]]
    listed = ", ".join(dict.fromkeys(filter(None, map(_clean_tag, tags))))
    sentences = [*text_sentences(description), *filter(_is_long_enough, titles)]
    return [*sentences, Sentence(listed, TAGS_LEAD)] if listed else sentences


def text_sentences(text: str) -> list[Sentence]:
    """The sentences of running text, which may be HTML or an earlier build's `revised_text`."""
    sentences = (_part_lead(words) for words in _split(text) if not _NOISE.match(words))
    return list(filter(_is_long_enough, sentences))


def join_sentences(sentences: Iterable[Sentence]) -> str:
    texts = [str(sentence) for sentence in sentences]
    closed = [text if text[-1] in ".!?。！？।؟" else f"{text}." for text in texts[:-1]]
    return " ".join(closed + texts[-1:])


def _is_long_enough(sentence: Sentence) -> bool:
    return count_words(str(sentence)) >= MIN_WORDS


def _part_lead(text: str) -> Sentence:
    lead = next((lead for lead in (TITLE_LEAD, TAGS_LEAD) if text.startswith(lead)), "")
    return Sentence(text.removeprefix(lead), lead)


def _split(markup: str) -> list[str]:
    parts = (" ".join(part.split()) for part in _SENTENCE_END.split(_plain_text(markup)))
    return [part for part in parts if _LETTER.search(part)]


def _clean_tag(tag: str) -> str:
    words = " ".join(_plain_text(tag).split())
    return words if _LETTER.search(words) and not _PRIVATE_TAG.search(words) else ""


def _plain_text(markup: str) -> str:
    text = _without_html(markup) if "<" in markup else html.unescape(markup)
    return _PRIVATE.sub(" ", unicodedata.normalize("NFC", _INVISIBLE.sub("", text)))


def _without_html(markup: str) -> str:
    with warnings.catch_warnings(action="ignore", category=UnusualUsageWarning):
        page = BeautifulSoup(_LINE_TAG.sub(r"\n\g<0>", markup), "html.parser")
    for link in page.find_all("a", href=_PROFILE_LINK):  # Its text is a user's name.
        link.clear()
    return page.get_text()
