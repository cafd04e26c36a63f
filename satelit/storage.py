"""Where the installation keeps things: the data folder, the generated secret and the database."""

import secrets
from pathlib import Path
from typing import Any

import dj_database_url
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock

from satelit.env import Env

OWNER_ONLY = 0o600


def private_file(folder: Path, name: str) -> Path:
    path = folder.expanduser().resolve() / name
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=OWNER_ONLY)
    except OSError as error:
        raise ImproperlyConfigured(f"SATELIT_DATA_DIR: cannot write {path}: {error.strerror}") from None
    return path


def file_lock(folder: Path, name: str) -> FileLock:
    return FileLock(private_file(folder, f"{name}.lock"), mode=OWNER_ONLY)


def secret_key(env: Env) -> str:
    if env.secret_key:
        return env.secret_key
    path = private_file(env.data_dir, "secret_key")
    if not path.read_text():
        with file_lock(env.data_dir, "secret_key"):
            if not path.read_text():
                path.write_text(secrets.token_urlsafe(48))
    return path.read_text().strip()


def database(env: Env) -> dict[str, Any]:
    # Threads are fixed, so each keeps its connection for good.
    persistent = {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
    if not env.database_url:
        return persistent | {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": private_file(env.data_dir, "satelit.sqlite3"),
            "OPTIONS": {
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
                "transaction_mode": "IMMEDIATE",
                "timeout": 20,
            },
        }
    try:
        given = dj_database_url.parse(env.database_url)
    except ValueError:
        given = {}
    if given.get("ENGINE") != "django.db.backends.postgresql":
        raise ImproperlyConfigured("DATABASE_URL: write it as postgres://user:password@host:port/name")
    # Django turns prepared statements off; `oauth.prepared` needs them.
    options = {"prepare_threshold": 5, "connect_timeout": 3} | (given.get("OPTIONS") or {})
    return {**given, **persistent, "OPTIONS": options}
