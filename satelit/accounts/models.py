from typing import Any, ClassVar

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.models import PermissionsMixin
from django.db import models
from django.utils import timezone


def default_plan() -> str:
    return settings.DEFAULT_PLAN


class UserManager(BaseUserManager["User"]):
    def create_user(self, email: str, password: str | None, *, confirmed: bool = True, **fields: Any) -> "User":
        from allauth.account.models import EmailAddress  # Its models import this one.

        user = self.model(email=email.lower(), **fields)
        user.set_password(password)
        user.save()
        EmailAddress.objects.create(user=user, email=user.email, primary=True, verified=confirmed)
        return user

    def create_superuser(self, email: str, password: str | None) -> "User":
        return self.create_user(email, password, is_staff=True, is_superuser=True)


class User(AbstractBaseUser, PermissionsMixin):
    email = models.EmailField(unique=True)
    plan = models.ForeignKey("plans.Plan", models.PROTECT, default=default_plan, related_name="users")
    language = models.CharField(max_length=2, blank=True)
    is_active = models.BooleanField(default=True)
    is_staff = models.BooleanField(default=False)
    bulk_access = models.BooleanField(default=False, help_text="May use the REST API's exports.")
    date_joined = models.DateTimeField(default=timezone.now)

    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = "email"

    class Meta:
        verbose_name = "person"
        verbose_name_plural = "people"

    @property
    def email_confirmed(self) -> bool:
        return (
            type(self).objects.filter(pk=self.pk, emailaddress__email=self.email, emailaddress__verified=True).exists()
        )


class ApiKey(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="api_keys")
    name = models.CharField(max_length=100)
    key_hash = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4, help_text="By which its owner can tell it from the others.")
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = "API key"

    def __str__(self) -> str:
        return self.name
