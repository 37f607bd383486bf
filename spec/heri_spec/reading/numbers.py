"""Numbers and truth values in the spellings of spreadsheets and R."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heri_spec.reading.parsed import Parsed, flags, judged, matches, only, tidied

LARGEST_EXACT_FLOAT = 2**53
_EXPONENT = r"(e[+-]?\d+)?"
_LEAD = r"[1-9]\d{0,2}"
_WITH_POINT = rf"[+-]?(((\d+|{_LEAD}([, ]\d{{3}})+)(\.\d*)?|\.\d+){_EXPONENT}|inf|infinity)"
_WITH_COMMA = rf"[+-]?(\d*|{_LEAD}([. ]\d{{3}})+),\d+{_EXPONENT}"
_TRUE = ["true", "t", "yes", "y", "1", "1.0", "1,0", "vero", "wahr", "vrai", "waar"]
_FALSE = ["false", "f", "no", "n", "0", "0.0", "0,0", "falso", "falsch", "faux", "onwaar"]


def floats(text: pa.Array, below_thousand: bool = False) -> Parsed:
    text = tidied(text)
    point, comma = matches(text, _WITH_POINT), matches(text, _WITH_COMMA)
    doubtful = point & comma & (not below_thousand)
    if comma.any() and not below_thousand:
        # "1,234" is settled only by a column whose other cells all have decimal commas.
        has_point = point & flags(pc.match_substring(text, "."))
        if (comma & ~point).any():
            doubtful = (doubtful & has_point.any()) | matches(text, rf"[+-]?{_LEAD}\.\d{{3}}")
    as_comma = pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")
    plain = pc.if_else(pa.array(comma), as_comma, pc.replace_substring(text, ",", ""))
    plain = only(pc.replace_substring(plain, " ", ""), (point | comma) & ~doubtful)
    return judged(
        text,
        plain.cast(pa.float64()),
        "is not a number. Write it in digits alone, as in 12.5, or leave the cell empty.",
        doubtful,
        "could have a decimal mark or a thousands mark. Write it as in 1.2340 or 1234.",
    )


def integers(text: pa.Array) -> Parsed:
    text = tidied(text)
    numbers = floats(text)
    value = numbers.values.to_numpy(zero_copy_only=False)
    whole = (value == np.floor(value)) & (np.abs(value) < LARGEST_EXACT_FLOAT)
    # Long runs of digits are exact only if they never become floats.
    digits = only(text, matches(text, r"-?\d{1,18}|-?[1-8]\d{18}")).cast(pa.int64())
    values = pc.coalesce(digits, only(numbers.values, whole).cast(pa.int64()))
    doubtful = np.zeros(len(text), bool)
    doubtful[numbers.bad] = numbers.ambiguous
    doubtful &= matches(text, rf"[+-]?{_LEAD}[.,]\d{{3}}")
    # "1.000" is one to some and a thousand to others.
    doubtful |= matches(text, rf"[+-]?{_LEAD}\.000")
    return judged(
        text,
        only(values, ~doubtful),
        "is not a whole number. Write it in digits alone, as in 12, or leave the cell empty.",
        doubtful,
        "could have a decimal mark or a thousands mark. Write it in digits alone.",
    )


def booleans(text: pa.Array) -> Parsed:
    text = pc.ascii_lower(tidied(text))
    true = pc.is_in(text, pa.array(_TRUE))
    values = only(true, flags(true) | flags(pc.is_in(text, pa.array(_FALSE))))
    return judged(text, values, "is neither true nor false. Write True or False.")
