"""The gate that every call passes. Its checks run top to bottom; a refused call counts only toward `minute`."""

from functools import partial

from django.conf import settings

from mcp import Refusal
from mcp.failures import SignInRequired
from mcp.offerings import Offering
from oauth import counters
from oauth.addresses import visitor_at
from oauth.prepared import Steps
from satelit.plans import allowances, refusals, terms
from satelit.plans.customers import Customer
from satelit.plans.limits import DAY, MINUTE, POOL


def plan_gate(offering: Offering, customer: Customer) -> Steps[None]:
    if customer.user_id is not None:
        yield from _admit(offering, customer, customer.user_id)
    elif offering.trial:
        _admit_to_trial(customer)
    else:
        _admit_by_address(offering, customer)


def _admit_by_address(offering: Offering, customer: Customer) -> None:
    """At an endpoint without sign-in, each address has the calls of the lowest plan."""
    visitor, minute = visitor_at(customer.address), counters.this_minute()
    for limit, window in [(MINUTE, minute), (DAY, counters.day_of(minute))][: 2 if offering.metered else 1]:
        tally = counters.Tally(f"open:{limit.name}:{visitor.network}", window)
        if not tally.spend(visitor.allowance(customer.plan.ceiling(limit))):
            raise refusals.limit_reached(customer.plan, limit, window)
        if limit is DAY:
            customer.refunds.append(partial(counters.refund, tally.key))


def _admit_to_trial(customer: Customer) -> None:
    visitor = visitor_at(customer.address)
    trial = counters.Tally(f"trial:{visitor.network}", counters.today())
    if not trial.spend(visitor.allowance(settings.TRIAL_CALLS)):
        raise SignInRequired("Today's calls without an account are used up.")
    customer.refunds.append(partial(counters.refund, trial.key))


def _admit(offering: Offering, customer: Customer, user_id: int) -> Steps[None]:
    plan, minute = customer.plan, counters.this_minute()
    refusal = _unconfirmed(offering, customer) or _plan_too_low(offering, plan)
    if refusal or not offering.metered:
        used = yield from allowances.spend_minute(user_id, plan, minute)
        if refusal or used is None:
            raise refusal or refusals.limit_reached(plan, MINUTE, minute)
        customer.used = used
        return
    day = counters.day_of(minute)
    if spent := (yield from allowances.spend_call(user_id, plan, minute)):
        raise refusals.limit_reached(plan, spent, minute if spent is MINUTE else day)
    customer.refunds.append(partial(allowances.refund_call, user_id, minute))
    if customer.allowed(POOL) is not None:
        customer.spend_from(counters.Tally(f"pool:{plan.slug}", day), POOL)


def _unconfirmed(offering: Offering, customer: Customer) -> Refusal | None:
    return refusals.confirm_email(customer.email) if offering.metered and not customer.confirmed else None


def _plan_too_low(offering: Offering, plan: terms.Terms) -> Refusal | None:
    if offering.needs in (None, plan.slug):
        return None
    ladder = terms.ladder()
    # If an admin has removed the plan that the tool names, the tool stays closed to all but the highest.
    needed = next((each for each in ladder if each.slug == offering.needs), ladder[-1])
    return refusals.plan_required(plan, needed) if plan.rank < needed.rank else None
