import re
from time import monotonic
from typing import Any
from weakref import WeakSet

from django.db import OperationalError
from django.db.backends.postgresql import base
from psycopg import IsolationLevel

from plumbing.db import quotas
from plumbing.db.postgresql import for_threads

_PLAIN = re.compile(r"[\s(]*(SELECT|INSERT|UPDATE|DELETE|WITH|SAVEPOINT|RELEASE|ROLLBACK)\b", re.IGNORECASE)


class DatabaseWrapper(base.DatabaseWrapper):
    """Django's own `pool` option would let any thread take any number of the connections."""

    db_scope: quotas.ConnectionScope | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.open_cursors: WeakSet[Any] = WeakSet()
        self.has_session_state = False
        """A setting, a temporary table or an advisory lock. The connection then serves nobody else."""
        self.execute_wrappers.append(self._note_session_state)

    def _note_session_state(self, execute: Any, sql: Any, *rest: Any) -> Any:
        if self.db_scope and not (
            isinstance(sql, str) and _PLAIN.match(sql) and "advisory_" not in sql and "set_config" not in sql
        ):
            self.has_session_state = True
        return execute(sql, *rest)

    def init_connection_state(self) -> None:
        """Once for each connection, not each time that the pool lends it."""
        if not getattr(self.connection, "is_set_up", False):
            super().init_connection_state()
            self.connection.is_set_up = True

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if (db_scope := quotas.current()) is None:
            return super().get_new_connection(conn_params)
        if db_scope.deadline and db_scope.deadline < monotonic():
            raise OperationalError("The call is past its deadline.")
        db_scope.quota.take(db_scope.deadline or monotonic() + quotas.WAIT_SECONDS)
        try:
            connection = for_threads.take()
        except BaseException:
            db_scope.quota.release()
            raise
        self.db_scope, self.isolation_level = db_scope, IsolationLevel.READ_COMMITTED
        db_scope.abort_statement = for_threads.canceller_of(connection)
        return connection

    def _close(self) -> None:
        if self.db_scope is None:
            return super()._close()  # type: ignore[misc,no-any-return]
        db_scope, self.db_scope = self.db_scope, None
        db_scope.abort_statement = None
        connection, self.connection = self.connection, None
        is_reusable, self.has_session_state = not self.has_session_state, False
        try:
            for_threads.release(connection, is_reusable=is_reusable)
        finally:
            db_scope.quota.release()

    def create_cursor(self, name: str | None = None) -> Any:
        self.open_cursors.add(cursor := super().create_cursor(name))
        return cursor
