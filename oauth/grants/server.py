"""Authlib's authorization server, with our grants and extensions registered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import AuthorizationServer, BaseGrant, OAuth2Response
from django.conf import settings

from oauth.clients.authentication import ClientTest
from oauth.errors import AccountSuspended
from oauth.grants.authorization_code import CodeGrant
from oauth.grants.client_credentials import ClientCredentialsGrant
from oauth.grants.device_code import POLL_ANSWERS, DeviceGrant
from oauth.grants.extensions import Issuer, RequiredS256
from oauth.grants.identity_assertion import IdentityAssertionGrant
from oauth.grants.refresh_token import RefreshGrant
from oauth.models import Client
from oauth.tokens.dpop import ProofError


@dataclass(frozen=True)
class Grant:
    runs: type[BaseGrant[Client, Any]]
    extensions: Sequence[Any] = ()
    is_on: Callable[[], bool] = lambda: True
    is_attempt: Callable[[OAuth2Error], bool] = lambda error: True
    """Whether that refusal is listed as a sign-in attempt of its own."""
    needs_transaction: bool = True
    document_suffices: ClientTest | None = None
    """Set if a client's first request is for this grant, so that `authenticate` reads its metadata document."""


GRANTS = (
    Grant(CodeGrant, [RequiredS256()], is_attempt=lambda error: False),
    Grant(
        RefreshGrant, is_attempt=lambda error: isinstance(error, AccountSuspended | ProofError), needs_transaction=False
    ),
    Grant(ClientCredentialsGrant, needs_transaction=False),
    Grant(
        DeviceGrant, is_on=lambda: settings.DEVICE_FLOW, is_attempt=lambda error: not isinstance(error, POLL_ANSWERS)
    ),
    Grant(
        IdentityAssertionGrant,
        is_on=lambda: settings.SSO_ASSERTIONS,
        needs_transaction=False,
        document_suffices=lambda client: "private_key_jwt" in client.auth_methods,
    ),
)
GRANT_TYPES = {grant.runs.GRANT_TYPE for grant in GRANTS}


def offered() -> dict[str, Grant]:
    """The grants that are turned on, by their `grant_type`."""
    return {grant.runs.GRANT_TYPE: grant for grant in GRANTS if grant.is_on()}


class Server(AuthorizationServer[Client, Any, OAuth2Response]):
    def query_client(self, client_id: str) -> Client | None:
        return Client.objects.named(client_id)

    def authenticate_client(self, request: Any, methods: Sequence[str], endpoint: str = "token") -> Client:
        """`oauth.clients.authentication` has already authenticated the client, outside the grant's transaction."""
        client: Client = request.client
        return client

    def handle_response(self, status: int | None, body: Any, headers: list[tuple[str, str]]) -> OAuth2Response:
        return OAuth2Response(status, body, headers)

    def create_oauth2_request(self, request: Any) -> Any:
        return request

    def send_signal(self, name: str, *args: Any, **kwargs: Any) -> None:
        """Authlib requires this method. We use none of its signals."""


server = Server()
for _grant in GRANTS:
    server.register_grant(_grant.runs, _grant.extensions)
server.register_extension(Issuer())
