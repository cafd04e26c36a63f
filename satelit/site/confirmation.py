"""Sending the confirmation link again without leaving the page."""

from allauth.account.models import EmailAddress
from allauth.account.utils import get_next_redirect_url
from allauth.core import ratelimit
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST


@require_POST
@login_required
def resend(request: HttpRequest) -> HttpResponse:
    """allauth's own view ignores `next`, and says nothing when it holds an e-mail back."""
    address, _created = EmailAddress.objects.get_or_create(user=request.user, email=request.user.get_username())
    if address.verified:
        messages.success(request, _("Your address is already confirmed."))
    elif ratelimit.consume(request, action="confirm_email", key=address.email):
        address.send_confirmation(request)
    else:
        messages.info(request, _("We sent one a moment ago. Look in your spam folder, or try again in a minute."))
    return HttpResponseRedirect(get_next_redirect_url(request) or reverse("account_email"))
