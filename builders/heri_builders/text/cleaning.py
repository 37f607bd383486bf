"""From a post's title, description and tags to the sentences that are worth encoding."""

import html
import unicodedata
import warnings
from collections.abc import Iterable
from typing import Literal, NamedTuple

from heri_builders.text.contacts import UNSPACED, without_contacts
from heri_spec.errors import needs_extra
from heri_spec.rules.leads import TAGS_LEAD, TITLE_LEAD

with needs_extra("build"):
    import regex
    from bs4 import BeautifulSoup, UnusualUsageWarning

# The rule of that name: `paper` also drops what is short, or only begins like noise.
Cleaning = Literal["paper", "gentle"]

_PAPER_MIN_WORDS = 3

# In scripts written without spaces, every character counts as a word.
_WORD = regex.compile(rf"[{UNSPACED}]|[\p{{L}}\p{{N}}][^\s{UNSPACED}]*")
_LETTER = regex.compile(r"\p{L}")

# Flickr strips the punctuation from tags, and machine tags hold IDs and exact coordinates.
_PRIVATE_TAG = regex.compile(r"(?i)^(?:https?|www)|[0-9]{6}n[0-9]{2}$|^\w+:\w+=")
_PROFILE_LINK = regex.compile(r"(?i)flickr\.com/(?:people|photos)/[^/]+/?$|[/=]User(?:_talk)?:")
_LINE_TAG = regex.compile(r"(?i)</?(?:br|p|div|li|t[dhr]|h[1-6]|blockquote)\b")
# The two joiners are part of the spelling in Persian and in Indian scripts.
_INVISIBLE = regex.compile(r"[[\p{Cc}\p{Cs}\p{Cf}]--[\s\u200c\u200d]]", regex.VERSION1)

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
_FILE_PREFIX = r"_?(?:(?:mv)?img|dsc[a-z]?|imgp|pxl|mmexport)(?![a-z])|(?-i:_?[A-Z]{1,4})[_-]?\d{4}"
_FILE_NAME = regex.compile(
    rf"""(?ix)^\W*(?:
      (?!(?:AD|AH|BC|BCE|CE)[0-9]{{4}}(?:-[0-9]{{2,4}})?(?![\w-]|\.\w))    # a year
      (?:{_FILE_PREFIX}|[0-9]{{8}}[_-][0-9])(?:[_-]?[0-9a-z]*[0-9])*+
      (?:_[a-z]\b)?(?:\.[a-z]{{3,4}}\b)?
    | [0-9a-f]{{8}}-[0-9a-f -]{{27}}(?:\.[a-z]{{3,4}}\b)?
    | [\w-]*\.(?:jpe?g|png|heic|tiff?)\b
    )[\s_:,-]*"""
)
_CREDIT = regex.compile(rf"(?i:[^\w©]*(?:©|(?:{_ADVERTS})(?![a-z])))")
# These only begin like a credit. After "photo by the", a capital letter may be a person's name.
_NO_CREDIT = (
    r"(?i:[^\w©]*(?:visit|see|check out|like) our lady\b)"
    r"|(?i:[^\w©]*photo(?:graph)? by (?:the |(?:night|day|moonlight)(?![\w.-]*\w)))\P{Lu}*$"
)
_GENTLE_CREDIT = regex.compile(rf"(?!{_NO_CREDIT}){_CREDIT.pattern}")
_CLOSING_CREDIT = regex.compile(
    r"(?:©.*|\b(?i:photo|foto|credit)s?: \p{Lu}[\w'’.-]*(?: \p{Lu}[\w'’.-]*)+\W*)$"
)
# A brand alone, or with a model: "Olympus from the sea" is a caption.
_CAMERA_MODEL = regex.compile(
    rf"(?i)\W*(?:{_CAMERAS})(?![a-z])"
    r"(?:\W*$| digital camera|(?: [a-z-]+)?(?: [a-z-]+\d| ?\d{1,3}(?!\d)))"
)
# By the reason that a build gives for dropping a sentence which begins like this.
_NOISE = {
    "gentle": {"camera": _CAMERA_MODEL, "advert_or_credit": _GENTLE_CREDIT},
    "paper": {
        "file_name": regex.compile(rf"(?i)\W*(?:{_FILE_PREFIX})"),
        "camera": regex.compile(rf"(?i)\W*(?:{_CAMERAS})(?![a-z])"),
        "advert_or_credit": _CREDIT,
        "begins_with_number": regex.compile(r"\W*\d"),
    },
}


