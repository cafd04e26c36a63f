"""Which account a person gets when the company's provider vouches for them."""

from typing import Any, NoReturn

from allauth.account.models import EmailAddress
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest
from django.utils.translation import gettext as _

from satelit.accounts import access
from satelit.accounts.models import User
from satelit.accounts.settings import SignupPolicy
from satelit.accounts.sso.provider import Provider


class Refused(Exception):
    """Its message is for the person."""


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def get_provider(self, request: HttpRequest, provider: str, client_id: str | None = None) -> Provider:
        return Provider(request)

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        if sociallogin.is_existing:
            return
        address = _address_in(sociallogin)
        if user := User.objects.filter(email=address.email).first():
            _link(sociallogin, user, address)
            return
        policy = SignupPolicy(settings.SIGNUP)
        if not policy.is_open:
            raise Refused(_("%(email)s has no account here. Ask an administrator for one.") % {"email": address.email})
        if not policy.admits(address.email):
            raise Refused(_("Use an address at %(domains)s.") % {"domains": ", ".join(policy.domains)})

    @transaction.atomic
    def save_user(self, request: HttpRequest, sociallogin: SocialLogin, form: Any = None) -> Any:
        return super().save_user(request, sociallogin, form)

    def on_authentication_error(self, *args: Any, exception: Exception | None = None, **kwargs: Any) -> NoReturn:
        raise exception or Refused(_("The sign-in at your company was cancelled, refused or left open too long."))


def _address_in(sociallogin: SocialLogin) -> EmailAddress:
    try:
        address = sociallogin.email_addresses[0]
        address.email = sociallogin.user.email = address.email.lower()
        address.clean_fields(exclude=["user"])
    except (IndexError, ValidationError):
        raise Refused(_("Your company did not tell us your e-mail address. Ask an administrator.")) from None
    return address


@transaction.atomic
def _link(sociallogin: SocialLogin, user: User, address: EmailAddress) -> None:
    if not address.verified:
        raise Refused(
            _("%(email)s already has an account, and your company has not verified that the address is yours.")
            % {"email": address.email}
        )
    if not user.email_confirmed:
        access.shut_out_registrant(user)
        EmailAddress.objects.update_or_create(user=user, email=user.email, defaults={"verified": True})
    sociallogin.user = sociallogin.account.user = user
    sociallogin.account.save()
