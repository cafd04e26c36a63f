"""The door for the consent screen: begin an attempt, review it, approve or deny it.

The request stays on the server, in its attempt, and is checked again at every step. The browser holds only a
secret that shows that the attempt is its own.
"""

from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum, auto
from typing import Any, NoReturn, cast
from urllib.parse import urlencode

from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import AccessDeniedError, OAuth2Response
from django.db import transaction
from django.utils import timezone

from oauth import attempts, counters, hashing
from oauth.addresses import Visitor
from oauth.clients import redirects, registration
from oauth.errors import Rejection, cause_of, invalid_request
from oauth.grants import MAX_STATE, CodeGrant
from oauth.models import Attempt, Client, Connection
from oauth.parameters import Parameters, Request
from oauth.resources import Resource
from oauth.server import server

LIFETIME = timedelta(hours=1)
ATTEMPTS_PER_MINUTE = 600
KEPT_PARAMETERS = (
    *("response_type", "client_id", "redirect_uri", "scope", "state", "resource"),
    *("code_challenge", "code_challenge_method", "prompt"),
)


class Problem(StrEnum):
    MALFORMED = auto()
    UNKNOWN_CLIENT = auto()
    WRONG_REDIRECT = auto()
    EXPIRED = auto()
    TOO_MANY = auto()


class DeadEnd(Exception):
    """There is no address that can be trusted with the error, so the person is told here."""

    def __init__(self, problem: Problem, attempt: Attempt | None = None) -> None:
        self.problem = problem
        self.attempt = attempt


@dataclass(frozen=True)
class Review:
    """What the person is asked to approve."""

    client: Client
    destination: redirects.Destination
    resource: Resource
    scopes: list[str]


@dataclass(frozen=True)
class Answer:
    """The address that carries a code or an error back to the client."""

    location: str
    destination: redirects.Destination
    automatic: bool = True
    """If not, the person gets a link: anyone can register, and must not gain an open redirect by it."""


def begin(raw_query: str, visitor: Visitor) -> tuple[Attempt, str]:
    """Store the request. Returns its attempt, and the secret for the browser to keep."""
    if not counters.Tally(f"authorize:{visitor.network}", counters.this_minute()).spend(
        visitor.allowance(ATTEMPTS_PER_MINUTE)
    ):
        raise DeadEnd(Problem.TOO_MANY)
    browser_secret = hashing.new_secret()
    attempt = Attempt(browser_hash=hashing.digest(browser_secret))
    try:
        sent = Parameters(raw_query).datalist
    except Rejection as error:
        _stop(attempt, Problem.MALFORMED, error.cause)
    # Two of each, and one character past the longest limit, are enough to show what is wrong with a request.
    kept = {name: sent[name] if name == "resource" else sent[name][:2] for name in KEPT_PARAMETERS if name in sent}
    attempt.query = urlencode([(name, value[: MAX_STATE + 1]) for name in kept for value in kept[name]])
    _Check(attempt)
    attempt.save()
    return attempt, browser_secret


def resume(reference: str, browser_secret: str) -> Attempt:
    open_attempts = Attempt.objects.filter(created_at__gt=timezone.now() - LIFETIME).exclude(query="")
    attempt = open_attempts.filter(reference=reference).first()
    if attempt is None or not hashing.matches(browser_secret, attempt.browser_hash):
        raise DeadEnd(Problem.EXPIRED)
    return attempt


def review(attempt: Attempt, user: Any | None) -> Review | Answer | None:
    """What to show, or `None` if the person has to sign in first."""
    check = _Check(attempt)
    if "none" in check.prompts:
        needed = "consent_required" if user else "login_required"
        return check.refuse(check.error or Rejection(needed, "A person has to approve every request."), user)
    if user is None:
        return None
    if check.error:
        return check.refuse(check.error, user)
    Attempt.objects.filter(pk=attempt.pk).exclude(query="").update(user=user, step=Attempt.Step.SIGNED_IN)
    return Review(check.client, check.destination, check.grant.resource, (check.request.scope or "").split())


