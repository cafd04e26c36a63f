"""The pool of connections for a worker's event loop, and the watch that the loop keeps over both pools."""

import asyncio
from contextlib import suppress
from contextvars import Context
from functools import cache
from time import monotonic
from typing import Any, Self

import psycopg
from django.db import OperationalError
from psycopg.errors import ConnectionTimeout
from psycopg_pool import AsyncConnectionPool, PoolTimeout

from plumbing.db import outages, quotas
from plumbing.db.postgresql import for_threads, pooling
from plumbing.db.postgresql.pooling import Server

# The event loop's statements take a millisecond. One that takes this long means that the server hangs.
HANGS_AFTER_SECONDS = 7
_SESSION_SETTINGS = """
    SET TIME ZONE 'UTC';  -- As on Django's connections, which take every time that they read for UTC.
    SET lock_timeout = '200ms';  -- A batch must not wait for one locked row.
    SET plan_cache_mode = force_generic_plan;  -- Planning it anew each time would cost more than running it.
    SET enable_seqscan = off;  -- The planner would scan a small table for each key, also once that table has grown.
    SET enable_bitmapscan = off;  -- For the few rows of a key, setting a bitmap up costs more than reading them.
    SET enable_memoize = off;  -- A join's cache costs more than it saves, since the keys differ.
    SET jit = off  -- With scans turned off, a plan can seem costly enough to compile.
"""


class _Connection(pooling.PooledConnection, psycopg.AsyncConnection[Any]):
    @classmethod
    async def connect(cls, *args: Any, **kwargs: Any) -> Self:
        with pooling.noting_refusal():
            connection = await super().connect(*args, **kwargs)
            await connection.execute(_SESSION_SETTINGS)
        return connection


_seconds_busy: dict[_Connection, int] = {}
"""Counted by the watch and not by a clock, so that a stall of this process is not taken for the server's."""
_kept: list[_Connection] = []
"""Idle, and not yet returned. Going through the pool for each statement adds a twentieth to a lone call's time."""
_waiting_for_pool: set[object] = set()


@cache
def _pool() -> AsyncConnectionPool[_Connection]:
    parameters, size = pooling.parameters() | {"cursor_factory": psycopg.AsyncRawCursor}, quotas.FOR_THE_EVENT_LOOP
    return AsyncConnectionPool(
        connection_class=_Connection, kwargs=parameters, max_size=size, open=False, **pooling.POOL_OPTIONS
    )


async def rows(sql: bytes, values: list[object], *, is_probe: bool = False) -> list[Any]:
    connection = await _take(is_probe)
    _seconds_busy[connection] = 0
    try:
        cursor = connection.cursors.get(sql) or connection.cursors.setdefault(sql, connection.cursor())
        await cursor.execute(sql, values, prepare=True)
        return [] if cursor.rownumber is None else await cursor.fetchall()
    finally:
        del _seconds_busy[connection]
        if _waiting_for_pool or connection.pgconn.transaction_status != psycopg.pq.TransactionStatus.IDLE:
            await _give_back(connection)
        else:
            _kept.append(connection)


async def _take(is_probe: bool) -> _Connection:
    began = monotonic()
    while True:
        pooling.check_worth_waiting(began, is_probe=is_probe)
        if connection := _kept.pop() if _kept else await _take_from_pool():
            if connection.is_usable():
                return connection
            await connection.close()
            await _give_back(connection)


async def _take_from_pool() -> _Connection | None:
    _waiting_for_pool.add(waiter := object())
    try:
        if _pool().closed:
            start_watching()
            await _pool().open()
        with suppress(PoolTimeout):
            return await _pool().getconn(pooling.LOOK_AGAIN_SECONDS)
        return None
    finally:
        _waiting_for_pool.remove(waiter)


async def _give_back(connection: _Connection) -> None:
    """The pool would lose the connection for good, if this were cancelled halfway."""
    await asyncio.shield(_pool().putconn(connection))


@cache
def start_watching() -> list["asyncio.Task[None]"]:
    return [asyncio.create_task(watch(), context=Context()) for watch in (_watch_connections, _probe_server)]


async def _watch_connections() -> None:
    while True:
        await asyncio.sleep(1)
        for connection in _seconds_busy:
            _seconds_busy[connection] += 1
            if _seconds_busy[connection] > HANGS_AFTER_SECONDS:
                # Cancelling its task would not do: psycopg then waits for the server to confirm that.
                connection.shut_down()
                _declare_hang()
        # A pool ends its idle and its old connections, but only those that it holds.
        for_threads.return_last_released()
        while _kept:
            await _give_back(_kept.pop())


async def _probe_server() -> None:
    """A thread's statement may rightly be slow, so while any runs, a trivial one shows whether the server answers."""
    timeouts = 0
    while True:
        await asyncio.sleep(1)
        if not (Server.hangs or for_threads.waiting_for_server()):
            continue
        try:
            await rows(b"SELECT 1", [], is_probe=True)
            Server.hangs, timeouts = False, 0
        except (psycopg.Error, OperationalError):
            timeouts = timeouts + 1 if isinstance(Server.refusal, ConnectionTimeout) else 0
            if timeouts > 1:
                _declare_hang()


def _declare_hang() -> None:
    Server.hangs = True
    outages.distrust_connections()
    for connection in for_threads.waiting_for_server():
        connection.shut_down()
