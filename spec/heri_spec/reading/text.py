"""A text file as UTF-8, however it was saved, and what to say when it is not text."""

import csv
import gzip
import io
import mmap
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from heri_spec.errors import DamagedFileError, blamed_on
from heri_spec.reading.limits import MAX_ROW_BYTES, MAX_UNPACKED_BYTES, check_at_most

UTF_8 = "utf-8"
# In short texts no detector can tell all the code pages apart, so it chooses among few.
USUAL_ENCODINGS = (UTF_8, "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# What Excel saves as "CSV" where Windows is set to these languages. Elsewhere it is cp1252.
CODE_PAGES = {
    "cp1250": "bs cs hr hu pl ro sk sl sq",
    "cp1251": "be bg kk mk mn ru sr uk",
    "cp1253": "el",
    "cp1254": "az tr",
    "cp1255": "he",
    "cp1256": "ar fa ur",
    "cp1257": "et lt lv",
    "cp1258": "vi",
    "cp874": "th",
    "cp932": "ja",
    "cp949": "ko",
    "gb18030": "zh",
    "big5hkscs": "zh",
}
SAVE_AS_TEXT = 'Save it as UTF-8 text (in Excel: File, Save As, "CSV UTF-8").'
_EXAMINED_BYTES = 1 << 20
_UNPACKED_AT_ONCE = 1 << 24
# chardet can rate a wrong code page somewhat above the right one, but hardly twice as high.
_CLEARLY_LIKELIER = 2
# Bytes beyond ASCII, with the few plain words that stand between and around them.
_AROUND = 20
_PASSAGE = re.compile(rb"(?:[\x80-\xff]+[ -~]{0,%d})+" % _AROUND)
_ASCII = bytes(range(128))


def encoding_of(
    data: bytes, expected: Sequence[str] = USUAL_ENCODINGS, unexpected: Iterable[str] = ()
) -> str:
    """The likeliest of `expected`, unless one of `unexpected` is clearly likelier."""
    if not (sample := _telling_passage(data)):
        return UTF_8
    import chardet  # Slow to import, and most tables are plain.

    ranked = chardet.detect_all(
        sample,
        ignore_threshold=True,
        include_encodings=["ascii", *expected, *unexpected],
        max_bytes=_EXAMINED_BYTES,
        compat_names=False,
        no_match_encoding=None,
    )
    best = max(
        ranked,
        key=lambda each: (
            each["confidence"] * (_CLEARLY_LIKELIER if each["encoding"] in expected else 1)
        ),
    )["encoding"]
    # UTF-8 is checked as it is read, so a byte outside the sample cannot be misread.
    return UTF_8 if best is None or best == "ascii" else best


def _telling_passage(data: bytes) -> bytes:
    """In a whole table, the plain cells drown a few words, and one stray byte rules out UTF-8."""
    if b"\0" in data:  # UTF-16 has no plain cells.
        return data
    if data.isascii():
        return b""
    passage = max(_PASSAGE.finditer(data), key=_worth)
    before = data[max(passage.start() - _AROUND, 0) : passage.start()]
    return re.split(rb"[^ -~]", before)[-1] + passage[0]


def _worth(passage: re.Match[bytes]) -> tuple[bool, int]:
    """More than a stray byte, then length. The one with most accents would look like Cyrillic."""
    return len(passage[0].translate(None, _ASCII)) > 1, len(passage[0])


def accepted_encoding(path: Path, data: bytes, encodings: Sequence[str], fix: str) -> str:
    """The one of `encodings` that a file's data is in. `fix` is the advice if it is in another."""
    encoding = encodings[0] if len(encodings) == 1 else encoding_of(data, encodings, CODE_PAGES)
    if encoding not in encodings:
        raise DamagedFileError(
            f"{path} is not UTF-8, and looks like {encoding}. {fix} For a recipe's tables, you "
            "can set `encoding` in its source instead.",
            path.name,
        )
    return encoding


@dataclass(frozen=True)
class TextFile:
    """A file's text as UTF-8 bytes, which stay on disk if they are there already."""

    path: Path
    saved_as: str  # The file's own encoding.
    converted: bytes | None = None

    def stream(self) -> pa.NativeFile:
        """The bytes, to read in order."""
        if self.converted is None:
            return pa.OSFile(str(self.path))
        return pa.BufferReader(self.converted)

    def whole(self) -> bytes | mmap.mmap:
        """The bytes, to search."""
        if self.converted is not None:
            return self.converted
        with self.path.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def lines(self) -> Iterator[str]:
        """Each line with its own ending. The first keeps its byte-order mark."""
        # Latin-1 passes bytes through, so that an error can name its line whatever the line ends.
        with io.TextIOWrapper(self.stream(), encoding="latin-1", newline="") as file:
            for number, raw in enumerate(iter(lambda: file.readline(MAX_ROW_BYTES + 1), ""), 1):
                yield self._checked(number, raw)

    def _checked(self, number: int, raw: str) -> str:
        if "\0" in raw:
            problem = "NUL bytes, as in a damaged file, or a workbook or archive that is misnamed."
            raise damaged(self.path, number, f"{problem} {SAVE_AS_TEXT}")
        if len(raw) > MAX_ROW_BYTES:
            problem = f"longer than the limit of {MAX_ROW_BYTES >> 20} MB."
            raise damaged(self.path, number, f"{problem} Put each row on a line of its own.")
        try:
            return raw.encode("latin-1").decode()
        except UnicodeDecodeError:
            raise damaged(self.path, number, f"this is not UTF-8. {SAVE_AS_TEXT}") from None


def open_text(path: Path, encodings: Sequence[str] = USUAL_ENCODINGS) -> TextFile:
    """Open a text file in any of `encodings`, and unpack it if its name ends in .gz."""
    unpacked = _unpacked(path) if path.suffix.lower() == ".gz" else None
    with path.open("rb") if unpacked is None else io.BytesIO(unpacked) as file:
        # On to the end of the line, since half a letter would rule out UTF-8.
        head = file.read(_EXAMINED_BYTES) + file.readline(MAX_ROW_BYTES)
    if not head:
        raise empty(path)
    encoding = accepted_encoding(path, head, encodings, SAVE_AS_TEXT)
    if encoding.startswith(UTF_8):
        return TextFile(path, UTF_8, unpacked)
    try:
        return TextFile(path, encoding, (unpacked or path.read_bytes()).decode(encoding).encode())
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise damaged(path, line, f"this is not {encoding} text. {SAVE_AS_TEXT}") from None


def _unpacked(path: Path) -> bytes:
    unpacked = io.BytesIO()
    with blamed_on(path), gzip.open(path) as file:
        while unpacked.write(file.read(_UNPACKED_AT_ONCE)):
            check_at_most(path, unpacked.tell(), MAX_UNPACKED_BYTES, "bytes when unpacked")
    return unpacked.getvalue()


def damaged(path: Path, line: int, problem: str) -> DamagedFileError:
    """The error for one line of a file."""
    return DamagedFileError(f"{path}, line {line}: {problem}", path.name)


def empty(path: Path) -> DamagedFileError:
    """The error for a file without rows."""
    return DamagedFileError(f"{path} is empty. Save or download it again.", path.name)


def records(text: Iterable[str], delimiter: str, *, padded: bool, strict: bool) -> Any:
    """A `csv.reader` that takes cells as long as a row may be."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    return csv.reader(text, delimiter=delimiter, skipinitialspace=padded, strict=strict)


def is_blank(cells: Iterable[str]) -> bool:
    """Whether the cells hold only spaces."""
    return not any(cell.strip() for cell in cells)
