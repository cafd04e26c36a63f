import re
from decimal import Decimal
from typing import Annotated, NotRequired, cast

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext, gettext_lazy
from pydantic import BeforeValidator
from typing_extensions import TypedDict

from satelit.prices.catalogue.money import as_number, as_text, hundredths
from satelit.prices.catalogue.products import Summary
from satelit.prices.models import Watch
from satelit.prices.tools.ids import NOT_A_BOOL, ProductId, product_with, searched_first
from satelit.prices.tools.limits import WATCHES
from satelit.prices.watches import lifecycle
from satelit.prices.watches.listing import ListedWatch, watches_of
from satelit_mcp import BaseModel, Caller, Field, Form, ToolError, tool


def _with_a_decimal_point(raw: object) -> object:
    """Takes "34,50". In "1,200" the comma may mark thousands, so that stays refused."""
    return raw.replace(",", ".") if isinstance(raw, str) and re.fullmatch(r"\s*\d+,\d\d?\s*", raw) else raw


Target = Annotated[float, Field(ge=0.01, le=10**9), NOT_A_BOOL, BeforeValidator(_with_a_decimal_point)]


class _TargetForm(BaseModel):
    below: Target | None = None


class _Pause(TypedDict):
    paused_until_sold_again: NotRequired[str]


class Watched(Summary, _Pause):
    below: float | None
    since: str
    met: bool


class Started(Watched):
    currency: str
    message: str


class Watches(TypedDict):
    currency: str
    watches: list[Watched]
    sample: NotRequired[bool]


class Removed(TypedDict):
    id: int
    removed: bool


@tool(title=gettext_lazy("Watch a price for you, by e-mail"), destructive=False, idempotent=True, guard=searched_first)
def watch_price(caller: Caller, id: ProductId, below: Target | None = None) -> Started:
    """E-mail the person once, when a shop sells the product for less than `below`. Without it the person is
    asked if the client can, or else any drop counts. Calling again changes the target."""
    product = product_with(id)
    if below is None and caller.can_ask(Form):
        below = _ask_for_target(caller, product)
    with caller.holding(WATCHES):
        target = None if below is None else hundredths(Decimal(str(below)))
        watch = lifecycle.start_watch(cast(int, caller.user_id), product["id"], target)
    return {**_watched(product, watch), "currency": settings.CURRENCY, "message": _confirmation(watch)}


def _ask_for_target(caller: Caller, product: Summary) -> float | None:
    question = gettext(
        "%(name)s now costs %(price)s. Below what price should we e-mail you? Leave it empty for any drop."
    )
    price = as_text(hundredths(Decimal(str(product["min_price"]))))
    answer = caller.ask(Form(question % {"name": product["name"], "price": price}, _TargetForm), "below")
    if answer is None:
        raise ToolError(gettext("The person chose not to set this watch."))
    return answer.below


def _confirmation(watch: Watch) -> str:
    if watch.below and watch.threshold < watch.below:
        message = gettext("It already costs %(price)s, under your target. You will get one e-mail if it drops further.")
    else:
        message = gettext("You will get one e-mail when it is on sale for less than %(price)s.")
    return message % {"price": as_text(watch.threshold)}


@tool(title=gettext_lazy("List your price watches"), read_only=True)
async def list_watches(caller: Caller) -> Watches:
    """The products that the person watches, with current prices. A null `below` means any drop.
    A `met` watch has sent its e-mail; remove it or set it again."""
    watched = [_watched(product, watch) for product, watch in await watches_of(cast(int, caller.user_id))]
    result: Watches = {"currency": settings.CURRENCY, "watches": watched}
    if any("sample" in each for each in watched):
        result["sample"] = True
    return result


def _watched(product: Summary, watch: Watch | ListedWatch) -> Watched:
    pause: _Pause = {"paused_until_sold_again": watch.name} if watch.is_paused else {}
    return {
        **product,
        "below": None if watch.below is None else as_number(watch.below),
        "since": timezone.localdate(watch.created_at, timezone.get_default_timezone()).isoformat(),
        "met": watch.met_at is not None,
        **pause,
    }


@tool(title=gettext_lazy("Remove your price watches"), destructive=True, idempotent=True, guard=searched_first)
def remove_watch(caller: Caller, id: ProductId) -> Removed:
    """Stop watching the product with this id."""
    current = product_with(id)["id"]
    return {"id": current, "removed": lifecycle.stop_watching(cast(int, caller.user_id), [id, current])}
