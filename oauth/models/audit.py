import time
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

import orjson
from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from plumbing import counters
from plumbing.db.statements import Statement, is_sqlite

OK, ERROR, STARTED = "ok", "error", "started"
ROWS_AT_ONCE = 1000
# Of one event, for one account. A person can change an access, or make and revoke a key, without end.
MOST_EVENTS_AN_HOUR = 100


class Event(models.TextChoices):
    CALL = "call", _("Call")
    APPROVED = "approved", _("App approved")
    ACCESS_CHANGED = "access_changed", _("Access changed")
    CONNECTION_ENDED = "connection_ended", _("Connection ended")
    KEY_CREATED = "key_created", _("API key created")
    KEY_REVOKED = "key_revoked", _("API key revoked")
    CREDENTIAL_CHANGED = "credential_changed", "Secret or keys of a service account changed"
    PASSWORD_CHANGED = "password_changed", _("Password changed")
    EMAIL_CHANGED = "email_changed", _("E-mail address changed")
    FACTOR_ADDED = "second_factor_added", _("Second factor added")
    FACTOR_REMOVED = "second_factor_removed", _("Second factor removed")
    SSO_BOUND = "company_sign_in_added", _("Company sign-in added")
    SSO_UNBOUND = "company_sign_in_removed", _("Company sign-in removed")
    BROWSERS_SIGNED_OUT = "browsers_signed_out", _("Browsers signed out")
    DISABLED = "account_disabled", _("Account disabled")
    ENABLED = "account_enabled", _("Account enabled")
    SUSPENDED = "account_suspended", _("Access suspended")
    SUSPENSION_LIFTED = "suspension_lifted", _("Suspension lifted")
    GROUPS_CHANGED = "groups_changed", _("Groups changed by your company")


# A query has to repeat the condition of a partial index, or the database does not use that index.
NOT_OK, NOT_A_CALL = ~models.Q(outcome=OK), ~models.Q(event=Event.CALL)


class NewEntry(NamedTuple):
    time: float
    """In seconds since the epoch."""
    duration_ms: float | None
    user_id: int | None
    event: str
    connection_id: str | None = None
    """As 32 hex digits."""
    key_id: int | None = None
    via: str | None = None
    """By default, the name of the connection's client."""
    tool: str = ""
    outcome: str = OK
    calls: int = 1
    detail: str = ""


_POSTGRESQL_TYPES = {
    "time": "float",
    "duration_ms": "float",
    "user_id": "bigint",
    "connection_id": "uuid",
    "key_id": "bigint",
    "calls": "integer",
}


def _insertion() -> str:
    """One statement for any number of entries. Those of an account that has been deleted meanwhile are dropped."""
    shared_fields = NewEntry._fields[2:]
    shared = {name: _item(place, name) for place, name in enumerate(shared_fields)}
    shared["via"] = f"""COALESCE({shared["via"]}, (
        SELECT name FROM oauth_client JOIN oauth_connection ON oauth_connection.client_id = oauth_client.id
        WHERE oauth_connection.id = {shared["connection_id"]}), '')"""
    if is_sqlite():
        each, runs, timings = "json_each", ":runs", "json_extract(value, '$[#-1]')"
        # Exactly as Django spells a time, because SQLite compares the texts.
        when = f"replace(strftime('%Y-%m-%d %H:%M:%f', {_item(0, 'time')}, 'unixepoch') || '000', '.000000', '')"
    else:
        each, runs, timings = "jsonb_array_elements", "CAST(:runs AS jsonb)", "value->-1"
        when = f"to_timestamp({_item(0, 'time')})"
    users, user_id = settings.AUTH_USER_MODEL.lower().replace(".", "_"), shared["user_id"]
    return f"""
        WITH run ({", ".join(shared_fields)}, timings) AS MATERIALIZED (
            SELECT {", ".join(shared.values())}, {timings} FROM {each}({runs})
            WHERE {user_id} IS NULL OR (SELECT TRUE FROM {users} WHERE {users}.id = {user_id})
        )
        INSERT INTO oauth_auditentry ({", ".join(NewEntry._fields)})
        SELECT {when}, {_item(1, "duration_ms")}, {", ".join(shared_fields)} FROM run, {each}(run.timings)
    """


