"""The one product that a line of a shopping list stands for."""

from satelit.prices import products
from satelit.prices.search import queries
from satelit.prices.search.ranking import Ranking, rank

CANDIDATES = 10


def products_for(query: str, most: int) -> list[int]:
    return _ranked(query, most).ids


def product_for(query: str) -> int | None:
    """Never one that only mentions what was asked for. The more shops have it, the more totals can be compared."""
    ranking = _ranked(query, CANDIDATES)
    candidates = ranking.ids[: min(ranking.right, 1) if ranking.query.wishes else ranking.right]
    offers, stale = products.offers_of(candidates), products.last_stale_day()

    def reach(product_id: int) -> tuple[int, int]:
        stocked = [offer for offer in offers[product_id] if offer.in_stock]
        on_sale = [offer for offer in stocked if products.is_on_sale(offer, stale)]
        return len({offer.shop_id for offer in on_sale}), len({offer.shop_id for offer in stocked})

    return max(candidates, key=reach, default=None)


def _ranked(query: str, most: int) -> Ranking:
    return rank(queries.wanted_words(query)[: queries.MOST_WORDS], "relevance", None, first=most)
