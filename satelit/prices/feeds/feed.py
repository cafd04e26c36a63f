from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

Cell = str | Decimal
"""A number that the format itself marks as one needs no guess about its separators."""


class Unreadable(Exception):
    """The import stops. The message names the cause and, if there is one, the cure."""


class Record(NamedTuple):
    line: int
    cells: Sequence[Cell]
    fault: str = ""
    """Why the cells could not be told apart."""


@dataclass(frozen=True)
class Feed:
    records: Callable[[], Iterator[Record]]
    """Starts from the top each time. Titles and the header are among the records, empty rows are not."""
    place: str = "line"
    """What `Record.line` counts."""
    facts: Mapping[str, Cell] = field(default_factory=dict)
    """What the file says about itself, such as its date."""
