import re
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.urls import ResolverMatch

from oauth import cors

REST_PATH = "/api/v1/"
_PATTERN_SIGNS = re.compile(r"/\?\$|[\^$\\]")

Handler = Callable[[HttpRequest], HttpResponse]


def route_of(match: ResolverMatch) -> str:
    return "/" + _PATTERN_SIGNS.sub("", match.route)


def note_route(get_response: Handler) -> Handler:
    """For the log and the metrics, which are kept outside Django."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if request.resolver_match and (scope := request.META.get("asgi.scope")):
            scope["route"] = route_of(request.resolver_match)
        return response

    return middleware


def see_other_after_forms(get_response: Handler) -> Handler:
    """Only 303 obliges a browser to leave the form, and its password, behind (RFC 9700 §4.12)."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if request.method == "POST" and response.status_code == 302:
            response.status_code = 303
        return response

    return middleware


def cors_for_rest(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.path.startswith(REST_PATH):
            return get_response(request)
        is_preflight = request.method == "OPTIONS"
        response = (
            HttpResponse(status=204, headers=cors.preflight("GET, POST")) if is_preflight else get_response(request)
        )
        for name, value in cors.HEADERS.items():
            response[name] = value
        return response

    return middleware
