"""To the company's provider, and back."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from allauth.account.utils import get_next_redirect_url
from allauth.socialaccount.providers.base import AuthProcess
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST
from requests import RequestException

from satelit.accounts import way_back
from satelit.accounts.sso.adapter import Refused
from satelit.accounts.sso.provider import Provider
from satelit.middleware import Handler

logger = logging.getLogger(__name__)


def _explains_failures(view: Callable[[HttpRequest], Any]) -> Handler:
    @wraps(view)
    def explained(request: HttpRequest) -> HttpResponse:
        try:
            response: HttpResponse = view(request)
            return response
        except Refused as refusal:
            reason, status = str(refusal), 403
        except IntegrityError:
            reason, status = _("This account was being set up in another tab. Sign in again."), 409
        # allauth takes the answer of the token endpoint apart without checking its shape.
        except (RequestException, OAuth2Error, ValueError, KeyError, TypeError) as error:
            logger.warning("The OpenID provider failed: %.500r", error.__cause__ or error)
            reason = _("Your company’s sign-in is not answering as it should. Try later, or tell an administrator.")
            status = 502
        context = {"reason": reason, "way_back": way_back.address(request)}
        return render(request, "socialaccount/failure.html", context, status=status)

    return explained


@require_POST
@_explains_failures
def start(request: HttpRequest) -> Any:
    # Or the provider's own session would answer an app that asks for a fresh sign-in.
    attempt = way_back.attempt(request)
    asked = QueryDict(attempt.query if attempt else "")
    fresh = {"prompt": "login"} if "max_age" in asked or "login" in asked.get("prompt", "").split() else {}
    return Provider(request).redirect(request, AuthProcess.LOGIN, get_next_redirect_url(request), auth_params=fresh)


@require_GET
@_explains_failures
def finish(request: HttpRequest) -> Any:
    if "error" in request.GET:
        logger.warning("The OpenID provider refused a sign-in: %.100r", request.GET["error"])
    return OAuth2CallbackView.adapter_view(Provider(request).get_oauth2_adapter(request))(request)
