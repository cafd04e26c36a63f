"""Recording the products that a person is shown, which they may then open by id."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from plumbing import counters
from plumbing.db.batching import BatchedFunction
from plumbing.db.statements import Statement, is_sqlite
from satelit.prices.catalogue import products
from satelit.prices.catalogue.products import EDITION, Among, Summary
from satelit.prices.catalogue.sql_lists import ITEMS, as_items


def _insert_if(condition: str) -> str:
    """`:shown` has the product ids of each account. They go in one order, so that two workers cannot deadlock."""
    return f"""
        INSERT INTO prices_shown (user_id, day, product_number)
        SELECT CAST(account.key AS BIGINT), :day, CAST(item.value AS BIGINT)
        FROM json_each(:shown) account, {ITEMS.replace(":items", "account.value")} item
        WHERE {condition} ORDER BY 1, 3 ON CONFLICT DO NOTHING
    """


# SQLite needs a WHERE, or it takes ON CONFLICT for a part of the SELECT.
_NOTE = Statement(_insert_if("TRUE"))
_OFFERS = Statement(products.OFFERS_BY_ID)
# Doing both in one statement saves PostgreSQL a round trip. SQLite has none to save, and cannot write in a WITH.
_NOTE_AND_OFFERS = Statement(f"WITH noted AS ({_insert_if(f'({EDITION}) = :edition')}) {products.OFFERS_BY_ID}")


class Page(NamedTuple):
    """The products that a search of one edition has chosen."""

    ids: tuple[int, ...]
    among: Among
    edition: str | None


def note(user_id: int | None, ids: Iterable[int]) -> None:
    if user_id and (listed := list(ids)):
        _NOTE.rows(shown={user_id: listed}, day=counters.today().start)


async def summaries_for(user_id: int | None, page: Page) -> list[Summary] | None:
    """The products, noted as shown. If the page's edition is no longer the current one, none is noted: `None`."""
    offers = await _offers_of_pages.result_for((user_id, page.ids), edition=page.edition)
    return None if offers is None else products.summaries_of(page.ids, offers, page.among)


@BatchedFunction
async def _offers_of_pages(
    pages: Collection[tuple[int | None, tuple[int, ...]]], edition: str | None
) -> dict[Any, Any]:
    shown: dict[int, list[int]] = defaultdict(list)
    for user_id, ids in pages:
        if user_id:
            shown[user_id] += ids
    to_read = {"items": as_items({each for _, ids in pages for each in ids}), "stale": products.last_stale_day()}
    to_note = {"shown": dict(shown), "day": counters.today().start}
    if is_sqlite():
        offers = await _OFFERS.arows(**to_read)
    else:
        offers = await _NOTE_AND_OFFERS.arows(edition=edition, **to_read, **to_note)
    if (offers or await products.CURRENT_EDITION.arows())[0][-1] != edition:
        return {}
    if is_sqlite() and shown:
        await _NOTE.arows(**to_note)
    return dict.fromkeys(pages, products.by_product(offers))
