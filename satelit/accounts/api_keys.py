"""API keys: a person's own credential, for scripts and for clients that cannot sign in."""

import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from django.conf import settings
from django.utils import timezone

from oauth.access import EVERYTHING, Access, Actor, from_fields
from oauth.tokens.bearer import BearerError
from plumbing import hashing
from plumbing.db.batching import BatchedStatement
from plumbing.db.statements import Statement, db_datetime
from satelit.accounts.models import ApiKey, User
from satelit.accounts.settings import SignupPolicy
from satelit.plans import customers

PREFIX = "sat_"
MOST_KEYS = 20
LONGEST_DAYS = 3650

_ACCOUNTS = BatchedStatement(f"""
    SELECT api_key.key_hash, api_key.id, api_key.name, api_key.access, api_key.tools,
        api_key.expires_at <= :this_second, api_key.last_used_at >= :this_minute, account.*
    FROM accounts_apikey api_key JOIN ({customers.ACTIVE_ACCOUNTS}) account ON account.id = api_key.user_id
    WHERE api_key.key_hash IN :keys
""")
# Only for a key that the statement above did not find, so that its owner learns why it has stopped working.
_SUSPENDED = BatchedStatement("""
    SELECT key_hash, person.id FROM accounts_apikey JOIN accounts_user person ON person.id = user_id
    WHERE key_hash IN :keys AND person.suspended_at IS NOT NULL
""")
_NOTE_USE = Statement("UPDATE accounts_apikey SET last_used_at = :now WHERE id = :id")


def make_room(user: User) -> bool:
    """Whether the account may have another key. Expired keys stay listed until their places are needed."""
    if user.api_keys.count() >= MOST_KEYS:
        user.api_keys.filter(expires_at__lte=timezone.now()).delete()
    return user.api_keys.count() < MOST_KEYS


def create(user: User, name: str, access: Access = EVERYTHING, days: int | None = None) -> str:
    """The key itself, of which only a hash and the last characters are kept."""
    key, expires_at = PREFIX + hashing.new_secret(), timezone.now() + timedelta(days=days) if days else None
    ApiKey.objects.create(
        user=user, name=name, key_hash=hashing.digest(key), ending=key[-4:], expires_at=expires_at, **access.as_fields()
    )
    return key


async def authenticate(unverified: str, address: str) -> customers.Customer:
    row = await _ACCOUNTS.result_for(hashing.digest(unverified), **_moments(int(time.time())))
    if row is None and settings.SSO_ISSUER and await _SUSPENDED.result_for(hashing.digest(unverified)):
        raise BearerError("This API key is suspended until its owner signs in through their company.")
    if row is None:
        raise BearerError("This is not a valid API key.")
    key_id, name, level, tools, has_expired, noted_recently, *account = row
    if has_expired:
        raise BearerError("This API key has expired.")
    actor = Actor(account[0], key_id=key_id, key_name=name)
    customer = customers.signed_in(account, address, access=from_fields(level, tools), actor=actor)
    if not customer.confirmed and SignupPolicy(settings.SIGNUP).domains:
        raise BearerError("Confirm your e-mail address before you use this key.")
    if not noted_recently:
        await _NOTE_USE.arows(id=key_id, now=db_datetime(timezone.now()))
    return customer


@lru_cache(maxsize=1)
def _moments(second: int) -> dict[str, object]:
    now = datetime.fromtimestamp(second, UTC)
    return {"this_second": db_datetime(now), "this_minute": db_datetime(now.replace(second=0))}
