"""The language that a person chose, which goes before their browser's."""

from contextlib import suppress
from typing import cast

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import translation
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from satelit.accounts.forms import LanguageForm
from satelit.accounts.models import User
from satelit.middleware import Handler


def middleware(get_response: Handler) -> Handler:
    def speak(request: HttpRequest) -> HttpResponse:
        if settings.SESSION_COOKIE_NAME in request.COOKIES:
            # The view meets the same outage, and knows how to answer it.
            with suppress(DatabaseError):
                _activate(request)
        return get_response(request)

    return speak


def _activate(request: HttpRequest) -> None:
    request.LANGUAGE_CODE = getattr(request.user, "language", "") or translation.get_language_from_request(request)
    translation.activate(request.LANGUAGE_CODE)


@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def page(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    form = LanguageForm(request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return render(request, "account/language.html", {"form": form, "languages": settings.LANGUAGES})
    user.language = form.cleaned_data["language"]
    user.save(update_fields=["language"])
    _activate(request)
    messages.success(request, _("Your language is saved."))
    return redirect("language")
