"""The threads of tools, and how an async call's plain functions get one."""

import asyncio
import traceback
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from threading import Condition
from typing import Any, TypeVar

from asgiref.sync import ThreadSensitiveContext

from plumbing.db import quotas
from plumbing.db.quotas import ConnectionScope
from plumbing.threads import ThreadPool
from satelit_mcp.failures import ResultTooLarge, SignInRequired, ToolError
from satelit_mcp.slots import SlotLimit, SlotRequest

T = TypeVar("T")
Step = tuple["Future[Any]", Callable[[], Any]]

FOR_CALLS = FOR_JOBS = 20

threads = ThreadPool("tools", size=FOR_CALLS + FOR_JOBS)
in_threads: dict[SlotRequest, ConnectionScope] = {}
_of_this_call: ContextVar["_CallExecutor | None"] = ContextVar("executor", default=None)


def run_in_thread(work: Callable[[], T], db_scope: ConnectionScope, slot_request: SlotRequest) -> T:
    in_threads[slot_request] = db_scope
    try:
        with db_scope:
            return work()
    except _UNUSUAL as error:
        raise _as_ordinary(error) from None
    finally:
        del in_threads[slot_request]
        slot_request.release()


async def await_with_threads(
    work: Callable[[], Awaitable[T]], limits: tuple[SlotLimit, ...], db_scope: ConnectionScope
) -> T:
    """Functions that `work` hands to `sync_to_async` or `to_thread` run under `limits` and in `db_scope`."""
    _of_this_call.set(executor := _CallExecutor(limits, db_scope))
    try:
        async with ThreadSensitiveContext(executor=executor):
            return await work()
    except _UNUSUAL as error:
        raise _as_ordinary(error) from None
    finally:
        executor.shutdown()


_UNUSUAL = (ResultTooLarge, SystemExit, KeyboardInterrupt, BaseExceptionGroup)


def _as_ordinary(error: BaseException) -> BaseException:
    """An error that neither ends the process, nor hides a refusal in a task group, nor holds an oversized result."""
    if isinstance(error, BaseExceptionGroup):
        leaves = list(_leaves(error))
        meant = (
            each for each in leaves if isinstance(each, ToolError | SignInRequired) or not isinstance(each, Exception)
        )
        error = next(meant, leaves[0] if len(leaves) == 1 else error)
    if isinstance(error, SystemExit | KeyboardInterrupt):
        return RuntimeError(f"The tool tried to end the process, with {error!r}.")
    if isinstance(error, ResultTooLarge):
        traceback.clear_frames(error.__traceback__)
    return error


def _leaves(group: BaseExceptionGroup[Any]) -> Iterator[BaseException]:
    for each in group.exceptions:
        yield from _leaves(each) if isinstance(each, BaseExceptionGroup) else [each]


def _run_step(future: "Future[Any]", function: Callable[[], Any]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(_as_ordinary(error))


class _CallExecutor(Executor):
    """Runs one async call's plain functions in order. Between them it keeps its thread only for a transaction."""

    def __init__(self, limits: tuple[SlotLimit, ...], db_scope: ConnectionScope) -> None:
        self._limits, self._db_scope = limits, db_scope
        self._changed = Condition()
        self._queue: deque[Step] = deque()
        self._slot_request: SlotRequest | None = None
        """Set while this executor has a thread, or waits for one."""
        self._is_over = False

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> "Future[T]":
        future: Future[T] = Future()
        with self._changed:
            self._queue.append((future, partial(function, *args, **kwargs)))
            self._changed.notify()
            self._slot_request = self._slot_request or self._ask_for_thread(self._run_steps, self._db_scope)
        return future

    def submit_unordered(self, step: Step) -> None:
        self._ask_for_thread(partial(_run_step, *step), ConnectionScope(self._db_scope.quota, self._db_scope.deadline))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._changed:
            self._is_over = True
            self._changed.notify()
            if self._slot_request:
                self._slot_request.withdraw()

    def _ask_for_thread(self, work: Callable[[], Any], db_scope: ConnectionScope) -> SlotRequest:
        slot_request, ended = SlotRequest(self._limits), asyncio.Future[None]()
        slot_request.submit(partial(threads.submit, ended, partial(run_in_thread, work, db_scope, slot_request)))
        return slot_request

    def _run_steps(self) -> None:
        while step := self._next_step():
            _run_step(*step)

    def _next_step(self) -> Step | None:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._is_over or not quotas.needs_its_connection())
            if self._queue:
                return self._queue.popleft()
            # Return the connection now, before this call's next step takes one on another thread.
            quotas.release_connection()
            self._slot_request = None
            return None


class DefaultExecutor(ThreadPoolExecutor):
    """For `asyncio.to_thread`, which would otherwise let one tool fill threads that everyone shares."""

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> "Future[T]":
        if (of_call := _of_this_call.get()) is None:
            return super().submit(function, *args, **kwargs)
        future: Future[T] = Future()
        of_call.submit_unordered((future, partial(function, *args, **kwargs)))
        return future
