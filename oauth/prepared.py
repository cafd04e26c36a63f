"""Prepared SQL, for the few statements that run on every call. One ORM read costs more than a whole call."""

import re
from datetime import datetime
from typing import Any

import psycopg
from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper

from oauth.outages import DATABASE_DOWN


class Statement:
    """SQL that both databases understand, with `:name` parameters. It joins the current transaction."""

    def __init__(self, sql: str) -> None:
        self._for_sqlite = sql
        self._for_postgresql = re.sub(r"(?<!:):(\w+)", r"%(\1)s", sql).encode()
        self._only_reads = sql.lstrip().startswith("SELECT")

    def rows(self, **values: object) -> list[Any]:
        database = connections["default"]
        was_connected = database.connection is not None
        try:
            return self._run(database, values)
        except DATABASE_DOWN:
            # A thread keeps its connection, and learns only here that the server has restarted since its last call.
            if not (self._only_reads and was_connected and not database.in_atomic_block):
                raise
            database.close()
            return self._run(database, values)

    def _run(self, database: BaseDatabaseWrapper, values: dict[str, object]) -> list[Any]:
        if database.connection is None:
            database.ensure_connection()
        with database.wrap_database_errors:
            if database.vendor == "sqlite":
                return list(database.connection.execute(self._for_sqlite, values))
            # Django's own cursor class binds values on the client, and so cannot prepare.
            with psycopg.Cursor(database.connection) as cursor:
                cursor.execute(self._for_postgresql, values, prepare=True)
                return cursor.fetchall() if cursor.description else []

    def row(self, **values: object) -> Any:
        rows = self.rows(**values)
        return rows[0] if rows else None


def moment(when: datetime) -> object:
    """A time as the ORM stores it, for use as a parameter."""
    return connections["default"].ops.adapt_datetimefield_value(when)
