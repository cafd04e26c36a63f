"""Between the event loop and threads: running a plain function from the loop, and a coroutine from a thread."""

import asyncio
import concurrent.futures
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from time import monotonic, process_time, thread_time
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class _Pace(NamedTuple):
    """In seconds."""

    check: float
    """How often the event loop looks at a queue that is not empty."""
    slow: float
    """After a function has run this long, another thread takes over the queue."""
    report: float
    """How long results may wait for the end of the queue."""


_USUAL = _Pace(check=0.005, slow=0.005, report=0.02)
# Each look takes the interpreter from a thread that computes, and makes its function seem slow.
_WHILE_COMPUTING = _Pace(check=0.02, slow=0.05, report=0.05)
# Shares of a core: the process mostly waits below the first, and a pool mostly computes above the second.
MOSTLY_WAITING, MOSTLY_COMPUTING = 0.5, 0.4


class ThreadPool:
    """Up to `size` threads, of which as few work as keep the queue moving.

    Python's threads hand the interpreter to each other at every system call, which costs more than a quick function.
    So one thread works through the queue and reports to the event loop at the end, or now and then. More
    join while the working ones are slow or mostly wait, and leave again while they mostly compute.
    """

    def __init__(self, name: str, *, size: int, at_once: int = 1) -> None:
        self._name, self._size, self._at_once = name, size, at_once
        self._lock = threading.Lock()
        self._queue: deque[tuple[asyncio.Future[Any], Callable[[], Any]]] = deque()
        self._finished: deque[tuple[asyncio.Future[Any], Any, BaseException | None]] = deque()
        self._busy_since: dict[threading.Lock, float] = {}
        """When each busy thread began its current function, keyed by the thread's wake-up lock."""
        self._idle: list[threading.Lock] = []
        self._will_start = self._will_check = self._has_too_many = False
        self._cpu_seconds = self._share_of_core = 0.0
        """What its functions have used since the last check, and on a moving average."""
        self._own_threads: set[int] = set()
        self._pace, self._report_by = _USUAL, 0.0

    def run(self, function: Callable[[], T]) -> "asyncio.Future[T]":
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self.submit(future, partial(copy_context().run, function))
        return future

    def submit(self, future: "asyncio.Future[T]", function: Callable[[], T]) -> None:
        """From the event loop, or from one of this pool's threads."""
        self._loop = future.get_loop()
        self._queue.append((future, function))
        if threading.get_ident() in self._own_threads:
            if not self._will_check:
                self._loop.call_soon_threadsafe(self._start)
        elif not self._will_start:
            # Later, so that what arrives in this round of the loop is queued before a thread wakes.
            self._will_start = True
            self._loop.call_soon(self._start)

    # On the event loop

    def _start(self, extra: int = 0) -> None:
        self._will_start, now = False, monotonic()
        with self._lock:
            moving = self._moving_threads()
            wanted = min(max(self._at_once - moving, extra), len(self._queue), self._size - len(self._busy_since))
            if not self._busy_since:
                self._report_by = now + self._pace.report
            # If the system has no thread to give, the next check tries again.
            with suppress(RuntimeError):
                for _ in range(wanted):
                    wake_up = self._idle.pop() if self._idle else self._new_thread()
                    self._busy_since[wake_up] = now
                    wake_up.release()
        if not self._will_check:
            self._will_check = True
            self._loop.call_later(self._pace.check, self._check, now, process_time())

    def _check(self, since: float, processor_before: float) -> None:
        self._will_check, now = False, monotonic()
        share, self._cpu_seconds = min(self._cpu_seconds / max(now - since, _USUAL.check), 1), 0.0
        self._share_of_core += (share - self._share_of_core) / 4
        is_computing = self._share_of_core > MOSTLY_COMPUTING
        self._pace = _WHILE_COMPUTING if is_computing else _USUAL
        if self._queue:
            is_waiting = process_time() - processor_before < MOSTLY_WAITING * (now - since)
            self._has_too_many = is_computing and not is_waiting
            self._start(extra=len(self._busy_since) if is_waiting else 0)
        elif self._finished and now < self._report_by:
            self._start()
        if now >= self._report_by:
            self._deliver_results()

    def _moving_threads(self) -> int:
        began_after = monotonic() - self._pace.slow
        return sum(since > began_after for since in self._busy_since.values())

    def _deliver_results(self) -> None:
        self._report_by = monotonic() + self._pace.report
        while self._finished:
            settle(*self._finished.popleft())

    def _new_thread(self) -> threading.Lock:
        (wake_up := threading.Lock()).acquire()
        threading.Thread(target=self._work, args=[wake_up], name=self._name, daemon=True).start()
        return wake_up

    # In a thread

    def _work(self, wake_up: threading.Lock) -> None:
        self._own_threads.add(threading.get_ident())
        while wake_up.acquire():
            while self._run_next(wake_up):
                pass
            if not self._loop.is_closed():
                self._loop.call_soon_threadsafe(self._deliver_results)

    def _run_next(self, wake_up: threading.Lock) -> bool:
        with self._lock:
            self._busy_since[wake_up] = monotonic()
            is_spare, self._has_too_many = self._has_too_many and self._moving_threads() > self._at_once, False
            if is_spare or not self._queue:
                del self._busy_since[wake_up]
                self._idle.append(wake_up)
                return False
            future, function = self._queue.popleft()
        cpu_before = thread_time()
        try:
            self._finished.append((future, function(), None))
        except BaseException as error:
            # A future cannot hold StopIteration.
            self._finished.append((future, None, RuntimeError(error) if isinstance(error, StopIteration) else error))
        self._cpu_seconds += thread_time() - cpu_before
        del future, function  # An error's traceback holds this frame, and must not keep the error alive.
        return True


def settle(future: "asyncio.Future[Any]", result: object = None, error: BaseException | None = None) -> None:
    """Set the future's result or error, unless it is already done or cancelled."""
    if future.done():
        return
    if error:
        future.set_exception(error)
    else:
        future.set_result(result)


class _Loop:
    """The process's one event loop: the server's, or else one that is started when a thread first needs it."""

    current: asyncio.AbstractEventLoop | None = None
    starting = threading.Lock()


def adopt_running_loop() -> None:
    _Loop.current = asyncio.get_running_loop()


def is_on_the_loop() -> bool:
    """`async_to_sync` and `asyncio.run` start loops of their own."""
    return asyncio.get_running_loop() is _Loop.current


def run_on_loop(coroutine: Coroutine[Any, Any, T]) -> "concurrent.futures.Future[T]":
    with _Loop.starting:
        if _Loop.current is None:
            _Loop.current = asyncio.new_event_loop()
            threading.Thread(target=_Loop.current.run_forever, name="event loop", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(coroutine, _Loop.current)
