from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from uuid import UUID

from mcp.limits import DailyLimit, DistinctLimit, HoldingLimit, Limit


@dataclass(slots=True, kw_only=True)
class Caller:
    """Who is calling. A new one is made for each request, so nothing on it passes between callers.

    This class has no limits. A service that sets them hands out a subclass, whose methods raise a `Refusal` at a
    limit, and which gives back what a call took if the call then fails.
    """

    address: str
    user_id: int | None = None
    """The account's primary key. It is `None` only in a tool that works without signing in."""
    email: str = ""
    is_staff: bool = False
    language: str = "en"
    """The language to answer in. Django's translations follow it during the call."""
    connection_id: UUID | None = None
    """The approval that the caller's token came from."""

    def allowed(self, limit: Limit) -> int | None:
        """The limit's value for this caller; `None` means that there is none."""
        return None

    def spend(self, limit: DailyLimit) -> None:
        """Take one of today's units."""

    def open(self, limit: DistinctLimit, things: Iterable[object]) -> None:
        """Count those of the things, by their text, that are new today: all of them or none."""

    def holding(self, limit: HoldingLimit) -> AbstractContextManager[object]:
        """A transaction, which is undone if it adds rows beyond the limit."""
        return nullcontext()

    def count_write(self) -> None:
        """Called before each tool that is not read-only."""
