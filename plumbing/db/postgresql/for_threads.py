"""The pool of connections for a worker's threads."""

import atexit
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from time import monotonic
from typing import Any, Self

import psycopg
from psycopg.pq import Format, TransactionStatus
from psycopg_pool import ConnectionPool, PoolTimeout

from plumbing.db import quotas
from plumbing.db.postgresql import pooling

# A cursor that is kept holds on to its last result.
_MOST_CURSORS, _FEW_ROWS = 50, 100
# psycopg's compiled loader of timestamps is faster than Django's. Both return UTC.
_TIME_LOADER: Any = psycopg.adapters.get_loader(psycopg.adapters.types["timestamptz"].oid, Format.TEXT)


class _Connection(pooling.PooledConnection, psycopg.Connection[Any]):
    @classmethod
    def connect(cls, *args: Any, **kwargs: Any) -> Self:
        with pooling.noting_refusal():
            return super().connect(*args, **kwargs)


_lent: dict[_Connection, threading.Lock] = {}
_last_released: deque[_Connection] = deque()
"""Lent again first. The pool lends in rotation, and a server process that has slept answers a sixth more slowly."""
_creating = threading.Lock()


@cache
def _pool() -> ConnectionPool[_Connection]:
    parameters, size = pooling.parameters(), quotas.ALL_THREADS.size
    pool = ConnectionPool(
        connection_class=_Connection, kwargs=parameters, max_size=size, open=True, **pooling.POOL_OPTIONS
    )
    atexit.register(pool.close, timeout=0)
    return pool


def take() -> _Connection:
    """Take a pooled connection. The caller's quota guarantees room, so the only wait is for connecting."""
    with _creating:
        pool, began = _pool(), monotonic()
    while True:
        pooling.check_worth_waiting(began)
        with suppress(PoolTimeout):
            if (connection := _take_last_released() or pool.getconn(pooling.LOOK_AGAIN_SECONDS)).is_usable():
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
        return_last_released()
        _last_released.append(connection)


def return_last_released() -> None:
    if connection := _take_last_released():
        _pool().putconn(connection)


def _take_last_released() -> _Connection | None:
    try:
        return _last_released.pop()
    except IndexError:
        return None


def waiting_for_server() -> list[_Connection]:
    return [each for each in list(_lent) if each.info.transaction_status == TransactionStatus.ACTIVE]


def rows(connection: psycopg.Connection[Any], sql: bytes, values: list[object]) -> list[Any]:
    cursors = getattr(connection, "cursors", {})
    if (cursor := cursors.pop(sql, None)) is None:
        cursor = psycopg.RawCursor(connection)
        cursor.adapters.register_loader("timestamptz", _TIME_LOADER)
    cursor.execute(sql, values, prepare=True)
    if cursor.rowcount <= _FEW_ROWS and len(cursors) < _MOST_CURSORS:
        cursors[sql] = cursor
    return [] if cursor.rownumber is None else cursor.fetchall()


def canceller_of(connection: _Connection) -> Callable[[], None]:
    this_loan = _lent[connection]

    def cancel() -> None:
        """Stops the statement and undoes the transaction, unless the connection has been released meanwhile."""
        with this_loan:
            if _lent.get(connection) is this_loan:
                with suppress(psycopg.Error):
                    connection.cancel_safe(timeout=1)
                connection.shut_down()

    return cancel
