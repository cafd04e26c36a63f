"""A caller together with their plan, read by the same statement that checks their credential."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from uuid import UUID

import orjson

from mcp import Caller
from oauth.prepared import Statement
from satelit.plans.limits import Limit

_PLAN_COLUMNS = "plan.slug, plan.name, plan.rank, CAST(plan.limits AS TEXT) AS limits"

ACTIVE_ACCOUNTS = f"""
    SELECT person.id, person.email, person.is_staff, person.language,
        EXISTS (
            SELECT 1 FROM account_emailaddress address
            WHERE address.user_id = person.id AND address.email = person.email AND address.verified
        ) AS confirmed,
        {_PLAN_COLUMNS}
    FROM accounts_user person JOIN plans_plan plan ON plan.slug = person.plan_id
    WHERE person.is_active
"""
_LOWEST_PLAN = Statement(f"SELECT {_PLAN_COLUMNS} FROM plans_plan plan ORDER BY plan.rank LIMIT 1")


@dataclass(frozen=True, slots=True)
class Terms:
    """A plan as it stood when the call came in."""

    slug: str
    name: str
    rank: int
    limits: Mapping[str, int | None]


@lru_cache(maxsize=64)
def _terms(slug: str, name: str, rank: int, limits: str) -> Terms:
    return Terms(slug, name, rank, orjson.loads(limits))


@dataclass(slots=True, kw_only=True)
class Customer(Caller):
    plan: Terms
    confirmed: bool = False
    used: dict[str, int] = field(default_factory=dict)
    """By limit name, this call included. The gate fills it in."""

    def allowed(self, limit: Limit) -> int | None:
        """The plan's value for a limit; `None` means that there is none."""
        return self.plan.limits.get(limit.name)


def signed_in(account: Sequence[Any], address: str, connection_id: UUID | None = None) -> Customer:
    """The customer in a row of `ACTIVE_ACCOUNTS`."""
    user_id, email, is_staff, language, confirmed, *plan = account
    return Customer(
        address=address,
        user_id=user_id,
        email=email,
        is_staff=bool(is_staff),
        language=language or "en",
        connection_id=connection_id,
        confirmed=bool(confirmed),
        plan=_terms(*plan),
    )


def anonymous(address: str) -> Customer:
    return Customer(address=address, plan=_terms(*_LOWEST_PLAN.row()))
