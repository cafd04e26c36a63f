"""Prepared SQL, for the few statements that run on every call or refresh. One ORM read costs more than a whole call."""

import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import cache, partial
from importlib import import_module
from typing import Any

import orjson
from django.db import OperationalError, connections
from django.db.utils import DatabaseErrorWrapper
from django.utils.asyncio import async_unsafe

from plumbing.db import outages
from plumbing.threads import ThreadPool

_PARAMETER = re.compile(r"(?<!:):(\w+)")
_IN_LIST = re.compile(r"\bIN :(\w+)")
_EACH = re.compile(r"\bjson_each\(:(\w+)\)")
_NEVER_WAITING = {"timeout": 0, "isolation_level": None}

# For statements that have to wait for the write lock.
_sqlite_threads = ThreadPool("batches", size=3)


class Statement:
    """SQL that both databases understand, with `:name` parameters.

    `IN :name` takes a list. `json_each(:name)` takes a dict, and is a table of its `key` and `value`.
    """

    def __init__(self, sql: str) -> None:
        self._names = list(dict.fromkeys(_PARAMETER.findall(sql)))
        self._for_sqlite = _IN_LIST.sub(r"IN (SELECT value FROM json_each(:\1))", sql)
        sql = _EACH.sub(r"json_each_text(CAST(:\1 AS json))", _IN_LIST.sub(r"= ANY(:\1)", sql))
        self._for_postgresql = _PARAMETER.sub(lambda found: f"${self._names.index(found[1]) + 1}", sql).encode()

    @async_unsafe
    def rows(self, **values: object) -> list[Any]:
        """In a thread. It joins the current transaction."""
        database = connections["default"]
        database.close_if_health_check_failed()
        if database.connection is None:
            database.ensure_connection()
        with database.wrap_database_errors:
            if database.vendor == "sqlite":
                return self._on_sqlite(database.connection, values)
            return list(
                _postgresql("for_threads").rows(database.connection, self._for_postgresql, self._in_order(values))
            )

    def row(self, **values: object) -> Any:
        rows = self.rows(**values)
        return rows[0] if rows else None

    async def arows(self, **values: object) -> list[Any]:
        """On the event loop. It commits by itself."""
        try:
            with _as_django_errors():
                if is_sqlite():
                    # Handing a statement to a thread and back takes several times as long as running it.
                    return self._on_sqlite(_sqlite_connection_of_loop(), values)
                return list(await _postgresql("for_event_loop").rows(self._for_postgresql, self._in_order(values)))
        except OperationalError as error:
            if outages.sqlite_code(error) != sqlite3.SQLITE_BUSY:
                raise
        return await _sqlite_threads.run(partial(self.rows, **values))

    def _on_sqlite(self, connection: sqlite3.Connection, values: dict[str, object]) -> list[Any]:
        as_json = {name: _as_json(value) for name, value in values.items() if type(value) in (list, dict)}
        return connection.execute(self._for_sqlite, values | as_json).fetchall()

    def _in_order(self, values: dict[str, object]) -> list[object]:
        return [_as_json(value) if type(value := values[name]) is dict else value for name in self._names]


def _as_json(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS).decode()


@cache
def is_sqlite() -> bool:
    return connections["default"].vendor == "sqlite"


def db_datetime(when: datetime) -> object:
    """A time as the ORM stores it, for use as a parameter."""
    return str(when.astimezone(UTC).replace(tzinfo=None)) if is_sqlite() else when


def from_db_datetime(when: datetime) -> datetime:
    """A time in a row. SQLite gives it without its zone."""
    return when.replace(tzinfo=UTC)


@cache
def _as_django_errors() -> DatabaseErrorWrapper:
    return DatabaseErrorWrapper(connections["default"])


@cache
def _sqlite_connection_of_loop() -> sqlite3.Connection:
    """It never waits for a lock. Django refuses to connect on an event loop, so a thread does that."""
    database = connections["default"]
    with ThreadPoolExecutor(1) as thread:
        connecting = thread.submit(database.get_new_connection, database.get_connection_params() | _NEVER_WAITING)
    connection: sqlite3.Connection = connecting.result()
    return connection


@cache
def _postgresql(module: str) -> Any:
    return import_module(f"plumbing.db.postgresql.{module}")


def start_watching_for_hangs() -> None:
    """On the event loop."""
    if not is_sqlite():
        _postgresql("for_event_loop").start_watching()
