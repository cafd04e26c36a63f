"""Dynamic client registration (RFC 7591)."""

import secrets

from django.conf import settings
from django.utils import timezone

from oauth import counters, hashing
from oauth.addresses import Visitor
from oauth.clients import metadata, names, redirects
from oauth.errors import Rejection
from oauth.models import Client
from oauth.models.clients import AUTH_METHODS, SECRET_METHODS


def new_client_id() -> str:
    return secrets.token_hex(16)


def register(body: bytes, visitor: Visitor) -> dict[str, object]:
    """Store the client, and return its metadata as it takes effect."""
    declared = metadata.parse(metadata.decode(body))
    method = declared.auth_methods[0]
    if method not in AUTH_METHODS:
        raise metadata.invalid(f"token_endpoint_auth_method has to be one of {', '.join(AUTH_METHODS)}.")
    if names.begins_with_ours(declared.name):
        raise metadata.invalid("client_name may not begin with the name of this service.")

    tally = counters.Tally(f"register:{visitor.network}", counters.this_hour())
    if not tally.spend(visitor.allowance(settings.REGISTRATIONS_PER_HOUR)):
        raise Rejection(
            "temporarily_unavailable",
            "Too many registrations from this address. Try again later.",
            status=429,
            retry_after=tally.window.seconds_left,
        )
    secret = hashing.new_secret() if method in SECRET_METHODS else None
    client = Client.objects.create(
        client_id=new_client_id(),
        name=declared.name or redirects.destination(declared.redirect_uris[0]).host[: names.MAX_LENGTH],
        redirect_uris=declared.redirect_uris,
        auth_methods=[method],
        may_refresh=declared.may_refresh,
        secret_hash=hashing.digest(secret) if secret else "",
        registration_tally=tally.key,
    )
    return {
        "client_id": client.client_id,
        "client_id_issued_at": int(client.created_at.timestamp()),
        "client_name": client.name,
        "redirect_uris": client.redirect_uris,
        "grant_types": ["authorization_code"] + ["refresh_token"] * client.may_refresh,
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
        **({"client_secret": secret, "client_secret_expires_at": 0} if secret else {}),
    }


def mark_approved(client: Client) -> None:
    """From its first approval a client is kept, and no longer counts against its address."""
    first = Client.objects.filter(pk=client.pk, approved_at=None).update(
        approved_at=timezone.now(), registration_tally=""
    )
    if first and client.registration_tally:
        counters.refund(client.registration_tally)
