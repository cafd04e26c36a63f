from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TextIO

import chardet

from satelit.prices.feeds.feed import Unreadable

# What spreadsheets save in the four languages. Among all encodings, a short file fits many wrong ones.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1250", "cp1251")
SAMPLE_WORDS = 2000

NOT_TEXT = "the file is not text in one known encoding. Save it as CSV or JSON in UTF-8."

_PUNCTUATION_AS_SPACE = bytes.maketrans(b',;|"\t\r\n', b" " * 7)


class TextFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            sample = b" ".join(islice(_telling_words(file), SAMPLE_WORDS))
        self._encoding = chardet.detect(sample, include_encodings=ENCODINGS, no_match_encoding="utf-8")["encoding"]

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        try:
            with self._path.open(encoding=self._encoding or "utf-8", newline="") as text:
                yield text
        except UnicodeError:
            raise Unreadable(NOT_TEXT) from None


def _telling_words(file: BinaryIO) -> Iterator[bytes]:
    """A price list is mostly ASCII, which would drown the few words that show its encoding."""
    cut = b""
    while chunk := file.read(1 << 16):
        *words, cut = (cut[: 1 << 16] + chunk).translate(_PUNCTUATION_AS_SPACE).split(b" ")
        yield from (word for word in words if not word.isascii())
    if not cut.isascii():
        yield cut
