"""What a worker's two pools share: how they connect, and what they know of a server that is away or hangs."""

import select
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any

import psycopg
from django.db import OperationalError, connections

from plumbing.db import outages, quotas

LOOK_AGAIN_SECONDS = 0.25
# `reconnect_timeout=0` turns off retries in the background. Each request tries once, so recovery is immediate.
POOL_OPTIONS: dict[str, Any] = {"min_size": 0, "max_idle": 30, "reconnect_timeout": 0, "num_workers": 1}


class Server:
    hangs = False
    refused_at = 0.0
    refusal: Exception | None = None


class PooledConnection(psycopg.BaseConnection[Any]):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.cursors: dict[bytes, Any] = {}
        """By statement. A cursor that runs the same one again keeps its adapters, which saves a third of the work."""
        self._opened_at = monotonic()
        self._input = select.poll()
        self._input.register(self.fileno(), select.POLLIN)

    def is_usable(self) -> bool:
        """An idle connection has input only if the server has ended it. This check needs no round trip."""
        return self._opened_at > outages.distrusted_before and not self._input.poll(0)

    def shut_down(self) -> None:
        """Shut the socket, so that whoever waits on it gets an error. Closing a connection in use could crash."""
        with suppress(OSError, psycopg.Error), socket.fromfd(self.fileno(), socket.AF_INET, socket.SOCK_STREAM) as copy:
            copy.shutdown(socket.SHUT_RDWR)


def parameters() -> dict[str, Any]:
    return connections["default"].get_connection_params() | {"autocommit": True}


@contextmanager
def noting_refusal() -> Iterator[None]:
    """A pool connects in the background, and does not tell those who wait that it failed."""
    try:
        yield
    except psycopg.OperationalError as error:
        Server.refused_at, Server.refusal = monotonic(), error
        raise


def check_worth_waiting(began: float, *, is_probe: bool = False) -> None:
    if Server.refused_at > began:
        raise OperationalError(str(Server.refusal))
    if (Server.hangs and not is_probe) or monotonic() > began + quotas.WAIT_SECONDS:
        raise OperationalError("The server does not answer.")
