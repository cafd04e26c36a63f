"""The one product that a line of a shopping list stands for."""

from satelit.prices.search import queries
from satelit.prices.search.ranking import Ranking, rank


def products_for(query: str, most: int) -> list[int]:
    return _ranked(query, most).ids


def product_for(query: str) -> int | None:
    """Never one that only mentions what was asked for."""
    ranking = _ranked(query, 1)
    return ranking.ids[0] if ranking.right else None


def _ranked(query: str, most: int) -> Ranking:
    return rank(queries.wanted_words(query)[: queries.MOST_WORDS], "relevance", None, first=most)
