"""Refresh tokens. Only the current one's hash is stored, yet every token of a connection is recognised.

A token is `<connection>_<secret>.<signature>`. The signature shows that it was once issued, which tells reuse from
a wrong guess without a row for each rotation. The next secret is an HMAC of the token under a salt that each
rotation renews, so clients that refresh in parallel all get the same successor.
"""

from enum import Enum, auto
from uuid import UUID

from django.conf import settings
from django.core.signing import BadSignature, Signer
from django.utils import timezone
from django.utils.crypto import salted_hmac

from oauth.models import Client, Connection
from plumbing import hashing
from plumbing.db.lookups import Lookup
from plumbing.db.statements import Statement, db_datetime

# Marks a token that was issued while its connection was bound to a DPoP key.
_BOUND = "~dpop"

_CONNECTION = Lookup(Connection, "id", related="user")
_STORE = Statement("""
    UPDATE oauth_connection
    SET refresh_hash = :refresh_hash, rotation_salt = :rotation_salt, rotated_at = :rotated_at, last_used_at = :now,
        key_thumbprint = :key_thumbprint
    WHERE id = :id AND refresh_hash = :hash_as_read AND ended_at IS NULL
    RETURNING 1
""")


class ChangedMeanwhile(Exception):
    """Since the connection was read, another request has rotated its token or ended it."""


class Status(Enum):
    CURRENT = auto()
    IN_GRACE = auto()
    SPENT = auto()
    NEVER_ISSUED = auto()


def connection_of(unverified: str, client: Client) -> Connection | None:
    """The connection that the token names, if it is this client's."""
    try:
        connection = _CONNECTION.first(UUID(unverified.partition("_")[0]).hex)
    except ValueError:
        return None
    return connection if connection and connection.check_client(client) else None


def store(connection: Connection, hash_as_read: str) -> None:
    """Save the connection's refresh token state, and mark the connection as used now."""
    is_stored = _STORE.rows(
        id=connection.id.hex,
        hash_as_read=hash_as_read,
        refresh_hash=connection.refresh_hash,
        rotation_salt=connection.rotation_salt,
        rotated_at=connection.rotated_at and db_datetime(connection.rotated_at),
        key_thumbprint=connection.key_thumbprint,
        now=db_datetime(timezone.now()),
    )
    if not is_stored:
        raise ChangedMeanwhile


def first(connection: Connection) -> str:
    connection.refresh_seal_key = hashing.new_secret()
    token = _signed(connection, hashing.new_secret())
    connection.refresh_hash = hashing.digest(token)
    return token


def status(connection: Connection, token: str) -> Status:
    if hashing.matches(token, connection.refresh_hash):
        return Status.CURRENT
    if not _has_valid_signature(connection, token):
        return Status.NEVER_ISSUED
    recent = connection.rotated_at and timezone.now() < connection.rotated_at + settings.REFRESH_GRACE
    if recent and hashing.matches(successor(connection, token), connection.refresh_hash):
        return Status.IN_GRACE
    return Status.SPENT


def was_issued_bound(token: str) -> bool:
    return f"{_BOUND}." in token


def rotate(connection: Connection, current: str) -> str:
    connection.rotation_salt = hashing.new_secret()
    connection.rotated_at = timezone.now()
    token = successor(connection, current)
    connection.refresh_hash = hashing.digest(token)
    return token


def successor(connection: Connection, token: str) -> str:
    secret = salted_hmac("successor", token, secret=connection.rotation_salt, algorithm="sha256")
    return _signed(connection, secret.hexdigest())


def _signed(connection: Connection, secret: str) -> str:
    return _signer(connection).sign(f"{connection.id.hex}_{secret}{_BOUND if connection.key_thumbprint else ''}")


def _has_valid_signature(connection: Connection, token: str) -> bool:
    try:
        return bool(connection.refresh_seal_key and _signer(connection).unsign(token))
    except BadSignature:
        return False


def _signer(connection: Connection) -> Signer:
    return Signer(key=connection.refresh_seal_key, sep=".", salt="refresh", fallback_keys=[])
