"""Progress reports for the long steps of an import."""

from collections.abc import Callable, Iterable, Iterator
from time import monotonic
from typing import Any

SECONDS_BETWEEN_REPORTS = 1

Progress = Callable[[Iterable[Any], str, int | None], Iterable[Any]]
"""Wraps a step's items, as `tqdm` does. It also takes the step's name and about how many items there are."""

Callback = Callable[[str, int, int | None], object]
"""Takes the step's name, how many of its items are done, and about how many there are, if that is known."""


def no_progress(items: Iterable[Any], step: str, total: int | None) -> Iterable[Any]:
    return items


def reported_to(callback: Callback) -> Progress:
    def progress(items: Iterable[Any], step: str, total: int | None) -> Iterator[Any]:
        callback(step, 0, total)
        due = monotonic() + SECONDS_BETWEEN_REPORTS
        for done, item in enumerate(items):
            if monotonic() >= due:
                callback(step, done, total)
                due = monotonic() + SECONDS_BETWEEN_REPORTS
            yield item

    return progress
