from authlib.oauth2.rfc6749 import ClientMixin
from django.db import models
from django.utils import timezone

from oauth import hashing, scopes
from oauth.clients import redirects

SECRET_METHODS = ("client_secret_basic", "client_secret_post")
AUTH_METHODS = ("none", *SECRET_METHODS)


class Client(models.Model, ClientMixin):
    client_id = models.CharField(max_length=1000, unique=True)
    name = models.CharField(max_length=200)
    redirect_uris = models.JSONField("redirect addresses")
    auth_methods = models.JSONField()
    may_refresh = models.BooleanField(default=True)
    secret_hash = models.CharField(max_length=64, blank=True)
    registration_tally = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    approved_at = models.DateTimeField("first approved", null=True, blank=True)

    def __str__(self) -> str:
        return self.name

    # What Authlib asks of a client.

    def get_client_id(self) -> str:
        return self.client_id

    def get_default_redirect_uri(self) -> str | None:
        return self.redirect_uris[0] if len(self.redirect_uris) == 1 else None

    def get_allowed_scope(self, scope: str | None) -> str:
        return " ".join(scopes.requested(scope))

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        return redirects.is_registered(redirect_uri, self.redirect_uris)

    def check_client_secret(self, client_secret: str) -> bool:
        return hashing.matches(client_secret, self.secret_hash)

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        # Clients register one way of sending their secret and then use the other.
        return bool(self.secret_hash) if method in SECRET_METHODS else method in self.auth_methods

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return grant_type == "authorization_code" or (grant_type == "refresh_token" and self.may_refresh)
