"""A worker's cache of the search index: the parts that searches have needed since the last edition was published."""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Any, NamedTuple, TypeVar

from django.utils.asyncio import async_unsafe
from pyroaring import BitMap

from plumbing.db.statements import Statement
from satelit.prices.catalogue.products import CURRENT_EDITION
from satelit.prices.catalogue.sql_lists import AMONG_WORDS, ITEMS, as_items, joined, numbers_in
from satelit.prices.models.editions import is_published
from satelit.prices.search.language import vocabulary
from satelit.prices.search.weights import Weight

MOST_BYTES = 28 * 2**20
MOST_WORDS_LISTED = 60_000

T = TypeVar("T")

# A skip scan for the distinct words. A draft edition's words do no harm, since the list only rules words out.
_WORDS = Statement("""
    WITH RECURSIVE words(word) AS (
        SELECT MIN(word) FROM prices_term
        UNION ALL
        SELECT (SELECT MIN(word) FROM prices_term WHERE word > words.word) FROM words WHERE words.word IS NOT NULL
    )
    SELECT word FROM words LIMIT :most
""")

_POSTINGS = Statement(f"""
    SELECT term.word, term.weight, {joined("term.product_number")} FROM prices_term term
    WHERE term.word {AMONG_WORDS} AND {is_published("term")} GROUP BY term.weight, term.word
""")
_PRESENT = Statement(f"""
    SELECT item.value FROM {ITEMS} AS item
    WHERE (SELECT 1 FROM prices_term term WHERE term.word = item.value AND {is_published("term")} LIMIT 1) = 1
""")

NOTHING = BitMap()


def union(sets: Iterable[BitMap]) -> BitMap:
    """The result may be one of `sets` itself, which saves much memory. So never change a set in place."""
    result = NOTHING
    # Two at a time: `BitMap.union` of many leaves holes in the heap that are larger than its result.
    for each in sets:
        if each:
            result = result | each if result else each
    return result


Weighted = list[tuple[Weight, str]]
"""Each weight with its products, as the database joined them. Few words need more than their roles as sets."""


def grouped(weighted: Weighted, field: str) -> dict[int, BitMap]:
    """The products by one field of their weight, from its lowest value up."""
    groups, place = defaultdict(list), Weight._fields.index(field)
    for weight, products in weighted:
        groups[weight[place]].append(products)
    return {value: BitMap(numbers_in(",".join(groups[value]))) for value in sorted(groups)}


class Postings(NamedTuple):
    """The products that have any of some words."""

    by_role: dict[int, BitMap]
    weighted: Weighted

    def having(self, *roles: int) -> BitMap:
        return union([self.by_role[role] for role in roles if role in self.by_role])


_NO_POSTINGS = Postings({}, [])


class Index:
    """Threads share an index with no lock: at worst, two of them compute the same entry."""

    def __init__(self, edition: str | None, words: vocabulary.Vocabulary) -> None:
        self.edition, self.vocabulary = edition, words
        self._cache: dict[Hashable, Any] = {}
        self._bytes = 0
        listed = _WORDS.rows(most=MOST_WORDS_LISTED)
        self._words = {word for (word,) in listed} if len(listed) < MOST_WORDS_LISTED else None

    def cached(self, key: Hashable, make: Callable[[], T]) -> T:
        try:
            value: T = self._cache[key]
        except KeyError:
            value = self._add(key, make)
        return value

    @async_unsafe
    def _add(self, key: Hashable, make: Callable[[], T]) -> T:
        value = self._cache[key] = make()
        self.count_bytes(350)
        return value

    def count_sets(self, *sets: BitMap) -> None:
        self.count_bytes(sum(280 + 2 * len(each) for each in {id(each): each for each in sets if each}.values()))

    def count_bytes(self, size: int) -> None:
        """A full cache is emptied. That costs each word one more read, but spares every search an LRU's bookkeeping."""
        self._bytes += size
        if self._bytes > MOST_BYTES:
            self._cache, self._bytes = {}, 0

    def present(self, words: Collection[str]) -> set[str]:
        """Most forms and spellings are in no name, and the word list rules them out without a statement."""
        listed = words if self._words is None else self._words.intersection(words)
        return {word for (word,) in _PRESENT.rows(items=as_items(listed))} if listed else set()

    def possible(self, words: Collection[str]) -> frozenset[str]:
        """Like `present`, but with no statement where the word list answers. So it may include a draft's words."""
        return frozenset(self.present(words) if self._words is None else self._words.intersection(words))

    def forms(self, lemma: str) -> frozenset[str]:
        """Those that are `possible`."""
        return self.cached(("forms", lemma), lambda: self.possible(self.vocabulary.forms(lemma)))

    def read(self, words: Collection[str]) -> Weighted:
        """Of `possible` words. One statement reads all that are not held, so it pays to ask for many ahead."""
        held = self._cache
        if new := {("word", word): list[tuple[Weight, str]]() for word in words if ("word", word) not in held}:
            rows = _POSTINGS.rows(items=as_items(word for _, word in new))
            for word, weight, products in rows:
                new["word", word].append((Weight.read(weight), products))
            held.update(new.items())
            self.count_bytes(350 * len(new) + sum(130 + len(products) for _, _, products in rows))
        return [each for word in words for each in held["word", word]]

    def of_lemma(self, lemma: str) -> Postings:
        return self.cached(("lemma", lemma), lambda: self.of_words(self.forms(lemma)))

    def of_words(self, words: Collection[str]) -> Postings:
        """Of `possible` words."""
        if not (weighted := self.read(words)):
            return _NO_POSTINGS
        by_role = grouped(weighted, "role")
        self.count_sets(*by_role.values())
        self.count_bytes(8 * len(weighted))
        return Postings(by_role, weighted)


_latest: Index | None = None
_index_lock = threading.Lock()


def current() -> Index:
    global _latest
    edition, words = CURRENT_EDITION.row()[0], vocabulary.current()
    with _index_lock:
        if _latest is None or _latest.edition != edition or _latest.vocabulary is not words:
            _latest = Index(edition, words)
        return _latest


def held() -> Index:
    """Like `current`, but with no statement. So the caller has to check the edition afterwards."""
    index = _latest
    return index if index and index.vocabulary is vocabulary.current() else current()
