"""Which of `English`, `Local_Lang` and `Other_Lang` a sentence sets."""

import os
from functools import cache
from typing import NamedTuple

import numpy as np

from heri_spec.errors import HeriError, needs_extra

with needs_extra("build"):
    from lingua import (
        ConfidenceValue,
        IsoCode639_1,
        Language,
        LanguageDetector,
        LanguageDetectorBuilder,
    )

# The flags only ask "English, local or neither", so a few languages of each family stand in for
# all the others. All 75 of lingua's take over 1 GB, and are wrong more often on short titles.
_COMMON = ("en", "ar", "de", "es", "fr", "id", "it", "ja", "nl", "pl", "pt", "ru", "sv", "tr", "zh")
_ALIASES = {"no": "nb"}
# Titles and tags are a few words, often names: another language has to be clearly more likely.
_PRIOR_ODDS = 2.0
_MAX_CHARACTERS = 1000
_FIRST_PROCESS = os.getpid()


class Flags(NamedTuple):
    english: bool
    local: bool
    other: bool


@cache
def language_of(code: str) -> Language:
    """The language with an ISO 639-1 code."""
    try:
        return Language.from_iso_code_639_1(IsoCode639_1.from_str(_ALIASES.get(code, code)))
    except ValueError:
        known = sorted(language.iso_code_639_1.name.lower() for language in Language.all())
        raise HeriError(
            f"The language {code!r} cannot be detected. Give one of these ISO 639-1 codes: "
            f"{', '.join(known)}. If the city's language is not among them, give 'en': its "
            "sentences then set Other_Lang."
        ) from None


def detect(sentences: list[str], local_code: str) -> dict[str, np.ndarray]:
    """Each sentence's flags. Where the local language is English, it sets the first two."""
    openings = [sentence[:_MAX_CHARACTERS] for sentence in sentences]
    detector, local = _detector(local_code), language_of(local_code)
    if os.getpid() == _FIRST_PROCESS:
        guesses = detector.compute_language_confidence_values_in_parallel(openings)
    else:  # lingua's threads do not survive a fork, which would wait for them for ever.
        guesses = list(map(detector.compute_language_confidence_values, openings))
    return {"flags": np.array([_flags(of_sentence, local) for of_sentence in guesses])}


def _flags(guesses: list[ConfidenceValue], local: Language) -> Flags:
    # Rounded, because lingua adds its terms in an order that changes from run to run.
    scores = {
        guess.language: round(guess.value, 6)
        * (_PRIOR_ODDS if guess.language in (Language.ENGLISH, local) else 1)
        for guess in guesses
    }
    best = max(scores.values())
    is_english = scores[Language.ENGLISH] == best > 0
    is_local = scores[local] == best > 0
    return Flags(is_english, is_local, not (is_english or is_local))


@cache
def _detector(local_code: str) -> LanguageDetector:
    languages = {language_of(code) for code in (*_COMMON, local_code)}
    if language_of(local_code) == Language.JAPANESE:
        languages.remove(Language.CHINESE)  # Or it would claim every name written in kanji.
    return LanguageDetectorBuilder.from_languages(*languages).build()
