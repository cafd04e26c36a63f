"""The threads that run MCP calls.

Handing the interpreter from one thread to another costs more than a quick call, and threads that run side by side do
it at every system call. So they take turns: the event loop gathers the calls that have arrived, and sleeps while
a few threads work through them. A call that outlasts `PATIENCE` is left to its thread, and another thread joins. If the
threads mostly wait, as for a distant database, more of them work at once.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextvars import Context, copy_context
from time import monotonic, process_time
from typing import Any, TypeVar

T = TypeVar("T")

PATIENCE = 0.005
GATHERING_ROUNDS = 3
MOSTLY_WAITING, MOSTLY_WORKING = 0.55, 0.7
LONGEST_TURN = 0.01

_Call = tuple[Context, Callable[[], Any], "asyncio.Future[Any]"]
_Outcome = tuple["asyncio.Future[Any]", Any, BaseException | None]


class _Hand:
    """One thread. It sleeps on `bell`."""

    def __init__(self, work: Callable[["_Hand"], None]) -> None:
        self.call_began = 0.0
        self.bell = threading.Lock()
        self.bell.acquire()
        threading.Thread(target=work, args=[self], name="mcp", daemon=True).start()


class Crew:
    def __init__(self, *, at_once: range, size: int) -> None:
        self._widths, self._at_once, self._size = at_once, at_once[0], size
        self._waiting: deque[_Call] = deque()
        self._arrived: list[_Call] = []
        self._busy: list[_Hand] = []
        self._idle: list[_Hand] = []
        self._will_look = False
        self._lock = threading.Lock()
        self._turn_over = threading.Condition(self._lock)
        self._outcomes: list[_Outcome] | None = None
        """Collected here while the loop sleeps."""

    def run(self, call: Callable[[], T]) -> "asyncio.Future[T]":
        loop = asyncio.get_running_loop()
        if not self._arrived:
            loop.call_soon(self._gather, GATHERING_ROUNDS)
        future = loop.create_future()
        self._arrived.append((copy_context(), call, future))
        return future

    def _gather(self, rounds: int) -> None:
        """A request takes a few rounds of the loop to get here. Those under way join this turn, at no wait."""
        if rounds:
            asyncio.get_running_loop().call_soon(self._gather, rounds - 1)
        else:
            self._give_turn()

    def _give_turn(self) -> None:
        outcomes: list[_Outcome] = []
        began, spent, arrivals = monotonic(), process_time(), len(self._arrived)
        with self._lock:
            self._waiting += self._arrived
            self._arrived, self._outcomes = [], outcomes
            while (moving := self._staff()) and (now := monotonic()) < began + LONGEST_TURN:
                self._turn_over.wait(max(hand.call_began for hand in moving) + PATIENCE - now)
            self._outcomes = None
        if arrivals > self._widths[0]:
            self._adapt(working=(process_time() - spent) / max(monotonic() - began, 1e-6))
        if self._waiting and not self._will_look:
            self._will_look = True
            asyncio.get_running_loop().call_later(PATIENCE, self._look_again)
        for outcome in outcomes:
            _settle(*outcome)

    def _adapt(self, working: float) -> None:
        """`working` is the share of the turn that was spent on the processor."""
        width = self._at_once + (working < MOSTLY_WAITING) - (working > MOSTLY_WORKING)
        if width in self._widths:
            self._at_once = width

    def _look_again(self) -> None:
        self._will_look = False
        self._give_turn()

    def _staff(self) -> list[_Hand]:
        """Wake the threads that the waiting calls need. Returns all that are getting on."""
        moving = self._moving()
        for _ in range(min(len(self._waiting), self._at_once - len(moving), self._size - len(self._busy))):
            try:
                # The one that worked last, whose caches are warm.
                hand = self._idle.pop() if self._idle else _Hand(self._work)
            except RuntimeError:
                break  # The system has no thread to give. The calls wait for the next turn.
            hand.call_began = monotonic()
            self._busy.append(hand)
            moving.append(hand)
            hand.bell.release()
        return moving

    def _moving(self, besides: _Hand | None = None) -> list[_Hand]:
        stuck_before = monotonic() - PATIENCE
        return [hand for hand in self._busy if hand.call_began > stuck_before and hand is not besides]

    def _work(self, hand: _Hand) -> None:
        while hand.bell.acquire():
            outcome: _Outcome | None = None
            while taken := self._next(hand, outcome):
                context, call, future = taken
                try:
                    outcome = (future, context.run(call), None)
                except BaseException as error:
                    outcome = (future, None, error)

    def _next(self, hand: _Hand, outcome: _Outcome | None) -> _Call | None:
        """Hand in a call's outcome and take the next call, or go idle."""
        with self._lock:
            if outcome and self._outcomes is not None:
                self._outcomes.append(outcome)
            elif outcome and not (loop := outcome[0].get_loop()).is_closed():
                loop.call_soon_threadsafe(_settle, *outcome)
            others = self._moving(besides=hand)
            if self._waiting and len(others) < self._at_once:
                hand.call_began = monotonic()
                return self._waiting.popleft()
            self._busy.remove(hand)
            self._idle.append(hand)
            if not others:
                self._turn_over.notify()
            return None


def _settle(future: "asyncio.Future[Any]", result: object, error: BaseException | None) -> None:
    if future.done():
        return
    if error:
        future.set_exception(error)
    else:
        future.set_result(result)
