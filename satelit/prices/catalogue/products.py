"""A product as tools show it, put together from its offers."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple, NotRequired

from django.conf import settings
from django.utils import timezone
from typing_extensions import TypedDict

from plumbing.db.statements import Statement
from satelit.prices.catalogue.money import as_number
from satelit.prices.catalogue.sql_lists import AMONG_NUMBERS, as_items
from satelit.prices.models import Offer, Product
from satelit.prices.models.editions import is_published

FRESH_FOR = timedelta(days=14)

SOUND, OUTLIER, SOLD_OUT, STALE, GONE = range(5)
"""How far an offer's price can be relied on. A lower standing comes first, whatever the prices.

An offer is gone if it is both stale and sold out.
"""

# In SQL, where `:stale` is `last_stale_day()`.
STANDING = f"""
    CASE WHEN offer.seen <= :stale THEN CASE WHEN offer.in_stock THEN {STALE} ELSE {GONE} END
        WHEN NOT offer.in_stock THEN {SOLD_OUT} WHEN offer.is_outlier THEN {OUTLIER} ELSE {SOUND} END
"""
# The published edition's id and time. The id alone is not enough: a restored backup numbers its editions anew.
EDITION = """
    SELECT id || ' ' || CAST(published_at AS TEXT) FROM prices_edition WHERE published_at IS NOT NULL
    ORDER BY id DESC LIMIT 1
"""
CURRENT_EDITION = Statement(f"SELECT ({EDITION})")
SUMMARY_COLUMNS = f"""
    offer.product_id, {STANDING}, offer.price, offer.number, offer.shop_id, offer.old_price, shop.name, shop.is_sample,
    offer.name, offer.brand, offer.size, offer.unit_price, offer.unit, CAST(offer.seen AS TEXT)
"""
OFFERS_IN_SHOPS = f"""
    prices_offer offer CROSS JOIN prices_shop shop WHERE shop.id = offer.shop_id AND {is_published("offer")}
"""
OFFERS_BY_ID = f"SELECT {SUMMARY_COLUMNS}, ({EDITION}) FROM {OFFERS_IN_SHOPS} AND offer.product_id {AMONG_NUMBERS}"
_OFFERS = Statement(OFFERS_BY_ID)
_PRICE, _SHOP_ID, _OLD_PRICE = 2, 4, 5


class Among(NamedTuple):
    """The offers that a search is limited to."""

    shop_id: int | None = None
    discounted: bool = False


_ALL_OFFERS = Among()


class Cheapest(TypedDict):
    store: str
    price: float
    old_price: NotRequired[float]


class Summary(TypedDict):
    id: int
    name: str
    brand: str | None
    size: str | None
    min_price: float
    unit_price: float | None
    unit: str | None
    cheapest: Cheapest
    shops: int
    updated: str
    in_stock: NotRequired[bool]
    stale: NotRequired[bool]
    outlier: NotRequired[bool]
    sample: NotRequired[bool]


class ShopOffer(TypedDict):
    store: str
    name: str
    size: str | None
    price: float
    old_price: float | None
    unit_price: float | None
    in_stock: bool
    url: str | None
    updated: str
    stale: NotRequired[bool]
    outlier: NotRequired[bool]


class Details(Summary):
    currency: str
    offers: list[ShopOffer]


def last_stale_day() -> date:
    return datetime.now(timezone.get_default_timezone()).date() - FRESH_FOR


def _standing(offer: Offer, stale: date) -> int:
    if offer.seen <= stale:
        return STALE if offer.in_stock else GONE
    return SOLD_OUT if not offer.in_stock else OUTLIER if offer.is_outlier else SOUND


def offers_of(ids: Collection[int]) -> dict[int, list[Offer]]:
    """Each product's offers, with their shops: by standing, and then from the cheapest."""
    stale, offers = last_stale_day(), defaultdict(list)
    published = Offer.objects.published().filter(product__in=ids).select_related("shop")
    for offer in sorted(published, key=lambda each: (_standing(each, stale), each.price, each.number)):
        offers[offer.product_id].append(offer)
    return offers


