"""Counting within a minute, an hour or a day. The database enforces the limit, so it holds across workers."""

import math
import time
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from django.utils import timezone

from plumbing.db.batching import BatchedStatement
from plumbing.db.statements import Statement, db_datetime

_SPEND = Statement("""
    INSERT INTO oauth_counter (key, used, expires_at) VALUES (:key, :units, :expires_at)
    ON CONFLICT (key) DO UPDATE SET used = oauth_counter.used + :units WHERE oauth_counter.used + :units <= :limit
    RETURNING used
""")
_SPEND_TOGETHER = BatchedStatement("""
    INSERT INTO oauth_counter (key, used, expires_at)
    SELECT key, CAST(value AS INTEGER), :expires_at FROM json_each(:counts) WHERE CAST(value AS INTEGER) <= :limit
    ORDER BY 1
    ON CONFLICT (key) DO UPDATE SET used = oauth_counter.used + excluded.used
    WHERE oauth_counter.used + excluded.used <= :limit
    RETURNING key, used
""")
_CLAIM = Statement("""
    INSERT INTO oauth_counter (key, used, expires_at) VALUES (:key, 1, :expires_at)
    ON CONFLICT (key) DO UPDATE SET used = 1, expires_at = :expires_at
    WHERE oauth_counter.used = 0 OR oauth_counter.expires_at <= :now
    RETURNING used
""")
_REFUND = Statement("UPDATE oauth_counter SET used = used - 1 WHERE key = :key AND used > 0")


class Window(NamedTuple):
    """A stretch of the clock, in seconds since the epoch."""

    start: int
    end: int

    @property
    def seconds_left(self) -> int:
        return max(1, math.ceil(self.end - time.time()))

    @property
    def ends_at(self) -> datetime:
        return datetime.fromtimestamp(self.end, UTC)


@lru_cache(maxsize=4)
def _window(seconds: int, number: float) -> Window:
    return Window(int(number) * seconds, (int(number) + 1) * seconds)


def this_minute() -> Window:
    return _window(60, time.time() // 60)


def this_hour() -> Window:
    return _window(3600, time.time() // 3600)


def today() -> Window:
    """From midnight to midnight in the service's time zone."""
    return day_of(this_minute())


def day_at(seconds: float) -> Window:
    return day_of(_window(60, seconds // 60))


@lru_cache(maxsize=4)
def day_of(minute: Window) -> Window:
    midnight = datetime.fromtimestamp(minute.start, timezone.get_default_timezone()).replace(hour=0, minute=0)
    return Window(int(midnight.timestamp()), int((midnight + timedelta(days=1)).timestamp()))


def date_of(midnight: int) -> date:
    """The day whose window starts then."""
    return datetime.fromtimestamp(midnight, timezone.get_default_timezone()).date()


class Tally(NamedTuple):
    name: str
    window: Window

    @property
    def key(self) -> str:
        return f"{self.name}@{self.window.start}"

    def spend(self, limit: int, units: int = 1) -> bool:
        """Take the units, unless that would make more than `limit`."""
        expires_at = db_datetime(self.window.ends_at)
        return units <= limit and bool(_SPEND.rows(key=self.key, units=units, limit=limit, expires_at=expires_at))

    async def aspend(self, limit: int) -> bool:
        return bool(
            await _SPEND_TOGETHER.result_for(self.key, limit=limit, expires_at=db_datetime(self.window.ends_at))
        )


def claim(key: str, until: float) -> bool:
    """True for one caller. It is true again from `until` on, or after a refund."""
    return bool(
        _CLAIM.rows(
            key=key, expires_at=db_datetime(datetime.fromtimestamp(until, UTC)), now=db_datetime(timezone.now())
        )
    )


def refund(key: str) -> None:
    _REFUND.rows(key=key)
