"""Spending an account's calls: one statement that counts and checks, so that parallel calls cannot overspend."""

from oauth.counters import Window, day_of
from oauth.prepared import Statement
from satelit.plans.customers import Customer
from satelit.plans.limits import DAY, MINUTE, UNLIMITED, Limit

# A call that reaches the database late counts in the newer minute; it never winds the minute back.
_SPEND = Statement("""
    INSERT INTO plans_usage AS usage (user_id, day, day_calls, minute, minute_calls, last_call_counted)
    VALUES (:user_id, :day, CASE WHEN :day_limit > 0 THEN 1 ELSE 0 END, :minute, 1, :day_limit > 0)
    ON CONFLICT (user_id, day) DO UPDATE SET
        minute = CASE WHEN excluded.minute > usage.minute THEN excluded.minute ELSE usage.minute END,
        minute_calls = CASE WHEN excluded.minute > usage.minute THEN 1 ELSE usage.minute_calls + 1 END,
        day_calls = usage.day_calls + CASE WHEN usage.day_calls < :day_limit THEN 1 ELSE 0 END,
        last_call_counted = usage.day_calls < :day_limit
    WHERE excluded.minute > usage.minute OR usage.minute_calls < :minute_limit
    RETURNING minute_calls, day_calls, last_call_counted
""")
_REFUND = Statement("UPDATE plans_usage SET day_calls = day_calls - 1 WHERE user_id = :user_id AND day = :day")


def ceiling(customer: Customer, limit: Limit) -> int:
    allowed = customer.allowed(limit)
    return UNLIMITED if allowed is None else allowed


def spend_call(customer: Customer, minute: Window, *, toward_day: bool) -> Limit | None:
    """Count a call, and return the limit that refuses it, if one does."""
    minute_limit = ceiling(customer, MINUTE)
    row = minute_limit and _SPEND.row(
        user_id=customer.user_id,
        day=day_of(minute).start,
        minute=minute.start,
        minute_limit=minute_limit,
        day_limit=ceiling(customer, DAY) if toward_day else 0,
    )
    if not row:
        return MINUTE
    customer.used[MINUTE.name], customer.used[DAY.name], counted = row
    return DAY if toward_day and not counted else None


def refund_call(customer: Customer, minute: Window) -> None:
    """Give the day's unit back. The minute's stays spent, or refused calls could come without end."""
    _REFUND.rows(user_id=customer.user_id, day=day_of(minute).start)
