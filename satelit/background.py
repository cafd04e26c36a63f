"""What a server process does between requests: it writes activity and, without Celery, runs the schedule."""

import logging
import threading
from collections.abc import Callable
from functools import partial

from django.conf import settings
from django.db import connections

from oauth import activity
from satelit import schedule

log = logging.getLogger(__name__)


class Background:
    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._loops = [self._repeat(activity.flush, activity.FLUSH_SECONDS)]
        if not settings.REDIS_URL:
            self._loops.append(self._repeat(_start_due_chores, schedule.TICK_SECONDS))

    def stop(self) -> None:
        """A chore under way is not waited for: it is repeatable."""
        self._stopping.set()
        for loop in self._loops:
            loop.join()
        _attempt(activity.flush)

    def _repeat(self, work: Callable[[], object], seconds: float) -> threading.Thread:
        def loop() -> None:
            _attempt(work)
            while not self._stopping.wait(seconds):
                _attempt(work)

        return _in_thread(loop)


def _start_due_chores() -> None:
    for name in schedule.claim_due():
        _in_thread(partial(_attempt, partial(schedule.run, name)))


def _in_thread(work: Callable[[], object]) -> threading.Thread:
    def run() -> None:
        try:
            work()
        finally:
            connections.close_all()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread


def _attempt(work: Callable[[], object]) -> None:
    try:
        work()
    except Exception:
        log.exception("Background work failed, and will be tried again")
        connections.close_all()
