"""The limits that a plan can set. An app adds its own by making a `Limit` in a module that its tools import."""

from dataclasses import dataclass

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

SHIPPED_PLANS = {"free": "Free", "family": "Family", "pro": "Pro"}

UNLIMITED = 2**31 - 1

LIMITS: dict[str, "Limit"] = {}


@dataclass(frozen=True)
class Limit:
    name: str
    label: StrOrPromise
    """What is counted, such as "calls a day"."""
    shipped: tuple[int | None, int | None, int | None]
    """Its first value on each of the shipped plans."""
    least: int = 0

    def __post_init__(self) -> None:
        LIMITS[self.name] = self


MINUTE = Limit("minute", _("calls a minute"), (20, 60, 120))
DAY = Limit("day", _("calls a day"), (100, 1000, 5000))
