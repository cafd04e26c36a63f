"""Ending everything that acts for a person. Call `end_access` after a bulk `update()`, which sends no signals."""

from typing import Any

from allauth.account.signals import password_reset
from allauth.socialaccount.models import SocialAccount
from django.db.models.signals import post_save
from django.dispatch import receiver

from mcp.jobs import queue
from oauth import connections
from oauth.models import Connection
from satelit.accounts.models import User


def end_access(user: User, cause: Connection.Cause, actor: str = "") -> None:
    """For good: enabling the account again brings nothing back. Deleting it takes all of this with it."""
    connections.end_all(cause, actor, user=user)
    queue.cancel(user.jobs.all())
    user.api_keys.all().delete()


def shut_out_registrant(user: User) -> None:
    """The owner of an unconfirmed address has turned up. Whoever registered it may have been a stranger."""
    user.set_unusable_password()  # Which also signs out every browser.
    user.save(update_fields=["password"])
    SocialAccount.objects.filter(user=user).delete()
    end_access(user, Connection.Cause.PASSWORD_RESET, user.email)


@receiver(post_save, sender=User)
def _when_disabled(instance: User, **kwargs: Any) -> None:
    if not instance.is_active:
        end_access(instance, Connection.Cause.ACCOUNT_DISABLED)


@receiver(password_reset)
def _when_password_is_reset(user: User, **kwargs: Any) -> None:
    """Whoever knew the old password may have connected an app of their own."""
    end_access(user, Connection.Cause.PASSWORD_RESET, user.email)
