"""The resources and the prompt, which are served at `/mcp/signed-in`."""

from typing import Annotated

from django.utils.translation import gettext, gettext_lazy

from satelit.prices.catalogue.spelling import fold
from satelit.prices.models import Shop
from satelit.prices.tools.shops import Shops, list_shops
from satelit.prices.tools.watches import Watches, list_watches
from satelit_mcp import Caller, Field, prompt, resource

SHOPS_SUGGESTED = 200


@resource("satelit://watches", title=list_watches.title)
async def my_watches(caller: Caller) -> Watches:
    """The products that the person watches, with current prices."""
    listed: Watches = await list_watches.function(caller)
    return listed


@resource("satelit://shops", title=list_shops.title)
def all_shops(caller: Caller) -> Shops:
    """The shops that are compared, with their size and freshness."""
    listed: Shops = list_shops.function(caller)
    return listed


@prompt(title=gettext_lazy("Plan a shopping trip"))
def plan_shopping(
    caller: Caller,
    items: Annotated[str, Field(max_length=2000, description="What to buy")] = "",
    budget: Annotated[str, Field(max_length=50, description="The most to spend")] = "",
    shop: Annotated[str, Field(max_length=100, description="A shop to prefer")] = "",
) -> str:
    """Find where a shopping list costs least."""
    sentences = [
        gettext("Help me plan my shopping."),
        gettext("I need: %s.") % items if items else gettext("First ask me what I need."),
        budget and gettext("My budget is %s.") % budget,
        shop and gettext("I would rather go to %s.") % shop,
        gettext(
            "Price the list with compare_basket, or with search_prices if my plan lacks that. "
            "Tell me the cheapest single shop, what a second shop would save, and how old the prices are."
        ),
    ]
    return " ".join(filter(None, sentences))


@plan_shopping.completes("shop")
def _shops_beginning_with(caller: Caller, typed: str) -> list[str]:
    matching = Shop.objects.published().filter(key__startswith=fold(typed)).order_by("key")
    return list(matching.values_list("name", flat=True)[:SHOPS_SUGGESTED])
