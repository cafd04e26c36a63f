"""The threads that run MCP calls.

Threads that compete for the interpreter, and for SQLite's one writer, halve the rate. So only `at_once` of
them take calls, and another joins for each one that has been stuck in a call for longer than `PATIENCE`.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from typing import Any, TypeVar

T = TypeVar("T")

PATIENCE = 0.02


@dataclass(eq=False, slots=True)
class _Shift:
    """One thread's stretch of taking calls."""

    call_began: float = field(default_factory=monotonic)


class Crew:
    def __init__(self, *, at_once: int, size: int) -> None:
        self._at_once = at_once
        self._size = size
        self._threads = ThreadPoolExecutor(size, thread_name_prefix="mcp")
        self._waiting: deque[tuple[Callable[[], Any], asyncio.Future[Any]]] = deque()
        self._shifts: set[_Shift] = set()
        self._lock = threading.Lock()
        self._watching = False

    def run(self, call: Callable[[], T]) -> "asyncio.Future[T]":
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((partial(copy_context().run, call), future))
        self._staff()
        return future

    def _staff(self) -> None:
        with self._lock:
            if len(self._shifts) < self._size and self._moving() < self._at_once:
                shift = _Shift()
                self._shifts.add(shift)
                self._threads.submit(self._work, shift)
        if not self._watching:
            self._watching = True
            asyncio.get_running_loop().call_later(PATIENCE / 2, self._look_again)

    def _look_again(self) -> None:
        self._watching = False
        if self._waiting:
            self._staff()

    def _moving(self, besides: _Shift | None = None) -> int:
        stuck_before = monotonic() - PATIENCE
        return sum(shift.call_began > stuck_before for shift in self._shifts if shift is not besides)

    def _work(self, shift: _Shift) -> None:
        while True:
            with self._lock:
                if not self._waiting or self._moving(besides=shift) >= self._at_once:
                    self._shifts.remove(shift)
                    return
                call, future = self._waiting.popleft()
                shift.call_began = monotonic()
            try:
                outcome = (future.set_result, call())
            except BaseException as error:
                outcome = (future.set_exception, error)
            future.get_loop().call_soon_threadsafe(_settle, future, *outcome)


def _settle(future: "asyncio.Future[Any]", setter: Callable[[Any], None], value: object) -> None:
    if not future.done():
        setter(value)
