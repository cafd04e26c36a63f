"""What the gate says when it refuses, in words that an assistant can pass on."""

import orjson
from django.conf import settings
from django.utils.translation import gettext as _

from mcp import Refusal
from oauth.counters import Window
from oauth.prepared import Statement
from satelit.plans.customers import Customer, Terms
from satelit.plans.limits import LIMITS, Limit
from satelit.plans.models import Plan

# Most searches on a small plan are cut short, so this is read too often for the ORM.
_NEXT_PLAN = Statement(
    "SELECT slug, name, rank, CAST(limits AS TEXT) FROM plans_plan WHERE rank > :rank ORDER BY rank LIMIT 1"
)


def title(plan: Plan | Terms) -> str:
    return f"{settings.SERVICE_NAME} {plan.name}"


def confirm_email(customer: Customer) -> Refusal:
    page = f"{settings.APP_URL}/accounts/email/"
    message = _("Confirm the address %(email)s first, with the link in our e-mail. To get a new one, open %(page)s")
    return Refusal("confirm_email", message % {"email": customer.email, "page": page}, confirm_page=page)


def limit_reached(customer: Customer, limit: Limit, window: Window | None = None) -> Refusal:
    """Without a window, waiting does not help."""
    seconds = window.seconds_left if window else None
    if window:
        message = _("%(plan)s allows %(number)s %(things)s, and they are used up. Try again in %(seconds)s seconds.")
    else:
        message = _("%(plan)s goes no further. Its limit on %(things)s is %(number)s.")
    facts = {"plan": title(customer.plan), "number": customer.allowed(limit), "things": limit.label, "seconds": seconds}
    details: dict[str, object] = {}
    if higher := _next_plan(customer):
        details = {"next_plan": title(higher), "adds": _adds(customer.plan, higher), "plans_page": _plans_page()}
    return Refusal("limit_reached", message % facts, limit=limit.name, retry_after_s=seconds, **details)


def more(customer: Customer, *, shown: int, found: int) -> dict[str, object]:
    """The `more` field of a result that the plan cut short."""
    message = _("%(plan)s shows %(shown)s of the %(found)s results. A narrower search finds the others.")
    cut = {"shown": shown, "found": found}
    higher = _next_plan(customer)
    return {
        **cut,
        "message": message % {"plan": title(customer.plan), **cut},
        **({"next_plan": title(higher)} if higher else {}),
        "plans_page": _plans_page(),
    }


def _next_plan(customer: Customer) -> Terms | None:
    row = _NEXT_PLAN.row(rank=customer.plan.rank)
    return Terms(row[0], row[1], row[2], orjson.loads(row[3])) if row else None


def _adds(current: Terms, higher: Terms) -> list[str]:
    return [
        f"{_('unlimited') if value is None else value} {limit.label}"
        for name, limit in LIMITS.items()
        if (now := current.limits.get(name)) is not None and ((value := higher.limits.get(name)) is None or value > now)
    ]


def _plans_page() -> str:
    return f"{settings.APP_URL}/plans/"
