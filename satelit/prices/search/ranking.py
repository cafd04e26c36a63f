"""Ordering products. Only sets and whole numbers are compared, so both databases give the same order."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import NamedTuple

from pyroaring import BitMap

from satelit.prices.catalogue.products import Among
from satelit.prices.search.conditions import NO_CONDITIONS, Conditions
from satelit.prices.search.index import Index
from satelit.prices.search.language.words import Word
from satelit.prices.search.offers import BestOffers, Sort, all_discounts, best_offers
from satelit.prices.search.queries import Query, understand
from satelit.prices.search.selection import Criterion, Selection, in_order, select


class Ranking(NamedTuple):
    found: int
    ids: list[int]
    query: Query
    dropped: Sequence[str] = ()
    only_related: bool = False


def rank(
    index: Index,
    words: Sequence[Word],
    sort: Sort,
    shop_id: int | None,
    first: int,
    conditions: Conditions = NO_CONDITIONS,
) -> Ranking:
    """The `first` products that answer the query, and how many there are in all.

    An order by price has only the best group, or the cheapest milk would be a bar of milk chocolate.
    So has a search with conditions.
    """
    query = understand(index, words, may_be_empty=conditions.discounted)
    if not query.subject:
        ids = all_discounts(index, shop_id, sort, conditions.max_price) if conditions.discounted else []
        return Ranking(len(ids), list(ids[:first]), query)

    in_shop = None if shop_id is None else best_offers(index, Among(shop_id)).offered
    selection = select(index, query, query.subject, in_shop)
    offers = best_offers(index, Among(shop_id, conditions.discounted))
    best, is_relevant = selection.best()
    hits = selection.hits if sort == "relevance" else best
    if conditions != NO_CONDITIONS:
        hits = offers.offered(best, conditions.max_price)
    if not hits:
        ids = []
    elif sort == "relevance":
        ids = _by_relevance(hits, selection.groups, _criteria(query, selection), offers, first)
    else:
        ids = list(islice(offers.cheapest_first(hits, by_unit=sort == "unit_price"), first))
    dropped = [part.typed for part in selection.dropped]
    return Ranking(len(hits), ids, query, dropped, only_related=bool(hits) and not is_relevant)


def _criteria(query: Query, selection: Selection) -> list[Criterion]:
    """Within a group: what was asked for, then the plain and ordinary, then short names."""
    meanings, names, its = [part.meaning for part in selection.parts], selection.names, selection.thing
    return [
        *selection.as_asked(query),
        *([each] for each in query.boosts),
        [query.subject.meaning.as_typed] if query.subject else [],
        [its.in_main_category],
        names.by_changes,
        names.by_flavours,
        [its.affordable],
        *([each.usual] for each in meanings if each.usual),
        names.by_length,
    ]


def _by_relevance(
    hits: BitMap, groups: Criterion, criteria: list[Criterion], offers: BestOffers, first: int
) -> list[int]:
    """In each group, sound prices come first. Most prices are, so at first only those of the page are read."""

    def page(unsound: BitMap) -> list[int]:
        by_standing = [[hits - unsound, *offers.by_standing]] if unsound else []
        return list(islice(chain.from_iterable(in_order(hits, [groups, *by_standing, *criteria])), first))

    shown = BitMap(ids := page(known := hits & offers.unsound))
    offers.read(shown)
    if (shown & offers.unsound) <= known:
        return ids
    offers.read(hits)
    return page(hits & offers.unsound)