def decide(attempt: Attempt, user: Any, *, approved: bool) -> Answer:
    if attempt.user_id != user.pk:
        raise DeadEnd(Problem.EXPIRED)
    check = _Check(attempt)
    if check.error:
        return check.refuse(check.error, user)
    with transaction.atomic():
        if not Attempt.objects.filter(pk=attempt.pk).exclude(query="").update(query=""):
            raise DeadEnd(Problem.EXPIRED)
        if not approved:
            denial = check.refuse(AccessDeniedError("The person denied the request."), user)
            return Answer(denial.location, denial.destination)
        registration.mark_approved(check.client)
        Attempt.objects.filter(pk=attempt.pk).update(step=Attempt.Step.APPROVED)
        response = server.create_authorization_response(check.request, user, check.grant)
    return Answer(_location(response), check.destination)


class _Check:
    """An attempt's request, checked. A bad client or redirect raises; any other fault is kept in `error`."""

    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt
        self.request = Request("GET", Parameters(attempt.query))
        self.prompts = self.request.form.get("prompt", "").split()
        if self.request.payload.repeated() & {"client_id", "redirect_uri"}:
            _stop(attempt, Problem.MALFORMED, "client_id or redirect_uri is repeated.")
        self.client = attempt.client = self._client()
        attempt.step = max(attempt.step, Attempt.Step.CLIENT_KNOWN)
        self.redirect_uri = self._redirect_uri()
        self.destination = redirects.destination(self.redirect_uri)
        self.error: OAuth2Error | None = None
        try:
            self.grant = self._grant()
            attempt.step = max(attempt.step, Attempt.Step.REQUEST_VALID)
        except OAuth2Error as error:
            self.error = error
            attempt.fault, attempt.cause = error.error or "", cause_of(error)[: attempts.MAX_CAUSE]

    def _client(self) -> Client:
        client_id = self.request.payload.client_id
        if client_id is None:
            _stop(self.attempt, Problem.MALFORMED, "client_id is missing.")
        return server.query_client(client_id) or _stop(
            self.attempt, Problem.UNKNOWN_CLIENT, f"No client has the id {client_id!r}."
        )

    def _redirect_uri(self) -> str:
        uri = self.request.payload.redirect_uri or self.client.get_default_redirect_uri()
        if uri is None or not self.client.check_redirect_uri(uri):
            cause = f"The client asked for {uri!r}, and has registered {self.client.redirect_uris!r}."
            _stop(self.attempt, Problem.WRONG_REDIRECT, cause)
        return uri

    def _grant(self) -> CodeGrant:
        if self.request.payload.response_type is None:
            raise invalid_request("response_type is missing.")
        if self.request.payload.response_type != "code":
            raise Rejection("unsupported_response_type", "response_type has to be code.")
        grant = cast(CodeGrant, server.get_authorization_grant(self.request))
        grant.attempt = self.attempt
        grant.validate_consent_request()
        return grant

    def refuse(self, error: OAuth2Error, user: Any | None) -> Answer:
        self.attempt.user = user
        _close(self.attempt, error.error or "", cause_of(error))
        state = self.request.payload.state or ""
        error.state = state if len(state) <= MAX_STATE else None
        error.redirect_uri = self.redirect_uri
        known = user is not None and Connection.objects.filter(user=user, client=self.client).exists()
        automatic = known or redirects.is_loopback_address(self.redirect_uri)
        return Answer(_location(server.handle_error_response(self.request, error)), self.destination, automatic)


def _close(attempt: Attempt, fault: str, cause: str) -> None:
    attempts.note_fault(attempt, fault, cause)
    attempt.query = ""
    attempt.save()


def _stop(attempt: Attempt, problem: Problem, cause: str) -> NoReturn:
    _close(attempt, problem, cause)
    raise DeadEnd(problem, attempt)


def _location(response: OAuth2Response) -> str:
    return dict(response.headers)["Location"]
