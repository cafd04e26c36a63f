"""Telling an outage of the database from an error in a statement.

During an outage, OAuth, MCP and REST say "later": on 401 or `invalid_grant` clients would sign out. Django's classes do
not tell the two apart. `OperationalError` also stands for SQLite's "no such column", and a write to a PostgreSQL that
has become a standby raises `InternalError`.
"""

import logging
import sqlite3
from time import monotonic

from django.db import DatabaseError, OperationalError

log = logging.getLogger(__name__)

# Codes, or their beginnings, from appendix A of PostgreSQL's manual.
_READ_ONLY = "25006"
_CONTENTION = ("40001", "40P01", "55P03")
_SQLSTATES = (
    *("08", "57P", "25P03", "25P04"),  # The connection failed, or the server ended it.
    *("53", "58"),  # The server lacks disk, memory or connections, or its system failed.
    *(_READ_ONLY, *_CONTENTION),
)
_QUERY_CANCELED = "57014"
_SQLITE_CODES = {
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL),
    *(sqlite3.SQLITE_FULL, sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_IOERR),
    *(sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN),
}

distrusted_before = 0.0


def is_outage(error: object, *, in_tool: bool = False) -> bool:
    """Whether the same request may succeed later, with no change to the code.

    Satelit's own statements reach `statement_timeout` only if the database is in trouble. A tool's may just be slow.
    """
    if not isinstance(error, DatabaseError):
        return False
    if sqlstate := _sqlstate(error):
        return sqlstate.startswith(_SQLSTATES) or (sqlstate == _QUERY_CANCELED and not in_tool)
    if isinstance(error.__cause__, sqlite3.Error):
        return sqlite_code(error) in _SQLITE_CODES
    # With no code, no server has answered.
    return isinstance(error, OperationalError)


def is_contention(error: BaseException) -> bool:
    """Whether another transaction was in the way."""
    return _sqlstate(error) in _CONTENTION


def report(error: BaseException) -> None:
    log.error("The database is unavailable: %s", error)
    if _sqlstate(error) == _READ_ONLY:
        distrust_connections()  # New ones will find the new primary.


def distrust_connections() -> None:
    """The pools replace each connection that was opened before now."""
    global distrusted_before
    distrusted_before = monotonic()


def sqlite_code(error: BaseException) -> int:
    """The primary result code, which is the low byte of the extended one."""
    return getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF


def _sqlstate(error: BaseException) -> str:
    return getattr(error.__cause__, "sqlstate", None) or ""
