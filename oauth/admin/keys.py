from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from oauth.admin.base import ReadOnlyAdmin
from oauth.models import SigningKey


@admin.register(SigningKey)
class SigningKeyAdmin(ReadOnlyAdmin):
    """Keys change only through `satelit rotate_keys`, which never leaves the service without one."""

    list_display = ["kid", "created_at"]
    fields = ["kid", "created_at", "public_jwk"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