def details(ids: Sequence[int]) -> list[Details]:
    stale, offers = last_stale_day(), offers_of(ids)
    return [
        {**each, "currency": settings.CURRENCY, "offers": [_shop_offer(offer, stale) for offer in offers[each["id"]]]}
        for each in summaries(ids)
    ]


def _shop_offer(offer: Offer, stale: date) -> ShopOffer:
    shown: ShopOffer = {
        "store": offer.shop.name,
        "name": offer.name,
        "size": offer.size or None,
        "price": as_number(offer.price),
        "old_price": None if offer.old_price is None else as_number(offer.old_price),
        "unit_price": None if offer.unit_price is None else as_number(offer.unit_price),
        "in_stock": offer.in_stock,
        "url": offer.url or None,
        "updated": offer.seen.isoformat(),
    }
    if offer.seen <= stale:
        shown["stale"] = True
    if offer.is_outlier:
        shown["outlier"] = True
    return shown


def current_ids(ids: Collection[int]) -> dict[int, int]:
    """Maps each id to itself or, after a merge, to the product that has its offers. Unknown ids are left out."""
    asked = {each for each in ids if 0 < each < 2**63}
    current = {
        each: each for each in Offer.objects.published().filter(product__in=asked).values_list("product", flat=True)
    }
    if emptied := asked - current.keys():
        merges = dict(
            Product.objects.published()
            .filter(pk__in=emptied)
            .exclude(merged_into=None)
            .values_list("pk", "merged_into")
        )
        merged = current_ids(merges.values())
        current |= {old: merged[new] for old, new in merges.items() if new in merged}
    return current


def summaries(ids: Sequence[int]) -> list[Summary]:
    """The products in the order of `ids`, each at its best offer."""
    return summaries_of(ids, by_product(_OFFERS.rows(stale=last_stale_day(), items=as_items(ids)))) if ids else []


def by_product(offers: Iterable[Any]) -> dict[int, list[Any]]:
    """Of rows that begin with the `SUMMARY_COLUMNS`."""
    grouped = defaultdict(list)
    for offer in offers:
        grouped[offer[0]].append(offer)
    return grouped


def summaries_of(ids: Iterable[int], offers: dict[int, list[Any]], among: Among = _ALL_OFFERS) -> list[Summary]:
    """Each product at the best offer that `among` allows."""
    return [summary for each in ids if (summary := _summary(offers.get(each, []), among))]


def _summary(offers: list[Any], among: Among) -> Summary | None:
    allowed = offers
    if among.shop_id is not None:
        allowed = [offer for offer in allowed if offer[_SHOP_ID] == among.shop_id]
    if among.discounted:
        allowed = [offer for offer in allowed if (offer[_OLD_PRICE] or 0) > offer[_PRICE]]
    if not allowed:
        return None
    best = min(allowed)
    product_id, standing, price, _, _, old, store, is_sample, name, brand, size, unit_price, unit, seen = best[:14]
    shown_price = as_number(price)
    summary: Summary = {
        "id": product_id,
        "name": name,
        "brand": brand or None,
        "size": size or None,
        "min_price": shown_price,
        "unit_price": None if unit_price is None else as_number(unit_price),
        "unit": unit or None,
        "cheapest": {"store": store, "price": shown_price},
        "shops": len({offer[_SHOP_ID] for offer in offers}) if len(offers) > 1 else 1,
        "updated": seen,
    }
    if old and old > price:
        summary["cheapest"]["old_price"] = as_number(old)
    if standing in (SOLD_OUT, GONE):
        summary["in_stock"] = False
    elif standing == OUTLIER:
        summary["outlier"] = True
    if standing >= STALE:
        summary["stale"] = True
    if is_sample:
        summary["sample"] = True
    return summary
