"""Which way a client has chosen to authenticate. One request uses one, and never falls back to another."""

from authlib.oauth2.rfc6749.util import extract_basic_authorization

from oauth.errors import invalid_client, invalid_request
from oauth.parameters import Request


def presented_method(request: Request) -> str:
    basic_id, basic_secret = extract_basic_authorization(request.headers)
    presented = {"client_secret_basic": basic_secret, "client_secret_post": request.form.get("client_secret")}
    methods = [method for method, credential in presented.items() if credential]
    if len(methods) > 1:
        raise invalid_request("Use one way of authenticating the client.")
    # Some libraries send a public client's id as Basic with an empty secret.
    if basic_id and ("\0" in basic_id or request.payload.data.setdefault("client_id", basic_id) != basic_id):
        raise invalid_client("The header and the body name different clients.")
    return methods[0] if methods else "none"
