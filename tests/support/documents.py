"""Apps that identify themselves by a metadata document, and those that also sign assertions."""

import functools
import secrets
import time

from joserfc import jwt
from joserfc.jwk import RSAKey

from tests.support.app import CALLBACK, App
from tests.support.mcp_client import without_none

DOCUMENT = "https://assistant.example/oauth/client.json"
KEYS = "https://assistant.example/oauth/keys.json"
ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"


def document(at=DOCUMENT, **fields):
    return without_none({"client_id": at, "client_name": "Assistant", "redirect_uris": [CALLBACK]} | fields)


@functools.cache
def rsa_key(kid):
    return RSAKey.generate_key(2048, {"kid": kid})


def key_set(*keys):
    return {"keys": [key.as_dict(private=False) for key in keys]}


class SigningApp(App):
    """It sends a fresh assertion with each request, unless it is given one, or `None`."""

    key = None

    def claims(self, **changes):
        now = int(time.time())
        usual = {"iss": self.client_id, "sub": self.client_id, "aud": self.base_url, "jti": secrets.token_hex(8)}
        return without_none(usual | {"iat": now, "exp": now + 60} | changes)

    def assertion(self, **changes):
        key = self.key or rsa_key("first")
        return jwt.encode({"alg": "RS256", "kid": key.kid}, self.claims(**changes), key)

    def post(self, endpoint, headers=None, **fields):
        fields.setdefault("client_assertion", self.assertion())
        fields.setdefault("client_assertion_type", fields["client_assertion"] and ASSERTION_TYPE)
        return super().post(endpoint, headers, **fields)
