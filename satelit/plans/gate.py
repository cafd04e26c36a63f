"""The gate that every tool call passes. Its checks run top to bottom."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from django.conf import settings

from mcp.failures import SignInRequired
from mcp.tools import Tool
from oauth import counters
from oauth.addresses import visitor_at
from satelit.plans import allowances, refusals
from satelit.plans.customers import Customer
from satelit.plans.limits import MINUTE


@contextmanager
def plan_gate(tool: Tool, customer: Customer, raw_arguments: Mapping[str, Any]) -> Iterator[None]:
    """A call that is refused or fails, here or in the tool, counts only toward `minute`."""
    with ExitStack() as refunds:
        if customer.user_id is None:
            _admit_to_trial(customer, refunds)
        else:
            _admit(tool, customer, refunds)
        yield
        refunds.pop_all()


def _admit_to_trial(customer: Customer, refunds: ExitStack) -> None:
    visitor = visitor_at(customer.address)
    trial = counters.Tally(f"trial:{visitor.network}", counters.today())
    if not trial.spend(visitor.allowance(settings.TRIAL_CALLS)):
        raise SignInRequired("Today's calls without an account are used up.")
    refunds.callback(counters.refund, trial.key)


def _admit(tool: Tool, customer: Customer, refunds: ExitStack) -> None:
    minute = counters.this_minute()
    unconfirmed = tool.metered and not customer.confirmed
    spent = allowances.spend_call(customer, minute, toward_day=tool.metered and not unconfirmed)
    if unconfirmed:
        raise refusals.confirm_email(customer)
    if spent:
        raise refusals.limit_reached(customer, spent, minute if spent is MINUTE else counters.day_of(minute))
    if tool.metered:
        refunds.callback(allowances.refund_call, customer, minute)
