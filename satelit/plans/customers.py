"""A caller with a plan. Account and plan are read by the same statement that checks the credential."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import orjson
from django.conf import settings
from django.contrib.auth import get_user_model
from django.db import transaction

from plumbing import counters
from plumbing.db import quotas
from plumbing.db.statements import Statement, is_sqlite
from plumbing.network import visitor_at
from satelit.plans import allowances, refusals, snapshots
from satelit.plans.limits import WRITES, Limit
from satelit.plans.models import Opened
from satelit_mcp import Caller
from satelit_mcp.failures import SignInRequired
from satelit_mcp.limits import DailyLimit, DistinctLimit, HoldingLimit

_AS_JSON_ARRAY = "json_group_array" if is_sqlite() else "json_agg"
# `confirmed` avoids EXISTS, for which PostgreSQL may read every confirmed address into a hash table.
ACTIVE_ACCOUNTS = f"""
    SELECT person.id, person.email, person.is_staff,
        COALESCE(NULLIF(person.language, ''), person.browser_language) AS language,
        COALESCE(
            (SELECT TRUE FROM account_emailaddress WHERE user_id = person.id AND email = person.email AND verified),
            (SELECT TRUE FROM oauth_serviceaccount WHERE user_id = person.id)
        ) AS confirmed,
        (
            SELECT CAST({_AS_JSON_ARRAY}((SELECT name FROM auth_group WHERE id = group_id)) AS TEXT)
            FROM accounts_user_groups WHERE user_id = person.id
        ) AS group_names,
        {snapshots.COLUMNS}
    FROM accounts_user person JOIN plans_plan plan ON plan.slug = person.plan_id
    WHERE person.is_active AND person.suspended_at IS NULL
"""
_ACCOUNT = Statement(f"{ACTIVE_ACCOUNTS} AND person.id = :id")


@dataclass(slots=True, kw_only=True)
class Customer(Caller):
    plan: snapshots.PlanSnapshot
    confirmed: bool = False
    used: dict[str, int] = field(default_factory=dict)
    """By limit name, this call included. The gate fills it in for a tool that is not metered."""

    def allowed(self, limit: Limit) -> int | None:
        return self.plan.limits.get(limit.name)

    def count_write(self) -> None:
        self.spend(WRITES)

    def spend(self, limit: DailyLimit) -> None:
        who = self.user_id or f"at/{visitor_at(self.address).network}"
        tally = allowances.daily_tally(limit, who, counters.today())
        if not tally.spend(self.plan.ceiling(limit)):
            raise refusals.limit_reached(self.plan, limit, tally.window)
        self._refund_on_failure(partial(counters.refund, tally.key))

    def open(self, limit: DistinctLimit, things: Iterable[object]) -> None:
        day, wanted = counters.today(), set(map(str, things))
        with self._lock_account() as user_id:
            today = {"user_id": user_id, "day": day.start, "limit_name": limit.name}
            opened = Opened.objects.filter(**today)
            new = wanted - set(opened.filter(thing__in=wanted).values_list("thing", flat=True))
            if new and opened.count() + len(new) > self.plan.ceiling(limit):
                raise refusals.limit_reached(self.plan, limit, day if len(wanted) <= self.plan.ceiling(limit) else None)
            Opened.objects.bulk_create(Opened(**today, thing=thing) for thing in new)
        self._refund_on_failure(opened.filter(thing__in=new).delete)

    def _refund_on_failure(self, refund: Callable[[], object]) -> None:
        # If the tool's own transaction is rolled back, that has refunded it already.
        transaction.on_commit(partial(self.refunds.append, refund))
        quotas.release_connection()  # The tool may go on to wait for something else.

    @contextmanager
    def holding(self, limit: HoldingLimit) -> Iterator[None]:
        with self._lock_account() as user_id:
            held = limit.model._default_manager.filter(user=user_id)
            before = held.count()
            yield
            # Someone who came down from a larger plan may keep, and change, what they have.
            if held.count() > max(before, self.plan.ceiling(limit)):
                raise refusals.limit_reached(self.plan, limit)

    @contextmanager
    def _lock_account(self) -> Iterator[int]:
        """A transaction in which this account's parallel calls take turns."""
        if self.user_id is None:
            raise SignInRequired("This needs an account.")
        with transaction.atomic():
            get_user_model().objects.select_for_update(no_key=True).filter(pk=self.user_id).exists()
            yield self.user_id


def signed_in(account: Sequence[Any], address: str, **credential: Any) -> Customer:
    """The customer in a row of `ACTIVE_ACCOUNTS`."""
    user_id, email, is_staff, language, confirmed, groups, *plan = account
    return Customer(
        address=address,
        user_id=user_id,
        email=email,
        is_staff=bool(is_staff),
        groups=_names(groups),
        language=language or "en",
        confirmed=bool(confirmed),
        plan=snapshots.private() if settings.PRIVATE else snapshots.from_row(*plan),
        **credential,
    )


@lru_cache(maxsize=256)
def _names(as_json: str | None) -> frozenset[str]:
    return frozenset(orjson.loads(as_json or "[]"))


def by_id(user_id: int | None, address: str) -> Customer | None:
    if user_id is None:
        return Customer(address=address, plan=snapshots.for_strangers())
    account = _ACCOUNT.row(id=user_id)
    return signed_in(account, address) if account else None
