"""Refusing quickly once a worker has more requests than it can serve, and first those of its busiest senders.

This comes before authentication, which would cost an overloaded worker most of its time. So a sender is known only by
its credential, or without one by its network address.
"""

import asyncio
from collections.abc import Hashable

from plumbing import counts
from plumbing.asgi import Busy, Request
from plumbing.network import visitor_at
from satelit_mcp.slots import TOO_MANY_WAITING

# Just under the number of calls that may wait for slots, where a refusal costs more.
MOST_UNDER_WAY = 1000
# A nearly full worker lets new requests gather, so that they share their statements. They would wait anyway.
NEARLY_FULL, GATHERING_SECONDS = 800, 0.04


class _Worker:
    under_way = 0
    by_sender: dict[Hashable, int] = {}
    gathering: "asyncio.Task[None] | None" = None


def is_full() -> bool:
    return _Worker.under_way >= MOST_UNDER_WAY


def has_its_share(sender: Hashable) -> bool:
    return _Worker.by_sender.get(sender, 0) * len(_Worker.by_sender) >= MOST_UNDER_WAY


class UnderWay:
    """Counts a request during the block. In a full worker, a sender that has its equal share gets `Busy`."""

    __slots__ = ("_sender",)

    def __init__(self, request: Request, token_header: str | None = None) -> None:
        headers = request.headers
        credential = (token_header and headers.get(token_header.lower())) or headers.get("authorization")
        self._sender = credential or visitor_at(request.address)

    async def __aenter__(self) -> None:
        if is_full() and has_its_share(self._sender):
            raise Busy(TOO_MANY_WAITING)
        self._count(1)
        if _Worker.under_way > NEARLY_FULL:
            if _Worker.gathering is None or _Worker.gathering.done():
                _Worker.gathering = asyncio.create_task(asyncio.sleep(GATHERING_SECONDS))
            await _Worker.gathering

    async def __aexit__(self, *exception: object) -> None:
        self._count(-1)

    def _count(self, change: int) -> None:
        _Worker.under_way += change
        counts.add(_Worker.by_sender, self._sender, change)
