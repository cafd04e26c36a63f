"""`satelit` and `manage.py`. Whatever an operator can put right ends in one line, not in a traceback."""

import argparse
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import (
    CommandError,
    call_command,
    execute_from_command_line,
    get_commands,
    load_command_class,
)
from django.db import DatabaseError, connection

import satelit
from satelit import env, tool_apps
from satelit.ops import listening, memory

# Commands that work without a prepared database, or prepare it themselves.
_NEED_NO_PREPARED_DATABASE = {
    *("serve", "migrate", "backup", "restore", "check", "doctor"),
    *("makemigrations", "showmigrations", "sqlmigrate", "dbshell"),
}


def main() -> None:
    with _faults_in_one_line():
        _run(sys.argv[1:])


@contextmanager
def _faults_in_one_line() -> Iterator[None]:
    try:
        yield
    except (ImproperlyConfigured, CommandError) as error:
        sys.exit(f"satelit: {error}")
    except DatabaseError as error:
        sys.exit(f"satelit: the database failed: {' '.join(str(error).split())}")
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)


def _run(arguments: list[str]) -> None:
    command = arguments[0] if arguments else "help"
    if command in ("version", "--version"):
        print(satelit.__version__)
        return
    wants_help = command == "help" or not {"-h", "--help"}.isdisjoint(arguments)
    if command == "test":
        # Django's runner finds no pytest test, and would report success.
        raise CommandError("run the tests with `pytest`, or in a clone of Satelit with `make test`.")
    if command == "new":
        # `new` needs no settings. Loading them would make a data folder, and fail on an app that .env names too early.
        load_command_class("satelit", command).run_from_argv(["satelit", *arguments])
        return
    if command == "runserver" and not wants_help:
        command, *_ = arguments = _as_serve(arguments[1:])
    if command == "serve":
        options, unknown = _read_serve_options(arguments[1:])
        if options.reload and not wants_help:
            _serve_and_reload(options, unknown)
            return
    set_up()
    if not wants_help and command not in get_commands():
        raise CommandError(f"there is no command {command!r}. `satelit --help` lists them.")
    if not wants_help and command not in _NEED_NO_PREPARED_DATABASE:
        _require_database()
    execute_from_command_line(["satelit", *arguments])


@memory.collector_paused()
def set_up() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "satelit.settings")
    with tool_apps.explain_old_import():
        django.setup()


def _as_serve(arguments: list[str]) -> list[str]:
    options = load_command_class("satelit", "runserver").create_parser("satelit", "runserver").parse_args(arguments)
    host, _, port = options.addrport.rpartition(":")
    wanted = {f"--host={host.strip('[]')}": host, f"--port={port}": port, "--reload": not options.noreload}
    return ["serve", *(argument for argument, applies in wanted.items() if applies)]


def _read_serve_options(arguments: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """The default address holds the port, so the settings need it before the command is loaded."""
    parser = argparse.ArgumentParser("satelit serve", add_help=False)
    parser.add_argument("--port", nargs="?")
    parser.add_argument("--host", nargs="?")
    parser.add_argument("--reload", action="store_true")
    options, unknown = parser.parse_known_args(arguments)
    if options.port:
        os.environ["SATELIT_PORT"] = options.port
    return options, unknown


def _serve_and_reload(options: argparse.Namespace, unknown: list[str]) -> None:
    from satelit.ops import reloading  # No other command needs the file watcher.

    if unknown:
        raise CommandError(f"--reload goes only with --host and --port, not with {unknown[0]}.")
    given = env.read()
    os.environ["SATELIT_PORT"] = str(given.port)  # The port is kept, even if an edit of .env names another.
    with listening.listen(options.host or listening.LOOPBACK, given.port) as listener:
        reloading.supervise(_serve_on, listener, given)


@_faults_in_one_line()
def _serve_on(listener: socket.socket) -> None:
    set_up()
    call_command("serve", listener=listener)


def _require_database() -> None:
    from satelit.ops import startup  # It imports models.

    if connection.vendor != "sqlite" and not startup.is_migrated():
        startup.refuse_unfinished_restore()
        raise CommandError("the database is not prepared. Run `satelit migrate` first.")
    startup.prepare()
