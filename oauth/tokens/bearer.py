"""For resource servers: checking a token, and building a challenge (RFC 6750, RFC 9449, RFC 9728)."""

import time
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from typing import Any
from uuid import UUID

from django.contrib.auth import get_user_model

from oauth import access, activity, discovery, scopes
from oauth.access import Access
from oauth.audit import refusals
from oauth.models.connections import idle_before
from oauth.tokens import access_tokens, dpop
from oauth.tokens.access_tokens import AccessToken
from plumbing import threads
from plumbing.db import quotas
from plumbing.db.batching import BatchedStatement
from plumbing.db.statements import db_datetime
from plumbing.network import visitor_at


class BearerError(Exception):
    """Its message goes into a header, so it is plain ASCII without quotes."""

    error = "invalid_token"
    status = 401

    @property
    def fields(self) -> dict[str, str]:
        return {"error": self.error, "error_description": str(self)}


class InsufficientScope(BearerError):
    error = "insufficient_scope"
    status = 403


class NotProven(BearerError):
    """The token is in force, but the request does not prove that it comes from the holder of its key."""

    def __init__(self, fault: dpop.ProofError) -> None:
        super().__init__(fault.description)
        self.error = fault.error or dpop.FAULT


def dpop_token_in(authorization: str) -> str | None:
    return authorization[5:].strip() if authorization[:5].lower() == "dpop " else None


def credential_in(authorization: str) -> str:
    scheme, _, credential = authorization.partition(" ")
    if scheme.lower() != "bearer":
        raise BearerError("Send the token as Authorization: Bearer.")
    return credential.strip()


def challenge(resource_url: str, error: BearerError | None = None, *, is_dpop: bool = False) -> str:
    fields = {"resource_metadata": discovery.resource_metadata_url(resource_url), "scope": " ".join(scopes.DEFAULT)}
    return header(fields, error, is_dpop=is_dpop)


def header(fields: dict[str, str], error: BearerError | None, *, is_dpop: bool) -> str:
    """The error stands under the scheme that the request used (RFC 9449 §7.2)."""
    listed = ", ".join(f'{name}="{value}"' for name, value in (fields | (error.fields if error else {})).items())
    algorithms = f'algs="{" ".join(dpop.ALGORITHMS)}"'
    if is_dpop:
        return f"DPoP {listed}, {algorithms}"
    return f"Bearer {listed}, DPoP {algorithms}" if isinstance(error, NotProven) else f"Bearer {listed}"


class TokenCheck:
    """Checks a token's expiry, key, connection and account on every request, in one statement.

    `active_accounts` is a SELECT of the accounts that may be served, with the user's key as `id`. The token's
    row of it is returned, so a caller learns what it needs about the account without a second query.
    """

    def __init__(self, active_accounts: str) -> None:
        # PostgreSQL spells a UUID with hyphens, and SQLite without.
        self._live_accounts = BatchedStatement(f"""
            SELECT replace(CAST(connection.id AS TEXT), '-', ''), connection.access, connection.tools, account.*
            FROM oauth_connection connection
            JOIN ({active_accounts}) account ON account.id = connection.user_id
            WHERE connection.id IN :keys AND connection.ended_at IS NULL AND connection.last_used_at > :idle_before
                AND EXISTS (SELECT 1 FROM oauth_signingkey WHERE kid = :kid)
        """)

    async def __call__(
        self,
        unverified: str,
        resource_url: str,
        address: str,
        proof: dpop.Sent | None,
        any_of: Sequence[str] = (scopes.MCP, scopes.MCP_READ),
    ) -> tuple[AccessToken, Access, Sequence[Any]]:
        """The token has to have one of the scopes `any_of`, if any is named. `proof` is `None` under `Bearer`."""
        try:
            token = access_tokens.remembered(unverified) or await quotas.run_sync(
                partial(access_tokens.verify, unverified)
            )
        except access_tokens.NotOurs:
            raise BearerError("The token is not an access token of this server. Sign in again.") from None
        if token.audience != resource_url:
            raise BearerError("The token was issued for another resource.")
        now = int(time.time())
        if token.expires <= now:
            raise BearerError("The token has expired. Refresh it, or sign in again.")
        row = await self._live_accounts.result_for(
            token.connection_hex, kid=token.key_id, idle_before=_idle_before(now)
        )
        if row is None:
            raise BearerError("The token is no longer in force. Refresh it, or sign in again.")
        if (token.key_thumbprint or proof) and proof is not dpop.CHECKED_ELSEWHERE:
            await _prove_possession(token, unverified, proof, address)
        if any_of and token.scopes.isdisjoint(any_of):
            raise InsufficientScope(f"The token lacks the scope {any_of[0]}.")
        activity.record_use(token.connection_hex)
        return token, access.from_fields(row[0], row[1]), row[2:]


async def _prove_possession(token: AccessToken, credential: str, proof: dpop.Sent | None, address: str) -> None:
    try:
        if proof is None:
            raise dpop.ProofError("The token is bound to a key. Send it as Authorization: DPoP.", error="invalid_token")
        if token.key_thumbprint is None:
            raise dpop.ProofError(
                "The token is bound to no key. Send it as Authorization: Bearer.", error="invalid_token"
            )
        await dpop.verify(proof, credential, token.key_thumbprint).aspend()
    except dpop.ProofError as error:
        cause = f"{error.cause} The request was for {token.audience}."
        await quotas.run_sync(partial(refusals.note_call, token.connection_id, visitor_at(address), dpop.FAULT, cause))
        raise NotProven(error) from None


@lru_cache(maxsize=1)
def _idle_before(second: int) -> object:
    return db_datetime(idle_before())


def check_in_thread(
    unverified: str, resource_url: str, address: str, proof: dpop.Sent | None, scope: str | None
) -> tuple[UUID, int]:
    """For a view. Returns the keys of the token's connection and account."""
    checking = _any_account()(unverified, resource_url, address, proof, [scope] if scope else [])
    token, _, (user_id,) = threads.run_on_loop(checking).result()
    return token.connection_id, user_id


@cache
def _any_account() -> TokenCheck:
    return TokenCheck(f"SELECT id FROM {get_user_model()._meta.db_table} WHERE is_active")
