from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Annotated, Any, Literal, NotRequired, TypeVar

from asgiref.sync import sync_to_async
from django.conf import settings
from django.core.exceptions import SynchronousOnlyOperation
from django.utils.translation import gettext, gettext_lazy
from typing_extensions import TypedDict

from satelit.plans import refusals
from satelit.plans.customers import Customer
from satelit.prices.catalogue import shops, shown
from satelit.prices.catalogue.money import as_number, hundredths
from satelit.prices.catalogue.products import Among, Summary
from satelit.prices.models import Shop
from satelit.prices.search import conditions, queries
from satelit.prices.search import index as indexes
from satelit.prices.search.conditions import Conditions
from satelit.prices.search.language.words import Word
from satelit.prices.search.offers import Sort
from satelit.prices.search.ranking import Ranking, rank
from satelit.prices.tools.ids import NOT_A_BOOL
from satelit.prices.tools.limits import PAGES, RESULTS
from satelit_mcp import ANSWER_LANGUAGE, Field, ToolError, tool

T = TypeVar("T")

LONGEST_PAGE = 500
"""The most products on a page, even if the plan sets no limit."""
SHOPS_NAMED = 20

Price = Annotated[float, Field(ge=0.01, le=10**9), NOT_A_BOOL]


class SearchResult(TypedDict):
    query: str
    currency: str
    page: int
    pages: int
    found: int
    products: list[Summary]
    discounted: NotRequired[bool]
    max_price: NotRequired[float]
    corrected: NotRequired[dict[str, str]]
    ignored: NotRequired[list[str]]
    unmatched: NotRequired[list[str]]
    only_related: NotRequired[bool]
    more: NotRequired[dict[str, Any]]
    sample: NotRequired[bool]


@tool(title=gettext_lazy("Search shop prices"), read_only=True, trial=True)
async def search_prices(
    caller: Customer,
    query: Annotated[str, Field(max_length=200)] = "",
    lang: Annotated[Literal["en", "ro", "ru", "uk"] | None, Field(description="Of the answer"), ANSWER_LANGUAGE] = None,
    page: Annotated[int, Field(ge=1, le=10_000), NOT_A_BOOL] = 1,
    shop: Annotated[str | None, Field(max_length=100)] = None,
    sort: Sort = "relevance",
    discounted: bool = False,
    max_price: Price | None = None,
) -> SearchResult:
    """Find products and their lowest shop prices by name, brand, size or percent, e.g. "lapte 2.5% 1l".
    In English, Romanian, Russian or Ukrainian. For the cheapest, use `sort`. With `discounted`, `query` is optional.
    `ignored` words were left out, a `stale` price is old, and `only_related` means that none is the thing itself."""
    if (deepest := caller.allowed(PAGES)) is not None and page > deepest:
        raise await sync_to_async(refusals.limit_reached)(caller.plan, PAGES)
    words, wanted = _read(query, discounted, max_price)
    shop_id = await sync_to_async(_shop_id)(shop) if shop and shop.strip() else None
    per_page = min(caller.allowed(RESULTS) or LONGEST_PAGE, LONGEST_PAGE)

    def choose(get_index: Callable[[], indexes.Index]) -> tuple[SearchResult, shown.Page]:
        index = get_index()
        ranking = rank(index, words, sort, shop_id, page * per_page, wanted)
        result = _without_products(caller, query, page, per_page, ranking.found)
        _say_what_was_searched(result, ranking, wanted)
        ids = tuple(ranking.ids[(page - 1) * per_page :])
        return result, shown.Page(ids, Among(shop_id, wanted.discounted), index.edition)

    # Other searches go through every hit, which in a large catalogue would hold up the event loop.
    is_quick = page == 1 and sort == "relevance" and wanted == conditions.NO_CONDITIONS
    from_held = partial(choose, indexes.held)
    result, chosen = await (_on_loop_if_cached(from_held) if is_quick else sync_to_async(from_held)())
    # The statement that reads the products also tells whether the worker's index was current.
    while (products := await shown.summaries_for(caller.user_id, chosen)) is None:
        result, chosen = await sync_to_async(choose)(indexes.current)
    result["products"] = products
    if products and "sample" in products[0]:
        result["sample"] = True
    return result


async def _on_loop_if_cached(function: Callable[[], T]) -> T:
    """For cached words, a thread would double the cost. Reading the database or filling a cache raises on the loop."""
    try:
        return function()
    except SynchronousOnlyOperation:
        pass
    return await sync_to_async(function)()


def _without_products(caller: Customer, query: str, page: int, per_page: int, found: int) -> SearchResult:
    pages = max(1, -(-found // per_page))
    result: SearchResult = {
        "query": query,
        "currency": settings.CURRENCY,
        "page": page,
        "pages": min(pages, caller.allowed(PAGES) or pages),
        "found": found,
        "products": [],
    }
    if result["pages"] < pages:
        result["more"] = refusals.more(caller.plan, shown=result["pages"] * per_page, found=found)
    return result


def _read(query: str, discounted: bool, max_price: float | None) -> tuple[list[Word], Conditions]:
    """The query's words and conditions. An argument wins over the words."""
    text, said = conditions.read(query)
    ceiling = said.max_price if max_price is None else hundredths(Decimal(str(max_price)))
    wanted, words = Conditions(discounted or said.discounted, ceiling), queries.wanted_words(text)
    if not (text.strip() or wanted.discounted):
        raise ToolError(gettext("query: Name a product, or set `discounted` to list every discount."))
    if len(words) > queries.MOST_WORDS:
        raise ToolError(gettext("query: Search for one product, in up to %d words.") % queries.MOST_WORDS)
    return words, wanted


def _say_what_was_searched(result: SearchResult, ranking: Ranking, wanted: Conditions) -> None:
    if wanted.discounted:
        result["discounted"] = True
    if wanted.max_price is not None:
        result["max_price"] = as_number(wanted.max_price)
    if ranking.query.corrected:
        result["corrected"] = ranking.query.corrected
    if ignored := [*ranking.query.ignored, *ranking.dropped]:
        result["ignored"] = ignored
    if not ranking.found and not ranking.dropped and (unmatched := ranking.query.unmatched):
        result["unmatched"] = unmatched
    if ranking.only_related:
        result["only_related"] = True


def _shop_id(name: str) -> int:
    if shop_id := shops.id_of(name):
        return shop_id
    known = sorted(Shop.objects.published().order_by("pk").values_list("name", flat=True)[:SHOPS_NAMED])
    message = gettext("shop: There is no shop named %(name)s. Leave it out, or name one such as: %(known)s")
    raise ToolError(message % {"name": name, "known": ", ".join(known)})
