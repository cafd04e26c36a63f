"""Names and queries as lists of comparable words. A rule added here applies to both."""

import re
from typing import NamedTuple

from satelit.prices import sizes
from satelit.prices.spelling import without_marks

LONGEST_WORD = 40

_TOKEN = re.compile(
    rf"""
    (?=[\d<>])(?:
        (?:(?P<least>{sizes.NUMBER})\s?%?\s?[-–]\s?)?(?P<percent>{sizes.NUMBER})\s?(?:%|percent|procent\w*|процент\w*)
        | {sizes.MEASURE}
        | (?P<figure>\d+(?:[.,]\d+)?)
    )
    | (?P<letters>[^\W\d_]+)
    """,
    re.IGNORECASE | re.VERBOSE,
)


class Word(NamedTuple):
    text: str
    written: str = ""
    """With its case. Empty for a number, a size or a percent."""
    also: str = ""
    """Another word by which a name that has this one can be found."""


def words_of(text: str) -> list[Word]:
    return [_word(token) for token in _TOKEN.finditer(without_marks(text))]


def _word(token: re.Match[str]) -> Word:
    if letters := token["letters"]:
        return Word(letters.casefold()[:LONGEST_WORD], letters)
    if figure := token["figure"]:
        return Word(figure.replace(",", ".")[:LONGEST_WORD])
    if token["percent"]:
        number = "-".join(sizes.digits(sizes.read_number(each)) for each in token.group("least", "percent") if each)
        return Word(f"{number}%", also=number)
    return Word(str(sizes.whole_pack(token)), also=str(sizes.one_of_the_pack(token)))
