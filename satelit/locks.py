"""Taking turns across processes and machines. Either kind of lock ends with the process that holds it."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import connection

from satelit import storage


@contextmanager
def alone(name: str) -> Iterator[None]:
    """Waits for whoever holds the lock of this name."""
    if connection.vendor == "sqlite":
        with storage.file_lock(settings.DATA_DIR, name):
            yield
        return
    key = [zlib.crc32(f"satelit {name}".encode())]
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", key)
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", key)