class Sentence(NamedTuple):
    """The user's own words, and the English words that introduce a title or tags."""

    words: str
    lead: str = ""

    def __str__(self) -> str:
        return self.lead + self.words


class Cleaner:
    """Cleans the fields of one post, and notes in `reasons` why it dropped what it did."""

    def __init__(self, cleaning: Cleaning = "gentle") -> None:
        self._cleaning = cleaning
        self.reasons: set[str] = set()

    def post(self, title: str, description: str, tags: Iterable[str]) -> list[Sentence]:
        """The description's sentences, then the title's, then one that lists the tags."""
        titles = [Sentence(words) for words in self._split(title)]
        titles[:1] = [Sentence(first.words, TITLE_LEAD) for first in titles[:1]]
        listed = ", ".join(dict.fromkeys(filter(None, map(self._tag, tags))))
        sentences = [*self.text(description), *filter(self._is_long_enough, titles)]
        return [*sentences, Sentence(listed, TAGS_LEAD)] if listed else sentences

    def text(self, text: str) -> list[Sentence]:
        """The sentences of running text, which may be HTML or an earlier build's `revised_text`."""
        return list(filter(self._is_long_enough, map(_part_lead, self._split(text))))

    def _split(self, markup: str) -> list[str]:
        parts = (" ".join(part.split()) for part in _SENTENCE_END.split(self._plain_text(markup)))
        return list(filter(None, map(self._without_noise, filter(None, parts))))

    def _without_noise(self, words: str) -> str:
        if self._cleaning == "gentle" and (name := _FILE_NAME.match(words)):
            self.reasons.add("file_name")
            words = words[name.end() :]
        if not self._has_letters(words):
            return ""
        for reason, noise in _NOISE[self._cleaning].items():
            if noise.match(words):
                self.reasons.add(reason)
                return ""
        if self._cleaning == "gentle" and (credit := _CLOSING_CREDIT.search(words)):
            self.reasons.add("advert_or_credit")
            return words[: credit.start()].rstrip(" ([|,-–—")
        return words

    def _tag(self, tag: str) -> str:
        if _PRIVATE_TAG.search(html.unescape(tag).strip()):
            self.reasons.add("contact_details")
            return ""
        words = " ".join(self._plain_text(tag).split())
        return words if self._has_letters(words) else ""

    def _plain_text(self, markup: str) -> str:
        text = _without_html(markup) if "<" in markup else html.unescape(markup)
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
        public = without_contacts(text)
        if public != text:
            self.reasons.add("contact_details")
        elif markup.strip() and not text.strip():
            self.reasons.add("no_words")
        return public

    def _has_letters(self, words: str) -> bool:
        found = bool(_LETTER.search(words))
        if words and not found:
            self.reasons.add("no_words")
        return found

    def _is_long_enough(self, sentence: Sentence) -> bool:
        if self._cleaning == "paper" and count_words(str(sentence)) < _PAPER_MIN_WORDS:
            self.reasons.add("too_short")
            return False
        return True


def post_sentences(title: str, description: str, tags: Iterable[str]) -> list[Sentence]:
    """A post's sentences, as a build with the default rules cleans them."""
    return Cleaner().post(title, description, tags)


def count_words(text: str) -> int:
    """In a script without spaces, a character is a word."""
    return len(_WORD.findall(text))


def join_sentences(sentences: Iterable[Sentence]) -> str:
    """One line, with a full stop between sentences that lack one."""
    texts = [str(sentence) for sentence in sentences]
    closed = [text if text[-1] in ".!?。！？।؟" else f"{text}." for text in texts[:-1]]
    return " ".join(closed + texts[-1:])


def _part_lead(text: str) -> Sentence:
    lead = next((lead for lead in (TITLE_LEAD, TAGS_LEAD) if text.startswith(lead)), "")
    return Sentence(text.removeprefix(lead), lead)


def _without_html(markup: str) -> str:
    with warnings.catch_warnings(action="ignore", category=UnusualUsageWarning):
        page = BeautifulSoup(_LINE_TAG.sub(r"\n\g<0>", markup), "html.parser")
    for link in page.find_all("a", href=_PROFILE_LINK):  # Its text is a user's name.
        link.clear()
    return page.get_text()
