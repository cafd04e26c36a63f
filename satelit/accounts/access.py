"""Ending everything that acts for a person. Call `end_access` after a bulk `update()`, which sends no signals."""

from typing import Any

from allauth.account.signals import password_reset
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


@receiver(post_save, sender=User)
def _when_disabled(instance: User, **kwargs: Any) -> None:
    if not instance.is_active:
        end_access(instance, Connection.Cause.ACCOUNT_DISABLED)


@receiver(password_reset)
def _when_password_is_reset(user: User, **kwargs: Any) -> None:
    """Whoever knew the old password may have connected an app of their own."""
    end_access(user, Connection.Cause.PASSWORD_RESET, user.email)
