"""The servers that tokens are issued for (RFC 8707)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings
from django_stubs_ext import StrOrPromise

_URL = re.compile(r"(https?)://([^/?#@\s]+)([^?#\s]*)", re.IGNORECASE)
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


@dataclass(frozen=True)
class Right:
    """One thing that a connected app can do, in the consent screen's words."""

    title: StrOrPromise
    changes: bool = False


@dataclass(frozen=True)
class Resource:
    url: str
    name: str
    rights: Sequence[Right]


_own: dict[str, Resource] = {}


def register(resource: Resource) -> None:
    _own[resource.url] = resource


def default_url() -> str:
    return f"{settings.API_URL}/mcp"


def canonical(raw_url: str) -> str | None:
    """Clients differ in the case of scheme and host, a default port and a final slash."""
    match = _URL.fullmatch(raw_url)
    if not match:
        return None
    scheme, authority, path = match[1].lower(), match[2].lower(), match[3]
    return f"{scheme}://{authority.removesuffix(_DEFAULT_PORTS[scheme])}{path.removesuffix('/')}"


def own(url: str) -> Resource | None:
    return _own.get(url)


def find(url: str) -> Resource | None:
    return own(url)
