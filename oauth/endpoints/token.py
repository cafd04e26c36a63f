"""The token endpoint: authenticate the client, check its DPoP proof, then run one grant."""

from contextlib import nullcontext
from typing import Any

from authlib.oauth2 import OAuth2Error
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse

from oauth import discovery
from oauth.audit import refusals
from oauth.authorization import attempts
from oauth.clients import assertions
from oauth.clients.authentication import authenticate
from oauth.endpoints.base import form_request, json_endpoint
from oauth.errors import OAuthError, invalid_request
from oauth.grants.server import GRANT_TYPES, Grant, offered, server
from oauth.parameters import Request
from oauth.tokens import dpop
from plumbing import counters
from plumbing.network import Visitor, visitor_of


@json_endpoint("POST")
def token(request: HttpRequest) -> HttpResponse:
    tokens = _issue(form_request(request), request.headers.get("DPoP"), visitor_of(request))
    return JsonResponse(tokens, headers={"Pragma": "no-cache"})


def _issue(request: Request, unverified_proof: str | None, visitor: Visitor) -> Any:
    if request.payload.grant_type is None:
        raise invalid_request("grant_type is missing.")
    if (grant := offered().get(request.payload.grant_type)) is None:
        unsupported = OAuthError("unsupported_grant_type", f"grant_type has to be one of {', '.join(offered())}.")
        if request.payload.grant_type in GRANT_TYPES:
            refusals.note_request(request, unsupported, visitor, request.payload.grant_type)
        raise unsupported
    try:
        authenticate(request, visitor, "token", grant.document_suffices)
        proof = None
        if unverified_proof is not None or request.client.needs_dpop:
            proof = dpop.verify(dpop.Sent(unverified_proof, "POST", discovery.endpoint_url("token")))
            request.key_thumbprint = proof.key_thumbprint
        return _run(grant, request, proof, visitor)
    except OAuth2Error as error:
        if grant.is_attempt(error):
            refusals.note_request(request, error, visitor, grant.runs.GRANT_TYPE)
        elif code := request.form.get("code"):
            attempts.note_failed_exchange(code, error)
        raise


def _run(grant: Grant, request: Request, proof: dpop.Proof | None, visitor: Visitor) -> Any:
    running = server.get_token_grant(request)
    with transaction.atomic() if grant.needs_transaction else nullcontext():
        try:
            running.validate_token_request()
            # The proof is spent only after the validation, so that a stranger with no valid grant stores nothing.
            if proof:
                proof.spend()
            tokens = running.create_token_response().body
            if request.auth_method == "private_key_jwt":
                counters.refund(assertions.unused_tally(visitor).key)
            return tokens
        except OAuth2Error as error:
            # Caught inside, so that the transaction commits: a replay may just have ended a connection.
            refusal = error
    raise refusal
