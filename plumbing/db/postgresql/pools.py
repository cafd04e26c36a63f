"""A worker's two pools, for its threads and for its event loop, and how they notice a server that is away or hangs."""

import asyncio
import atexit
import select
import socket
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from time import monotonic
from typing import Any, Self

import psycopg
from django.db import OperationalError, connections
from psycopg.errors import ConnectionTimeout
from psycopg.pq import Format, TransactionStatus
from psycopg_pool import AsyncConnectionPool, ConnectionPool, PoolTimeout

from plumbing.db import outages, quotas

# The event loop's statements take a millisecond. One that takes this long means that the server hangs.
HANGS_AFTER_SECONDS = 8
_LOOK_AGAIN_SECONDS = 0.25
# A cursor that is kept holds on to its last result.
_MOST_CURSORS, _FEW_ROWS = 50, 100
# `reconnect_timeout=0` turns off retries in the background. Each request tries once, so recovery is immediate.
_POOL_OPTIONS: dict[str, Any] = {"min_size": 0, "max_idle": 30, "reconnect_timeout": 0, "num_workers": 1}
_BATCH_SETTINGS = """
    SET TIME ZONE 'UTC';  -- As on Django's connections. Its loader takes every time for UTC.
    SET lock_timeout = '200ms';  -- A batch must not wait for one locked row.
    SET plan_cache_mode = force_generic_plan;  -- Planning it anew each time would cost more than running it.
    SET enable_seqscan = off;  -- The planner would scan a small table for each key, also once that table has grown.
    SET jit = off  -- With scans turned off, a plan can seem costly enough to compile.
"""
# psycopg's compiled loader of timestamps is faster than Django's. Both return UTC.
_TIME_LOADER: Any = psycopg.adapters.get_loader(psycopg.adapters.types["timestamptz"].oid, Format.TEXT)


class _Server:
    hangs = False
    refused_at = 0.0
    refusal: Exception | None = None


_lent: dict[psycopg.Connection[Any], threading.Lock] = {}
_last_released: deque["_Connection"] = deque()
"""Lent again first. The pool lends in rotation, and a server process that has slept answers a sixth more slowly."""
_creating = threading.Lock()


class _Connection(psycopg.Connection[Any]):
    opened_at: float
    cursors: dict[bytes, Any]

    @classmethod
    def connect(cls, *args: Any, **kwargs: Any) -> Self:
        try:
            connection = super().connect(*args, **kwargs)
        except psycopg.OperationalError as error:
            _Server.refused_at, _Server.refusal = monotonic(), error
            raise
        connection.opened_at, connection.cursors = monotonic(), {}
        return connection


class _AsyncConnection(psycopg.AsyncConnection[Any]):
    opened_at: float
    cursors: dict[bytes, Any]

    @classmethod
    async def connect(cls, *args: Any, **kwargs: Any) -> Self:
        try:
            connection = await super().connect(*args, **kwargs)
            await connection.execute(_BATCH_SETTINGS)
        except psycopg.OperationalError as error:
            _Server.refused_at, _Server.refusal = monotonic(), error
            raise
        connection.opened_at, connection.cursors = monotonic(), {}
        return connection


def _parameters() -> dict[str, Any]:
    return connections["default"].get_connection_params() | {"autocommit": True}


# For threads


@cache
def _pool() -> ConnectionPool[_Connection]:
    size = quotas.ALL_THREADS.size
    pool = ConnectionPool(connection_class=_Connection, kwargs=_parameters(), max_size=size, open=True, **_POOL_OPTIONS)
    atexit.register(pool.close, timeout=0)
    return pool


def take() -> _Connection:
    """Take a pooled connection. The caller's quota guarantees room, so the only wait is for connecting."""
    with _creating:
        pool, began = _pool(), monotonic()
    while True:
        _check_worth_waiting(began)
        with suppress(PoolTimeout):
            if _is_usable(connection := _take_last_released() or pool.getconn(_LOOK_AGAIN_SECONDS)):
                _lent[connection] = threading.Lock()
                return connection
            connection.close()
            pool.putconn(connection)


def release(connection: _Connection, *, is_reusable: bool) -> None:
    with _lent.pop(connection):
        # A rollback would wait for a server that hangs.
        if not is_reusable or connection.info.transaction_status != TransactionStatus.IDLE:
            connection.close()
            _pool().putconn(connection)
            return
        if earlier := _take_last_released():
            _pool().putconn(earlier)
        _last_released.append(connection)


def _take_last_released() -> _Connection | None:
    try:
        return _last_released.pop()
    except IndexError:
        return None


