"""The one product that a line of a shopping list stands for."""

from satelit.prices.search import queries
from satelit.prices.search.ranking import rank


def products_for(query: str, most: int) -> list[int]:
    return rank(queries.wanted_words(query)[: queries.MOST_WORDS], "relevance", None, first=most).ids


def product_for(query: str) -> int | None:
    return next(iter(products_for(query, 1)), None)
