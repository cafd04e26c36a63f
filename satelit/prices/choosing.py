"""The one product that a line of a shopping list stands for."""

from satelit.prices.search import queries
from satelit.prices.search.ranking import rank


def product_for(query: str) -> int | None:
    words = queries.wanted_words(query)[: queries.MOST_WORDS]
    return next(iter(rank(words, "relevance", None, first=1).ids), None)