def rows(connection: psycopg.Connection[Any], sql: bytes, values: list[object]) -> list[Any]:
    """A cursor that runs the same statement again keeps its adapters, which saves a third of the work."""
    cursors = getattr(connection, "cursors", {})
    if (cursor := cursors.pop(sql, None)) is None:
        cursor = psycopg.RawCursor(connection)
        cursor.adapters.register_loader("timestamptz", _TIME_LOADER)
    cursor.execute(sql, values, prepare=True)
    if cursor.rowcount <= _FEW_ROWS and len(cursors) < _MOST_CURSORS:
        cursors[sql] = cursor
    return [] if cursor.rownumber is None else list(cursor.fetchall())


def canceller_of(connection: _Connection) -> Callable[[], None]:
    this_loan = _lent[connection]

    def cancel() -> None:
        """Stops the statement and undoes the transaction, unless the connection has been released meanwhile."""
        with this_loan:
            if _lent.get(connection) is this_loan:
                with suppress(psycopg.Error):
                    connection.cancel_safe(timeout=1)
                _shut_down(connection)

    return cancel


# For the event loop


@cache
def _async_pool() -> AsyncConnectionPool[_AsyncConnection]:
    parameters, size = _parameters() | {"cursor_factory": psycopg.AsyncRawCursor}, quotas.FOR_THE_EVENT_LOOP
    return AsyncConnectionPool(
        connection_class=_AsyncConnection, kwargs=parameters, max_size=size, open=False, **_POOL_OPTIONS
    )


async def fetch(sql: bytes, values: list[object], *, is_probe: bool = False) -> list[Any]:
    pool, began = _async_pool(), monotonic()
    if pool.closed:
        await pool.open()
    while True:
        _check_worth_waiting(began, is_probe=is_probe)
        with suppress(PoolTimeout):
            if _is_usable(connection := await pool.getconn(_LOOK_AGAIN_SECONDS)):
                break
            await connection.close()
            await pool.putconn(connection)
    # Cancelling the task would not do: psycopg then waits for the server to confirm it.
    alarm = asyncio.get_running_loop().call_later(HANGS_AFTER_SECONDS, _give_up_on, connection)
    try:
        cursor = connection.cursors.get(sql) or connection.cursors.setdefault(sql, connection.cursor())
        await cursor.execute(sql, values, prepare=True)
        return [] if cursor.rownumber is None else list(await cursor.fetchall())
    finally:
        alarm.cancel()
        await pool.putconn(connection)


async def watch_for_hangs() -> None:
    """A thread's statement may rightly be slow, so while any runs, a trivial one shows whether the server answers."""
    timeouts = 0
    while True:
        await asyncio.sleep(1)
        if not (_Server.hangs or any(map(_is_waiting, list(_lent)))):
            continue
        try:
            await fetch(b"SELECT 1", [], is_probe=True)
            _Server.hangs, timeouts = False, 0
        except (psycopg.Error, OperationalError):
            timeouts = timeouts + 1 if isinstance(_Server.refusal, ConnectionTimeout) else 0
            if timeouts > 1:
                _declare_hang()


def _give_up_on(connection: _AsyncConnection) -> None:
    # If a reply waits on the socket, the server is fine and this process was stalled.
    if not _has_input(connection):
        _shut_down(connection)
        _declare_hang()


def _declare_hang() -> None:
    _Server.hangs = True
    outages.distrust_connections()
    for connection in filter(_is_waiting, list(_lent)):
        _shut_down(connection)


# For both


def _check_worth_waiting(began: float, *, is_probe: bool = False) -> None:
    if _Server.refused_at > began:
        raise OperationalError(str(_Server.refusal))
    if (_Server.hangs and not is_probe) or monotonic() > began + quotas.WAIT_SECONDS:
        raise OperationalError("The server does not answer.")


def _is_usable(connection: _Connection | _AsyncConnection) -> bool:
    """An idle connection has input only if the server has ended it. This check needs no round trip."""
    return connection.opened_at > outages.distrusted_before and not _has_input(connection)


def _has_input(connection: psycopg.BaseConnection[Any]) -> bool:
    poll = select.poll()
    poll.register(connection.fileno(), select.POLLIN)
    return bool(poll.poll(0))


def _is_waiting(connection: psycopg.Connection[Any]) -> bool:
    return connection.info.transaction_status == TransactionStatus.ACTIVE


def _shut_down(connection: psycopg.BaseConnection[Any]) -> None:
    """Shut the socket, so that a thread blocked on it gets an error. Closing a connection in use could crash."""
    with (
        suppress(OSError, psycopg.Error),
        socket.fromfd(connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as copy,
    ):
        copy.shutdown(socket.SHUT_RDWR)
