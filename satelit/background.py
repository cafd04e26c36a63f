"""What a worker does between requests."""

import logging
import threading
from collections.abc import Callable

from django.db import connections

from oauth import activity

log = logging.getLogger(__name__)


class Background:
    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._flusher = self._repeat(activity.flush, activity.FLUSH_SECONDS)

    def stop(self) -> None:
        self._stopping.set()
        self._flusher.join()
        _attempt(activity.flush)

    def _repeat(self, chore: Callable[[], object], seconds: float) -> threading.Thread:
        def loop() -> None:
            while not self._stopping.wait(seconds):
                _attempt(chore)

        thread = threading.Thread(target=loop, name=chore.__name__, daemon=True)
        thread.start()
        return thread


def _attempt(chore: Callable[[], object]) -> None:
    try:
        chore()
    except Exception:
        log.exception("%s failed, and will be tried again", chore.__name__)
        connections.close_all()
