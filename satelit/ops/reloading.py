"""`serve --reload`: a process that holds the port, and starts a new server behind it after every edit.

This process loads no app and no settings, so a mistake in them ends only the server, and the next edit starts another.
"""

import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import cache_from_source
from multiprocessing.connection import Connection, wait
from pathlib import Path

import watchfiles

from satelit.env import Env
from satelit.ops import memory

Serve = Callable[[socket.socket], object]

GRACE_SECONDS = 3

# Importing these is half of a start. None of them reads the settings.
_LIBRARIES = (
    *("django.contrib.admin", "django.core.management.commands.migrate", "django.core.mail", "django.test.signals"),
    *("authlib.oauth2", "joserfc.jwt", "cryptography.fernet", "cryptography.x509", "fido2.server", "lxml.etree"),
    *("prometheus_client", "psycopg", "structlog", "uvicorn"),
)
_NOT_STARTED = (
    b"HTTP/1.1 503 Service Unavailable\r\nContent-Type: text/plain\r\nConnection: close\r\nRetry-After: 1\r\n\r\n"
    b"The server did not start. Its terminal says why, and the next edit starts it again.\n"
)


class _Server:
    """A process that imports the libraries at once, and the rest only when it is told to begin."""

    def __init__(self, serve: Serve, listener: socket.socket) -> None:
        context = multiprocessing.get_context("spawn")
        self._told, self._telling = context.Pipe(duplex=False)
        self.process = context.Process(target=_serve_when_told, args=(serve, listener, self._told))
        self.process.start()

    def begin(self) -> None:
        self._telling.send(None)

    def stop(self) -> None:
        self.process.terminate()
        if not wait([self.process.sentinel], GRACE_SECONDS):
            self.process.kill()


def supervise(serve: Serve, listener: socket.socket, env: Env) -> None:
    """While a server starts, connections wait at `listener` and none is refused."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    folders, data_dir = _folders(env.apps), env.data_dir.expanduser().resolve()
    watcher = watchfiles.watch(
        *folders,
        watch_filter=None,
        stop_event=stopping,
        debounce=300,
        rust_timeout=100,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    running, spare = None, _Server(serve, listener)
    try:
        # The first server begins only when the watcher runs, so that no edit is missed.
        for changes in watcher:
            edited = sorted({path for _, path in changes if _is_source(Path(path), folders, data_dir)})
            _announce(edited)
            _remove_bytecode(edited)
            if edited or running is None:
                if running:
                    threading.Thread(target=running.stop).start()
                running = spare
                running.begin()
                spare = _Server(serve, listener)
            elif not running.process.is_alive():
                _turn_away(listener)
    finally:
        for server in filter(None, (spare, running)):
            server.stop()


def _folders(apps: list[str]) -> list[Path]:
    """The current one, and those of the apps that lie elsewhere."""
    specs = (PathFinder.find_spec(app.partition(".")[0]) for app in apps)
    of_apps = {Path(each).resolve() for spec in specs if spec for each in spec.submodule_search_locations or ()}
    return [Path.cwd(), *(each for each in of_apps if not each.is_relative_to(Path.cwd()))]


def _is_source(path: Path, folders: list[Path], data_dir: Path) -> bool:
    """A log, a database or an upload is written while the server runs, and must not restart it."""
    if path == Path.cwd() / ".env":
        return True
    parts = next((path.relative_to(each).parts for each in folders if path.is_relative_to(each)), ())
    is_hidden = any(part.startswith(".") or part in ("site-packages", "node_modules") for part in parts)
    if is_hidden or path.name.endswith("~") or path.is_relative_to(data_dir / "uploads"):
        return False
    return path.suffix in (".py", ".mo") or not {"templates", "static"}.isdisjoint(parts)


def _announce(paths: list[str]) -> None:
    if paths:
        print(f"Reloading, because {os.path.relpath(paths[0])} has changed.", file=sys.stderr, flush=True)


def _remove_bytecode(paths: list[str]) -> None:
    """Python would take it for current after an edit that keeps the file's size, in the same second as the last."""
    for path in paths:
        with suppress(OSError):
            Path(cache_from_source(path)).unlink()


def _turn_away(listener: socket.socket) -> None:
    while wait([listener], 0):
        with suppress(OSError), listener.accept()[0] as connection:
            connection.settimeout(0.2)
            connection.sendall(_NOT_STARTED)
            connection.shutdown(socket.SHUT_WR)
            while connection.recv(65536):  # Closing with the request unread would discard the reply.
                pass


def _serve_when_told(serve: Serve, listener: socket.socket, told: Connection) -> None:
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    with suppress(KeyboardInterrupt):
        with memory.collector_paused():
            for library in _LIBRARIES:
                import_module(library)
        try:
            told.recv()
        except EOFError:
            return
        serve(listener)


def _end_with_supervisor() -> None:
    """Stop this process when its supervisor ends. Otherwise a killed supervisor would leave the port taken."""
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)
