from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import charset_normalizer

from satelit.prices.feeds.feed import Unreadable

# What spreadsheets save in the four languages. Among all encodings, a short file fits many wrong ones.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1250", "cp1251"]
SAMPLE_BYTES = 1 << 20

_NOT_TEXT = "the file is not text in one known encoding. Save it as CSV or JSON in UTF-8."


class TextFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            sample = file.read(SAMPLE_BYTES)
            # The sample must not end in the middle of a character.
            while sample[-1:] >= b"\x80" and len(sample) < 2 * SAMPLE_BYTES and (more := file.read(4)):
                sample += more
        match = charset_normalizer.from_bytes(sample, cp_isolation=ENCODINGS, preemptive_behaviour=False).best()
        if match is None:
            raise Unreadable(_NOT_TEXT)
        self._encoding = "utf_8_sig" if match.encoding == "utf_8" else match.encoding

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        try:
            with self._path.open(encoding=self._encoding, newline="") as text:
                yield text
        except UnicodeError:
            raise Unreadable(_NOT_TEXT) from None
