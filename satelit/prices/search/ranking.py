"""Finding and ordering products in the index. Only whole numbers are compared, so no collation has a say."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from oauth import counters
from oauth.prepared import Statement
from satelit.prices.models.editions import is_published
from satelit.prices.products import OFF_SALE, last_stale_day
from satelit.prices.search.weights import THE_THING_ITSELF

Sort = Literal["relevance", "price", "unit_price"]

_COUNT = Statement("SELECT COUNT(*) FROM (SELECT 1 FROM prices_term WHERE word = :word LIMIT 20000) AS uses")
_DEARER_THAN_ANYTHING = 10**18


class Ranking(NamedTuple):
    found: int
    ids: list[int]


def rank(words: Sequence[str], sort: Sort, shop_id: int | None, first: int) -> Ranking:
    """The `first` products with an offer that has every word, and how many there are in all."""
    if not words:
        return Ranking(0, [])
    if len(words) > 1:
        hour = counters.this_hour().start
        words = sorted(words, key=lambda word: _uses(word, hour))
    rows = _statement(len(words), sort, in_one_shop=shop_id is not None).rows(
        **{f"word{place}": word for place, word in enumerate(words)},
        shop=shop_id,
        stale=None if sort == "relevance" else last_stale_day(),
        first=first,
    )
    return Ranking(rows[0][1] if rows else 0, [row[0] for row in rows])


@lru_cache(maxsize=10_000)
def _uses(word: str, hour: int) -> int:
    """Starting from the rarest word is quickest. The count changes no result, so it may be an hour old."""
    return int(_COUNT.row(word=word)[0])


@lru_cache(maxsize=128)
def _statement(word_count: int, sort: Sort, *, in_one_shop: bool) -> Statement:
    terms = [f"term{place}" for place in range(word_count)]
    conditions = [f"{term}.word = :word{place} AND {is_published(term)}" for place, term in enumerate(terms)]
    conditions += [
        f"{term}.product_number = term0.product_number AND {term}.offer_number = term0.offer_number"
        for term in terms[1:]
    ]
    # The unary plus keeps SQLite from walking through the whole shop.
    eligible = is_published("offer") + " AND +offer.shop_id = :shop" * in_one_shop
    if in_one_shop:
        conditions.append(
            f"EXISTS (SELECT 1 FROM prices_offer offer WHERE offer.product_id = term0.product_number AND {eligible})"
        )
    by_price = ""
    if sort != "relevance":
        by_price = f"""
            score < {THE_THING_ITSELF},
            (
                SELECT CAST({OFF_SALE} AS BIGINT) * 2 * {_DEARER_THAN_ANYTHING}
                    + COALESCE(offer.{sort}, {_DEARER_THAN_ANYTHING})
                FROM prices_offer offer WHERE offer.product_id = hits.product AND {eligible}
                ORDER BY {OFF_SALE}, offer.price, offer.number LIMIT 1
            ),
        """
    # SQLite keeps the order of a CROSS JOIN.
    return Statement(f"""
        WITH hits AS MATERIALIZED (
            SELECT term0.product_number AS product, MAX({" + ".join(f"{term}.weight" for term in terms)}) AS score
            FROM {" CROSS JOIN ".join(f"prices_term {term}" for term in terms)}
            WHERE {" AND ".join(conditions)}
            GROUP BY term0.product_number
        )
        SELECT product, (SELECT COUNT(*) FROM hits) FROM hits ORDER BY {by_price} score DESC, product LIMIT :first
    """)
