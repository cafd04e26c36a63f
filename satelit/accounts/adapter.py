"""Where allauth asks us: who may sign up, where a sign-in leads, and how e-mail goes out."""

from typing import Any
from urllib.parse import urlsplit

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.utils import passthrough_next_redirect_url
from allauth.core.exceptions import ImmediateHttpResponse
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponseRedirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from satelit.accounts import access, way_back
from satelit.accounts.models import User
from satelit.accounts.settings import SignupPolicy

# The columns hold no more, though the form lets 320 characters through.
LONGEST_ADDRESS = 254


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    error_messages = DefaultAccountAdapter.error_messages | {
        "email_password_mismatch": gettext_lazy("The e-mail address or the password is wrong.")
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return SignupPolicy(settings.SIGNUP).is_open

    def validate_unique_email(self, email: str) -> str:
        """Sees only new addresses. `clean_email` would also keep people whom an admin added from a reset."""
        MaxLengthValidator(LONGEST_ADDRESS)(email)
        policy = SignupPolicy(settings.SIGNUP)
        if not policy.admits(email):
            raise ValidationError(_("Use an address at %(domains)s.") % {"domains": ", ".join(policy.domains)})
        return email

    def save_user(self, request: HttpRequest, user: User, form: Any, commit: bool = True) -> Any:
        try:
            return super().save_user(request, user, form, commit)
        except IntegrityError:
            # The same address signed up while the password was being hashed.
            messages.error(request, self.error_messages["email_taken"])
            sign_in = passthrough_next_redirect_url(request, settings.LOGIN_URL, "next")
            raise ImmediateHttpResponse(HttpResponseRedirect(sign_in)) from None

    def set_password(self, user: User, password: str) -> None:
        is_reset = self.request.user != user
        if is_reset and not user.email_confirmed:
            access.shut_out_registrant(user)
        super().set_password(user, password)

    def get_login_redirect_url(self, request: HttpRequest) -> str:
        return way_back.address(request) or settings.LOGIN_REDIRECT_URL

    get_signup_redirect_url = get_login_redirect_url

    def get_reauthentication_methods(self, user: User) -> list[dict[str, Any]]:
        ours = {
            "reauthenticate": _("Use your password"),
            "reauthenticate_by_code": _("Get a code by e-mail"),
            "mfa_reauthenticate": _("Use an authenticator or recovery code"),
            "mfa_reauthenticate:webauthn": _("Use a passkey"),
        }
        return [each | {"description": ours[each["id"]]} for each in super().get_reauthentication_methods(user)]

    def is_safe_url(self, url: str) -> bool:
        try:
            return bool(super().is_safe_url(url))
        except ValueError:
            return False

    def format_email_subject(self, subject: str) -> str:
        return f"[{settings.SERVICE_NAME}] {subject}"

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        # allauth builds these from the request's Host, which the sender chooses.
        links = {name: _on_our_host(link) for name, link in context.items() if name.endswith("_url")}
        site = {"name": settings.SERVICE_NAME, "domain": urlsplit(settings.APP_URL).netloc}
        super().send_mail(template_prefix, email, context | links | {"current_site": site})
        if "activate_url" in links:
            messages.info(self.request, _("We sent a confirmation link to %(email)s.") % {"email": email})


def _on_our_host(link: str) -> str:
    return settings.APP_URL + urlsplit(link)._replace(scheme="", netloc="").geturl()
