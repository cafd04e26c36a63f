from datetime import datetime
from functools import lru_cache

from django.utils.translation import gettext_lazy as _
from typing_extensions import TypedDict

from mcp import tool
from oauth import counters
from satelit.plans import terms
from satelit.plans.customers import Customer
from satelit.plans.limits import LIMITS


class Resets(TypedDict):
    minute: datetime
    day: datetime


class Account(TypedDict):
    email: str
    email_confirmed: bool
    plan: str
    limits: dict[str, int | None]
    used: dict[str, int]
    resets_at: Resets


@lru_cache(maxsize=64)
def _title(name: str, active_language: str) -> str:
    """Looking up a translation costs a tenth of this call."""
    return terms.title(name)


@tool(title=_("See your e-mail address, plan and limits"), read_only=True, metered=False)
def get_account(caller: Customer) -> Account:
    """The person's account: plan, limits (null is unlimited), what is used and when it resets."""
    minute = counters.this_minute()
    return {
        "email": caller.email,
        "email_confirmed": caller.confirmed,
        "plan": _title(caller.plan.name, caller.language),
        "limits": {name: caller.allowed(limit) for name, limit in LIMITS.items()},
        "used": caller.used,
        "resets_at": {"minute": minute.ends_at, "day": counters.day_of(minute).ends_at},
    }
