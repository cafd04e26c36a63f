"""An import from start to end. Until its last step, nothing that anyone can see has changed."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from django.db import DatabaseError

from satelit.prices import shops, watches
from satelit.prices.drafts import Draft, sole_writer
from satelit.prices.importing.report import Report
from satelit.prices.importing.rows import Row
from satelit.prices.importing.sorting import SortedRows
from satelit.prices.importing.staging import Staging
from satelit.prices.models import ImportRun

Progress = Callable[[Iterable[Any], str, int | None], Iterable[Any]]
"""Passes a step's items through, given the step's name and about how many items there are."""

INTERRUPTED = "It was interrupted, and changed nothing."


def unwatched(items: Iterable[Any], step: str, total: int | None) -> Iterable[Any]:
    return items


def rehearse(rows: Iterable[Row], report: Report, progress: Progress = unwatched) -> Iterator[Row]:
    """The rows that an import would take, and the same remarks, with nothing stored."""
    with closing(SortedRows()) as file:
        file.fill(progress(rows, "Reading", None))
        deque(file.listings(report), maxlen=0)
        yield from file.in_file_order()


def import_rows(rows: Iterable[Row], report: Report, run: ImportRun, progress: Progress = unwatched) -> None:
    with sole_writer(), _recorded(run, report), closing(SortedRows()) as file:
        file.fill(progress(rows, "Reading", None))
        draft = Draft()
        Staging(draft, file, report, sample=False).stage(progress(file.listings(report), "Storing", report.rows))
        with draft.brief_write():
            draft.publish()
            shops.remove_samples()
            run.finish(ImportRun.Status.PUBLISHED, "\n".join([*report.details(), report.outcome()]))
        watches.review()
        draft.sweep()


@contextmanager
def _recorded(run: ImportRun, report: Report) -> Iterator[None]:
    running = ImportRun.objects.filter(status=ImportRun.Status.RUNNING)
    running.update(status=ImportRun.Status.FAILED, report=INTERRUPTED)
    run.save()
    try:
        yield
    except DatabaseError:
        raise
    except BaseException as error:
        if running.exists():
            run.finish(ImportRun.Status.FAILED, "\n".join([*report.details(), str(error) or INTERRUPTED]))
        raise
