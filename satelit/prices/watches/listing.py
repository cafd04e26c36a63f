"""A person's watches with their products. Lists that are asked for together share one statement."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from plumbing.db.batching import BatchedFunction
from plumbing.db.statements import Statement, from_db_datetime
from satelit.prices.catalogue import products
from satelit.prices.catalogue.products import Summary
from satelit.prices.catalogue.sql_lists import AMONG_NUMBERS, as_items


class ListedWatch(NamedTuple):
    """The fields of a `Watch` that a list shows."""

    name: str
    below: int | None
    is_paused: bool
    met_at: datetime | None
    created_at: datetime


# It selects the watches that `Watch.objects` does.
_OFFERS_AND_WATCHES = Statement(f"""
    SELECT {products.SUMMARY_COLUMNS}, watch.user_id, {", ".join(f"watch.{field}" for field in ListedWatch._fields)}
    FROM prices_watch watch CROSS JOIN {products.OFFERS_IN_SHOPS} AND offer.product_id = watch.product_id
        AND watch.user_id {AMONG_NUMBERS} AND NOT watch.is_duplicate AND watch.ended_at IS NULL
    ORDER BY watch.id
""")


async def watches_of(user_id: int) -> list[tuple[Summary, ListedWatch]]:
    """The oldest first."""
    offers = products.by_product(await _offers_by_account.result_for(user_id) or ())
    return [(product, _watch_in(offers[product["id"]][0])) for product in products.summaries_of(offers, offers)]


@BatchedFunction
async def _offers_by_account(user_ids: Iterable[int]) -> dict[int, list[Any]]:
    by_account = defaultdict(list)
    for offer in await _OFFERS_AND_WATCHES.arows(items=as_items(user_ids), stale=products.last_stale_day()):
        by_account[offer[-1 - len(ListedWatch._fields)]].append(offer)
    return by_account


def _watch_in(offer: Any) -> ListedWatch:
    *_, name, below, is_paused, met_at, created_at = offer
    return ListedWatch(name, below, is_paused, met_at and from_db_datetime(met_at), from_db_datetime(created_at))
