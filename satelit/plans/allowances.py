"""Spending an account's calls: one statement that counts and checks, so that parallel calls cannot overspend."""

from collections.abc import Awaitable
from functools import cache
from typing import Any

from plumbing.counters import Tally, Window, day_of
from plumbing.db.batching import BatchedStatement
from plumbing.db.statements import Statement
from satelit.plans.limits import DAY, LIMITS, MINUTE, Limit
from satelit.plans.snapshots import PlanSnapshot
from satelit_mcp.limits import DailyLimit, DistinctLimit, HoldingLimit

# A call that reaches the database late counts in the newer minute; it never winds the minute back.
# An account's parallel calls are counted at once, as `excluded.minute_calls`, unless a limit falls among them.
# The accounts go in one order, so that two workers cannot deadlock.
_SPEND_SQL = """
    INSERT INTO plans_usage (user_id, day, day_calls, minute, minute_calls, last_call_counted)
    SELECT user_id, :day, CASE WHEN :day_limit > 0 THEN calls ELSE 0 END, :minute, calls, :day_limit > 0
    FROM (SELECT CAST(key AS BIGINT) AS user_id, CAST(value AS INTEGER) AS calls FROM json_each(:counts)) counts
    WHERE calls <= :minute_limit AND (:day_limit = 0 OR calls <= :day_limit)
    ORDER BY user_id
    ON CONFLICT (user_id, day) DO UPDATE SET
        minute = CASE WHEN excluded.minute > plans_usage.minute THEN excluded.minute ELSE plans_usage.minute END,
        minute_calls = excluded.minute_calls
            + CASE WHEN excluded.minute > plans_usage.minute THEN 0 ELSE plans_usage.minute_calls END,
        day_calls = plans_usage.day_calls
            + CASE WHEN plans_usage.day_calls < :day_limit THEN excluded.minute_calls ELSE 0 END,
        last_call_counted = plans_usage.day_calls < :day_limit
    WHERE (excluded.minute > plans_usage.minute OR plans_usage.minute_calls + excluded.minute_calls <= :minute_limit)
        AND (plans_usage.day_calls >= :day_limit OR plans_usage.day_calls + excluded.minute_calls <= :day_limit)
    RETURNING user_id, last_call_counted, minute_calls, day_calls
"""
_SPEND = BatchedStatement(_SPEND_SQL)
_REFUND = Statement("UPDATE plans_usage SET day_calls = day_calls - 1 WHERE user_id = :user_id AND day = :day")


async def spend_call(user_id: int, plan: PlanSnapshot, minute: Window) -> Limit | None:
    """Count a call toward its minute and its day. Returns the limit that refuses it, if one does."""
    row = await _spend(_SPEND, user_id, plan, minute, plan.ceiling(DAY))
    if row is None:
        return MINUTE
    return None if row[0] else DAY


async def spend_minute(user_id: int, plan: PlanSnapshot, minute: Window) -> dict[str, int] | None:
    """Count a call toward its minute alone. Returns what is used of each limit, or `None` if the minute is spent."""
    statement, names = _spend_and_report(len(LIMITS))
    row = await _spend(statement, user_id, plan, minute, day_limit=0)
    return None if row is None else dict(zip(names, row[1:], strict=True))


def refund_call(user_id: int, minute: Window) -> None:
    """Give the day's unit back. The minute's stays spent, or refused calls could come without end."""
    _REFUND.rows(user_id=user_id, day=day_of(minute).start)


def daily_tally(limit: DailyLimit, who: object, day: Window) -> Tally:
    return Tally(f"plan/{limit.name}/{who}", day)


def used_today(user_id: int, minute: Window) -> dict[str, int]:
    """The same report as `spend_minute`, without spending."""
    of_day = "(SELECT day_calls FROM plans_usage WHERE user_id = :user_id AND day = :day)"
    counts = {DAY.name: of_day, **_counts(":user_id")}
    day = day_of(minute).start
    row = Statement(f"SELECT {', '.join(counts.values())}").row(user_id=user_id, day=day)
    return {name: count or 0 for name, count in zip(counts, row, strict=True)}


def _spend(
    statement: BatchedStatement, user_id: int, plan: PlanSnapshot, minute: Window, day_limit: int
) -> Awaitable[Any]:
    day, minute_limit = day_of(minute).start, plan.ceiling(MINUTE)
    return statement.result_for(user_id, day=day, minute=minute.start, minute_limit=minute_limit, day_limit=day_limit)


@cache
def _spend_and_report(limits_declared: int) -> tuple[BatchedStatement, list[str]]:
    counts = _counts("plans_usage.user_id")
    return BatchedStatement(", ".join([_SPEND_SQL, *counts.values()])), [MINUTE.name, DAY.name, *counts]


def _counts(user_id: str) -> dict[str, str]:
    """For each limit that is counted elsewhere, the subquery that reads its count. `user_id` is an SQL expression."""
    counts = {}
    for name, limit in LIMITS.items():
        if isinstance(limit, DailyLimit):
            key = f"'plan/{name}/' || {user_id} || '@' || :day"  # As `daily_tally` spells it.
            counts[name] = f"COALESCE((SELECT used FROM oauth_counter WHERE key = {key}), 0)"
        elif isinstance(limit, DistinctLimit):
            whose = f"opened.user_id = {user_id} AND opened.day = :day AND limit_name = '{name}'"
            counts[name] = f"(SELECT count(*) FROM plans_opened opened WHERE {whose})"
        elif isinstance(limit, HoldingLimit):
            counts[name] = f"(SELECT count(*) FROM {_held_rows(limit)} held WHERE held.user_id = {user_id})"
    return counts


def _held_rows(limit: HoldingLimit) -> str:
    """The rows of the default manager, which `holding` counts. A filter with parameters cannot join this statement."""
    sql, parameters = limit.model._default_manager.order_by().values("user_id").query.sql_with_params()
    return limit.model._meta.db_table if parameters else f"({sql})"
