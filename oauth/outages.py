"""While the database is down, machine endpoints say "later". On 401 or `invalid_grant` clients would sign out."""

from django.db import InterfaceError, OperationalError, connections

DATABASE_DOWN = (OperationalError, InterfaceError)
RETRY_AFTER = {"retry-after": "5"}


def drop_dead_connection() -> None:
    """A thread keeps its connection, which the database may have ended since its last use."""
    database = connections["default"]
    if database.connection is not None and not database.is_usable():
        database.close()
