"""From what a person typed to the index words that a product must have. Rules for queries alone belong here."""

from satelit.prices.search.weights import LINKS
from satelit.prices.search.words import words_of

MOST_WORDS = 16


def wanted_words(query: str) -> list[str]:
    return list(dict.fromkeys(word.text for word in words_of(query) if word.text not in LINKS))
