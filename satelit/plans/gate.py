"""The gate that every tool call passes. Its checks run top to bottom."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from django.conf import settings

from mcp import Refusal
from mcp.failures import SignInRequired
from mcp.tools import Tool
from oauth import counters
from oauth.addresses import visitor_at
from satelit.plans import allowances, refusals, terms
from satelit.plans.customers import Customer
from satelit.plans.limits import MINUTE, POOL


@contextmanager
def plan_gate(tool: Tool, customer: Customer) -> Iterator[None]:
    """A call that is refused or fails, here or in the tool, counts only toward `minute`."""
    try:
        if customer.user_id is None:
            _admit_to_trial(customer)
        else:
            _admit(tool, customer, customer.user_id)
        yield
    except BaseException:
        for refund in customer.refunds:
            refund()
        raise


def _admit_to_trial(customer: Customer) -> None:
    visitor = visitor_at(customer.address)
    trial = counters.Tally(f"trial:{visitor.network}", counters.today())
    if not trial.spend(visitor.allowance(settings.TRIAL_CALLS)):
        raise SignInRequired("Today's calls without an account are used up.")
    customer.refunds.append(partial(counters.refund, trial.key))


def _admit(tool: Tool, customer: Customer, user_id: int) -> None:
    plan, minute = customer.plan, counters.this_minute()
    refusal = _unconfirmed(tool, customer) or _plan_too_low(tool, plan)
    if refusal or not tool.metered:
        used = allowances.spend_minute(user_id, plan, minute)
        if refusal or used is None:
            raise refusal or refusals.limit_reached(plan, MINUTE, minute)
        customer.used = used
        return
    day = counters.day_of(minute)
    if spent := allowances.spend_call(user_id, plan, minute):
        raise refusals.limit_reached(plan, spent, minute if spent is MINUTE else day)
    customer.refunds.append(partial(allowances.refund_call, user_id, minute))
    if customer.allowed(POOL) is not None:
        customer.spend_from(counters.Tally(f"pool:{plan.slug}", day), POOL)


def _unconfirmed(tool: Tool, customer: Customer) -> Refusal | None:
    return refusals.confirm_email(customer.email) if tool.metered and not customer.confirmed else None


def _plan_too_low(tool: Tool, plan: terms.Terms) -> Refusal | None:
    if tool.needs in (None, plan.slug):
        return None
    ladder = terms.ladder()
    # If an admin has removed the plan that the tool names, the tool stays closed to all but the highest.
    needed = next((each for each in ladder if each.slug == tool.needs), ladder[-1])
    return refusals.plan_required(plan, needed) if plan.rank < needed.rank else None
