"""CSV and TSV."""

import csv
from collections import Counter
from collections.abc import Iterator
from functools import partial
from io import StringIO
from typing import TextIO

from satelit.prices.feeds.feed import Feed, Record, Unreadable
from satelit.prices.feeds.text import TextFile

# The comma is last, and loses ties: it also occurs in names and prices.
SEPARATORS = "\t;|,"
LONGEST_LINE = 1 << 20
SAMPLE = 100_000


def read(file: TextFile) -> Feed:
    with file.open() as text:
        sample = text.read(SAMPLE)
    separator = max(SEPARATORS, key=partial(_rows_of_one_width, sample))
    return Feed(partial(_records, file, separator))


def _rows_of_one_width(sample: str, separator: str) -> int:
    widths = Counter(map(len, csv.reader(StringIO(sample, newline=""), delimiter=separator)))
    return max((rows for width, rows in widths.items() if width > 1), default=0)


def _records(file: TextFile, separator: str) -> Iterator[Record]:
    with file.open() as text:
        reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=True)
        while True:
            line = reader.line_num + 1
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                if reader.line_num > line:
                    raise Unreadable(f"line {line} opens a quotation mark and never closes it.") from None
                yield Record(line, (), f"its cells cannot be told apart: {error}.")
            else:
                if any(map(str.strip, cells)):
                    yield Record(line, cells)


def _lines(text: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE), ""), start=1):
        if len(line) == LONGEST_LINE:
            raise Unreadable(f"line {number} is longer than {LONGEST_LINE} characters.")
        yield line.rstrip(" \r\n") + "\n"