def _item(place: int, field: str) -> str:
    """The field at that place of the JSON array `value`."""
    if is_sqlite():
        return f"json_extract(value, '$[{place}]')"
    return f"CAST(value->>{place} AS {_POSTGRESQL_TYPES.get(field, 'text')})"


def _as_runs(entries: Iterable[Sequence[Any]]) -> str:
    """Entries in a row that differ only in their timing send the rest once. That saves a third of the cost."""
    runs = groupby(entries, itemgetter(slice(2, None)))
    return orjson.dumps([(*shared, [entry[:2] for entry in run]) for shared, run in runs]).decode()


_INSERT, _INSERT_ONE = Statement(_insertion()), Statement(f"{_insertion()} RETURNING id")


class AuditManager(models.Manager["AuditEntry"]):
    def insert(self, entries: Iterable[Sequence[Any]]) -> None:
        """Each has the fields of `NewEntry`. The ORM would take ten times as long."""
        remaining = iter(entries)
        while some := list(islice(remaining, ROWS_AT_ONCE)):
            _INSERT.rows(runs=_as_runs(some))

    async def ainsert_one(self, entry: NewEntry) -> int | None:
        """Returns its key, once it is committed."""
        rows = await _INSERT_ONE.arows(runs=_as_runs([entry]))
        return int(rows[0][0]) if rows else None

    def record(self, user_id: int, event: Event, **fields: Any) -> None:
        """Something other than a call. It joins the current transaction.

        Past the hour's limit, one more entry counts the rest. Approvals are exempt, being limited by network address.
        """
        hour = datetime.fromtimestamp(counters.this_hour().start, UTC)
        same = self.filter(NOT_A_CALL, event=event, user=user_id, time__gte=hour)
        number = 0 if event == Event.APPROVED else same.count()
        if number > MOST_EVENTS_AN_HOUR:
            self.filter(pk=same.latest("time", "pk").pk).update(calls=models.F("calls") + 1)
        else:
            self.insert([NewEntry(time.time(), None, user_id, event, **fields if number < MOST_EVENTS_AN_HOUR else {})])


class AuditEntry(models.Model):
    """Something that was done with an account, or to it. A call's arguments and result are never stored."""

    time = models.DateTimeField()
    # With a constraint, an entry that is written while its account is being deleted would fail one of the two.
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+", db_index=False, db_constraint=False
    )
    event = models.CharField(max_length=30, choices=Event)
    connection_id = models.UUIDField("connection", null=True)
    key_id = models.BigIntegerField("API key", null=True)
    via = models.CharField(max_length=200, help_text="The name that the app or the key had then.")
    tool = models.TextField(blank=True)
    outcome = models.TextField(help_text="ok, error, the status of a refusal, or started if no end is known.")
    duration_ms = models.FloatField(null=True)
    calls = models.PositiveIntegerField(help_text="More than one where refusals were repeated.")
    detail = models.TextField(blank=True)

    objects = AuditManager()

    class Meta:
        verbose_name_plural = "audit trail"
        # Every list shows the newest first. The partial indexes cost nothing for a call that succeeds.
        indexes = [
            models.Index(fields=["time"], name="audit_by_time"),
            models.Index(fields=["user", "time"], name="audit_by_user"),
            models.Index(fields=["connection_id", "time"], name="audit_by_connection"),
            models.Index(fields=["tool", "time"], name="audit_by_tool"),
            models.Index(fields=["via", "time"], name="audit_by_via"),
            # With the last three, a search among failures reads only the rows that match.
            models.Index(fields=["outcome", "time", "user", "tool", "via"], condition=NOT_OK, name="audit_by_outcome"),
            models.Index(fields=["event", "time"], condition=NOT_A_CALL, name="audit_by_event"),
        ]

    def __str__(self) -> str:
        return self.tool or self.event
