"""The consent screen that this browser is on its way to.

allauth carries it in `next`, but drops it between a reset and the second factor, after a refused passkey, and in the
link that confirms an address.
"""

from contextlib import suppress

from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, resolve, reverse
from django.utils import timezone

from oauth import authorization
from oauth.models import Attempt
from satelit.middleware import Handler

_SESSION_KEY = "way_back"


def middleware(get_response: Handler) -> Handler:
    def remember(request: HttpRequest) -> HttpResponse:
        if request.method == "POST" and request.path.startswith("/accounts/"):
            with suppress(Resolver404):
                target = resolve(request.POST.get("next", ""))
                if target.view_name == "consent":
                    request.session[_SESSION_KEY] = target.kwargs["reference"]
        return get_response(request)

    return remember


def attempt(request: HttpRequest) -> Attempt | None:
    """`None` once it is answered or has expired."""
    if _SESSION_KEY not in request.session:
        return None
    unanswered = Attempt.objects.filter(created_at__gt=timezone.now() - authorization.LIFETIME).exclude(query="")
    return unanswered.filter(reference=request.session[_SESSION_KEY]).first()


def address(request: HttpRequest) -> str | None:
    waiting = attempt(request)
    return reverse("consent", args=[waiting.reference]) if waiting else None
