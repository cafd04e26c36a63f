"""Bringing a database to the state in which it can be served: tables, plans and a signing key."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.core.management.commands import migrate
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from oauth.tokens import keys
from plumbing.db import locks
from satelit.plans.models import Plan
from satelit.plans.seeding import ensure_plans

RESTORE_MARK = "satelit_unfinished_restore"
"""An empty table that exists from a restore's first change to its last."""


@contextmanager
def migration_lock() -> Iterator[None]:
    """Several workers or machines may start at once."""
    # Satelit's statements use RETURNING, which Django's own oldest SQLite lacks.
    if connection.vendor == "sqlite" and sqlite3.sqlite_version_info < (3, 35):
        raise ImproperlyConfigured(
            f"this Python has SQLite {sqlite3.sqlite_version}. Install SQLite 3.35 or newer, or set DATABASE_URL."
        )
    locks.check_connections_are_not_shared()
    with locks.advisory_lock("preparation"):
        # A limit that suits requests would cancel a migration, or the loading of a large table.
        _on_postgresql("SET statement_timeout = 0")
        yield
        _on_postgresql("RESET statement_timeout")


def _on_postgresql(statement: str) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(statement)


def has_unfinished_restore() -> bool:
    return RESTORE_MARK in connection.introspection.table_names()


def refuse_unfinished_restore() -> None:
    if has_unfinished_restore():
        raise ImproperlyConfigured("a restore into this installation has not finished. Run `satelit restore` again.")


def is_migrated() -> bool:
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def seed() -> None:
    call_command("createcachetable", verbosity=0)
    _check_tool_apps_have_tables()
    ensure_plans()
    keys.ensure_usable()
    if not Plan.objects.filter(slug=settings.DEFAULT_PLAN).exists():
        raise ImproperlyConfigured(f"SATELIT_DEFAULT_PLAN: there is no plan {settings.DEFAULT_PLAN!r}.")


def _check_tool_apps_have_tables() -> None:
    """A missing table would otherwise show only when a call fails."""
    tables = connection.introspection.table_names(include_views=True)
    for config in apps.get_app_configs():
        stored = (model._meta.db_table for model in config.get_models() if model._meta.can_migrate(connection))
        if config.name in settings.TOOL_APPS and not set(stored) <= set(tables):
            raise ImproperlyConfigured(f"{config.name} has a new model. Run `satelit makemigrations {config.label}`.")


def migrate_forward() -> None:
    if not is_migrated():
        call_command(migrate.Command(), verbosity=0, interactive=False, skip_checks=True)


def prepare() -> None:
    with migration_lock():
        refuse_unfinished_restore()
        migrate_forward()
        seed()


def unload_migrations() -> None:
    """A server has no more use for their modules, which hold 3 MB."""
    packages = tuple(f"{config.name}.migrations." for config in apps.get_app_configs())
    for name in [name for name in sys.modules if name.startswith(packages)]:
        package, _, module = name.rpartition(".")
        if module[0].isdigit():
            del sys.modules[name]
            delattr(sys.modules[package], module)
