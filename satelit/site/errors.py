import sys

from django.db import connections
from django.http import HttpRequest, HttpResponse
from django.template import loader
from django.views import defaults

from oauth.outages import DATABASE_DOWN, RETRY_AFTER


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls this while the exception is still being handled."""
    if not isinstance(sys.exception(), DATABASE_DOWN):
        return defaults.server_error(request)
    connections["default"].close()
    return HttpResponse(loader.render_to_string("503.html"), status=503, headers=RETRY_AFTER)
