from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from oauth import hashing


class ReadOnlyAdmin(admin.ModelAdmin[Any]):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


def renew_secret(model_admin: admin.ModelAdmin[Any], request: HttpRequest, owner: Any) -> HttpResponse:
    """The secret appears in this one response. A message would store it in a cookie or the session."""
    secret = hashing.new_secret()
    owner.secret_hash = hashing.digest(secret)
    owner.save(update_fields=["secret_hash"])
    context = {"title": f"The secret of {owner}", "opts": model_admin.opts, "owner": owner, "secret": secret}
    return TemplateResponse(request, "admin/oauth/secret.html", model_admin.admin_site.each_context(request) | context)
