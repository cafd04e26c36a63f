"""Slots: how many calls of an account, of a tool and of the worker may run at once, and how many may wait.

A call starts once each of its limits has a free slot, and then holds one slot of each. It holds none while it waits.
"""

import threading
from collections import deque
from collections.abc import Callable, Hashable

from plumbing import counts
from plumbing.asgi import Busy, Request
from plumbing.network import visitor_at

SlotLimit = tuple[Hashable, int]
"""A limit's key (an account, a tool or the worker), and its number of slots."""

EACH_ACCOUNT = 4
MOST_WAITING, MOST_WAITING_EACH = 1024, 128
MOST_BYTES_WAITING, MOST_BYTES_WAITING_EACH = 16 << 20, 4 << 20
TOO_MANY_WAITING = "Too many calls are waiting. Try again shortly."

_lock = threading.Lock()
_taken: dict[Hashable, int] = {}
_waiting: dict[tuple[SlotLimit, ...], deque["SlotRequest"]] = {}
_calls_waiting: dict[Hashable, int] = {}
_bytes_waiting: dict[Hashable, int] = {}
_EVERYONE = "everyone"


def of_account(user_id: int | None, request: Request) -> SlotLimit:
    if user_id is not None:
        return user_id, EACH_ACCOUNT
    visitor = visitor_at(request.address)
    return visitor, visitor.allowance(EACH_ACCOUNT)


class SlotRequest:
    """One call's request for a slot under each of its limits. The first limit is its account's.

    `start` is called once the call has its slots, by whichever thread freed the last one. So a thread that ends a call
    can go straight on to the next.
    """

    def __init__(self, limits: tuple[SlotLimit, ...]) -> None:
        self.limits = limits
        self._held: tuple[SlotLimit, ...] = ()
        self._start: Callable[[], object] | None = None
        self._bytes: int | None = None

    def submit(self, start: Callable[[], object], request: Request | None = None) -> bool:
        """Returns whether the call must wait. Raises `Busy` if too many wait already, unless there is no `request`."""
        with _lock:
            if _are_free(self.limits):
                self._take(start)
                return False
            if request:
                self._check_bounds(size := request.size_in_memory())
                self._bytes = size
                self._count_waiting(1)
            self._start = start
            _waiting.setdefault(self.limits, deque()).append(self)
            return True

    def check_room(self, request: Request) -> None:
        """Raises `Busy` where `submit` would at this moment."""
        with _lock:
            if not _are_free(self.limits):
                self._check_bounds(request.size_in_memory())

    def withdraw(self) -> bool:
        """Returns whether the call was still waiting. If so, it never starts."""
        with _lock:
            if self._start is None:
                return False
            self._stop_waiting()
            return True

    def release(self, *, only_account: bool = False) -> None:
        with _lock:
            kept = self._held[1:] if only_account else ()
            freed, self._held = self._held[: len(self._held) - len(kept)], kept
            were_full = [(owner, number) for owner, number in freed if _taken[owner] >= number] if _waiting else []
            for owner, _ in freed:
                counts.add(_taken, owner, -1)
            if were_full:
                self._start_waiting_calls(were_full)

    @staticmethod
    def _start_waiting_calls(were_full: list[SlotLimit]) -> None:
        """Calls wait only for limits that are full. So once these are full again, no further call can start."""
        for limits, queue in list(_waiting.items()):
            while queue and _are_free(limits):
                # Move this queue to the end, so that accounts are served in rotation.
                first = _waiting.setdefault(limits, _waiting.pop(limits))[0]
                first._take(first._stop_waiting())
                if all(_taken.get(owner, 0) >= number for owner, number in were_full):
                    return

    def _take(self, start: Callable[[], object]) -> None:
        self._held = self.limits
        for owner, _ in self.limits:
            counts.add(_taken, owner, 1)
        start()

    def _stop_waiting(self) -> Callable[[], object]:
        _waiting[self.limits].remove(self)
        if not _waiting[self.limits]:
            del _waiting[self.limits]
        self._count_waiting(-1)
        start, self._start = self._start, None
        assert start
        return start

    def _check_bounds(self, size: int) -> None:
        account, at_once = self.limits[0]
        times = at_once // EACH_ACCOUNT
        for who, calls, most_bytes in (
            (account, MOST_WAITING_EACH * times, MOST_BYTES_WAITING_EACH * times),
            (_EVERYONE, MOST_WAITING, MOST_BYTES_WAITING),
        ):
            if _calls_waiting.get(who, 0) >= calls or _bytes_waiting.get(who, 0) + size > most_bytes:
                raise Busy(TOO_MANY_WAITING)

    def _count_waiting(self, change: int) -> None:
        if self._bytes is not None:
            for who in (self.limits[0][0], _EVERYONE):
                counts.add(_calls_waiting, who, change)
                counts.add(_bytes_waiting, who, change * self._bytes)


def _are_free(limits: tuple[SlotLimit, ...]) -> bool:
    """A freed slot may ask this for every queue, so it is a plain loop that begins with the widest limits."""
    for owner, number in reversed(limits):  # noqa: SIM110
        if _taken.get(owner, 0) >= number:
            return False
    return True
