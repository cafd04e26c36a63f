"""Which `Host` and `Origin` values mean this installation, or may talk to it."""

from functools import lru_cache
from urllib.parse import urlsplit

from django.conf import settings
from django.http.request import split_domain_port

from oauth.addresses import is_loopback


def serves_app(host_header: str) -> bool:
    return _names(settings.APP_URL, settings.API_URL, host_header)


def serves_api(host_header: str) -> bool:
    return _names(settings.API_URL, settings.APP_URL, host_header)


@lru_cache(maxsize=64)
def _names(own_url: str, other_url: str, host_header: str) -> bool:
    """Whether the header fits this side's address at least as well as it fits the other side's."""
    fit = _fit(own_url, host_header)
    return fit > 0 and fit >= _fit(other_url, host_header)


def _fit(url: str, host_header: str) -> int:
    own_host, own_port = split_domain_port(urlsplit(url).netloc)
    host, port = split_domain_port(host_header)
    if host == own_host:
        return 3 if port == own_port else 2
    return 1 if is_loopback(host) and is_loopback(own_host) else 0


def is_safe_origin(origin: str) -> bool:
    """A plain-http page on another machine could be one that rebinds its name to this one."""
    scheme, _, authority = origin.partition("://")
    host, _ = split_domain_port(authority)
    return bool(host) and (scheme == "https" or (scheme == "http" and is_loopback(host)))
