"""Who is calling, and how a client is asked to sign in."""

from mcp.callers import Caller
from mcp.endpoint import Endpoint
from mcp.http import Request
from mcp.jsonrpc import Code, Json, RpcError
from mcp.results import failure
from oauth import bearer


def authenticate(endpoint: Endpoint, request: Request) -> Caller | None:
    """`None` if no credential was sent. A bad one is an error, and never anonymous service."""
    authorization = request.headers.get("authorization")
    if authorization is None:
        if endpoint.sign_in == "always":
            raise sign_in_challenge(endpoint, "This address needs an account.")
        return None
    try:
        return endpoint.service.authenticate(bearer.credential_in(authorization), endpoint.url, request.address)
    except bearer.BearerError as error:
        raise RpcError(
            Code.UNAUTHORIZED if error.status == 401 else Code.FORBIDDEN,
            str(error),
            status=error.status,
            headers={"www-authenticate": bearer.challenge(endpoint.url, error)},
        ) from None


def sign_in_challenge(endpoint: Endpoint, reason: str) -> RpcError:
    return RpcError(
        Code.UNAUTHORIZED,
        f"{reason} Sign in through your app's settings for this server, or send an API key as Authorization: Bearer.",
        status=401,
        headers={"www-authenticate": bearer.challenge(endpoint.url)},
    )


def ask_to_sign_in(endpoint: Endpoint, request: Request, reason: str) -> Json:
    """Raises the 401 that starts sign-in in most clients. ChatGPT starts it only from a tool result."""
    challenge = sign_in_challenge(endpoint, reason)
    user_agent = request.headers.get("user-agent", "").lower()
    if "openai" not in user_agent and "chatgpt" not in user_agent:
        raise challenge
    header = bearer.challenge(endpoint.url, bearer.InsufficientScope("Sign in to continue."))
    return failure(str(challenge)) | {"_meta": {"mcp/www_authenticate": [header]}}
