import re
from datetime import datetime
from functools import cache
from importlib import import_module
from typing import Any

from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper

from oauth.outages import DATABASE_DOWN

_PARAMETER = re.compile(r"(?<!:):(\w+)")


class Statement:
    """SQL that both databases understand, with `:name` parameters. It joins the current transaction."""

    def __init__(self, sql: str) -> None:
        self._for_sqlite = sql.removesuffix(" FOR UPDATE")  # There a transaction has the only lock already.
        self._names = list(dict.fromkeys(_PARAMETER.findall(sql)))
        self._for_postgresql = _PARAMETER.sub(lambda found: f"${self._names.index(found[1]) + 1}", sql).encode()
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

    def row(self, **values: object) -> Any:
        rows = self.rows(**values)
        return rows[0] if rows else None

    def _run(self, database: BaseDatabaseWrapper, values: dict[str, object]) -> list[Any]:
        if database.connection is None:
            database.ensure_connection()
        with database.wrap_database_errors:
            if database.vendor == "sqlite":
                return list(database.connection.execute(self._for_sqlite, values))
            in_order = [values[name] for name in self._names]
            return list(_postgresql().execute(database.connection, self._for_postgresql, in_order))


@cache
def _postgresql() -> Any:
    """Its driver takes 8 MB, which a worker on SQLite is spared."""
    return import_module("oauth.prepared.postgresql")


def moment(when: datetime) -> object:
    """A time as the ORM stores it, for use as a parameter."""
    return connections["default"].ops.adapt_datetimefield_value(when)
