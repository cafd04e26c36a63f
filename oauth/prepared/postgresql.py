"""Running a prepared statement through psycopg's libpq layer.

A cursor would do the same, but it costs as much as the rest of a call, and it lets go of the interpreter several times
for each statement, so that threads spend their time handing it around.
"""

import threading
from collections.abc import Sequence
from typing import Any

from psycopg import Connection, errors, pq
from psycopg.adapt import PyFormat, Transformer

MOST_STATEMENTS = 200


class _Session:
    """What one connection has prepared."""

    def __init__(self, connection: Connection[Any]) -> None:
        self.connection = connection
        self.transformer = Transformer(connection)
        self.names: dict[tuple[bytes, object], bytes] = {}


_thread = threading.local()


def execute(connection: Connection[Any], sql: bytes, values: Sequence[object]) -> list[Any]:
    line = connection.pgconn
    session: _Session | None = getattr(_thread, "session", None)
    if session is None or session.connection is not connection:
        session = _thread.session = _Session(connection)
    transformer = session.transformer
    parameters: Any = transformer.dump_sequence(values, [PyFormat.TEXT] * len(values))
    if not connection.autocommit and line.transaction_status == pq.TransactionStatus.IDLE:
        _checked(line.exec_(b"BEGIN"), line)
    name = session.names.get((sql, transformer.types))
    if name is None and len(session.names) < MOST_STATEMENTS:
        name = b"satelit_%d" % len(session.names)
        _checked(line.prepare(name, sql, transformer.types), line)
        session.names[sql, transformer.types] = name
    result = line.exec_prepared(name, parameters) if name else line.exec_params(sql, parameters, transformer.types)
    transformer.set_pgresult(_checked(result, line))
    return transformer.load_rows(0, result.ntuples, tuple) if result.nfields else []


def _checked(result: pq.abc.PGresult, line: pq.abc.PGconn) -> pq.abc.PGresult:
    if result.status != pq.ExecStatus.FATAL_ERROR:
        return result
    if line.status == pq.ConnStatus.BAD:
        raise errors.OperationalError(result.get_error_message())
    raise errors.error_from_result(result)
