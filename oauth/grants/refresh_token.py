"""The refresh token grant (RFC 6749 §6)."""

from typing import Any, NoReturn

from authlib.oauth2.rfc6749 import grants

from oauth import resources
from oauth.errors import invalid_client, invalid_grant
from oauth.grants.approvals import scope_to_issue, usable_resource
from oauth.models import Client, Connection
from oauth.parameters import Request
from oauth.tokens import access_tokens, dpop, refresh_tokens
from oauth.tokens.refresh_tokens import Status


class RefreshGrant(grants.RefreshTokenGrant[Client, Any, Connection]):
    request: Request
    status: Status
    hash_as_read: str
    resource: resources.Resource

    def authenticate_refresh_token(self, refresh_token: str) -> Connection:
        connection = refresh_tokens.connection_of(refresh_token, self.client)
        if connection is None:
            raise invalid_grant("The refresh token is unknown, or another client's.")
        self.status, self.hash_as_read = refresh_tokens.status(connection, refresh_token), connection.refresh_hash
        if self.status is Status.NEVER_ISSUED:
            raise invalid_grant("The refresh token was never issued.")
        if connection.client_authenticated and self.request.auth_method == "none":
            raise invalid_client("The client authenticated for the code, but not for this refresh.")
        if not connection.is_live:
            raise invalid_grant(f"The connection has ended ({connection.end_cause or 'idle'}).")
        if connection.key_thumbprint not in ("", self.request.key_thumbprint):
            self._refuse_without_key(connection, refresh_token)
        if self.status is Status.SPENT:
            connection.end(Connection.Cause.REFRESH_REUSED)
            raise invalid_grant("An old refresh token was reused, so its connection is ended.")
        return connection

    def _refuse_without_key(self, connection: Connection, refresh_token: str) -> NoReturn:
        """A token from before the binding counts as reused, or a thief could bind a connection to their own key."""
        if not refresh_tokens.was_issued_bound(refresh_token):
            connection.end(Connection.Cause.REFRESH_REUSED)
        self.request.user = connection.user
        sent = "comes with a proof by another key" if self.request.key_thumbprint else "comes with no proof"
        raise dpop.ProofError(f"The refresh token is bound to a DPoP key, and {sent}.", error="invalid_grant")

    def _validate_token_scope(self, token: Connection) -> None:
        """Authlib would refuse an unknown scope that the authorization endpoint had dropped."""
        self.request.scope = scope_to_issue(self.request.payload, token)

    def authenticate_user(self, refresh_token: Connection) -> Any:
        self.request.user = refresh_token.user  # So that a refusal names the person.
        self.resource = usable_resource(refresh_token)
        return refresh_token.user

    def create_token_response(self) -> Any:
        """No row is locked. Of parallel refreshes one is stored first, and the others are then validated again."""
        try:
            return super().create_token_response()
        except refresh_tokens.ChangedMeanwhile:
            self.validate_token_request()
            return self.create_token_response()

    def issue_token(self, user: Any, refresh_token: Connection) -> dict[str, Any]:
        connection, presented = refresh_token, self.request.form["refresh_token"]
        if connection.client_authenticated:
            following = presented
        elif self.status is Status.IN_GRACE:
            following = refresh_tokens.successor(connection, presented)
        else:
            connection.key_thumbprint = self.request.key_thumbprint or ""
            following = refresh_tokens.rotate(connection, presented)
        token = access_tokens.issue(
            connection, self.client, self.resource, self.request.scope or "", self.request.key_thumbprint
        )
        return token | {"refresh_token": following}

    def save_token(self, token: dict[str, Any]) -> None:
        refresh_tokens.store(self.request.refresh_token, self.hash_as_read)

    def revoke_old_credential(self, refresh_token: Connection) -> None:
        """`save_token` has already replaced the old token's hash."""
