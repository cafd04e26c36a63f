"""DPoP (RFC 9449): with each request, a client proves that it holds the key to which its token is bound."""

import hashlib
import re
import time
import warnings
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from joserfc import jwk, jws
from joserfc.errors import JoseError, SecurityWarning
from joserfc.util import urlsafe_b64decode, urlsafe_b64encode
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from oauth import resources
from oauth.errors import OAuthError
from plumbing import hashing
from plumbing.db import bulk
from plumbing.db.batching import BatchedStatement
from plumbing.db.statements import Statement

ALGORITHMS = ("ES256", "ES384", "ES512", "Ed25519", "EdDSA", "PS256", "PS384", "PS512", "RS256", "RS384", "RS512")
FAULT = "invalid_dpop_proof"
MAX_LENGTH = 8192
OLDEST, LEEWAY = 120, 60
THUMBPRINT = re.compile(r"[\w-]{43}", re.ASCII)

_COMPACT_JWS = re.compile(r"([\w-]+)\.([\w-]+)\.([\w-]+)", re.ASCII)
_PUBLIC_MEMBERS = {"EC": ("kty", "crv", "x", "y"), "OKP": ("kty", "crv", "x"), "RSA": ("kty", "n", "e")}
_PRIVATE_MEMBERS = {"d", "p", "q", "dp", "dq", "qi", "oth", "k"}
_REGISTRY = jws.JWSRegistry(algorithms=ALGORITHMS, strict_check_header=False)
_REGISTRY.max_header_length = MAX_LENGTH

# RFC 9864 renames EdDSA to Ed25519, but the TypeScript SDK knows only the old name.
warnings.filterwarnings("ignore", "EdDSA is deprecated", SecurityWarning)

_SPEND = Statement("""
    INSERT INTO oauth_spentproof (digest, expires) VALUES (:digest, :expires) ON CONFLICT DO NOTHING RETURNING 1
""")
_SPEND_TOGETHER = BatchedStatement("""
    INSERT INTO oauth_spentproof (digest, expires)
    SELECT key, :expires FROM json_each(:counts) WHERE CAST(value AS INTEGER) = 1 ORDER BY 1
    ON CONFLICT DO NOTHING RETURNING digest, 1
""")
_FORGET = Statement(f"""
    DELETE FROM oauth_spentproof
    WHERE digest IN (SELECT digest FROM oauth_spentproof WHERE expires < :now LIMIT {bulk.BATCH}) RETURNING 1
""")


class ProofError(OAuthError):
    """The client hears the description, because it helps whoever writes that client and tells a thief nothing."""

    def __init__(self, description: str, detail: str = "", *, error: str = FAULT) -> None:
        super().__init__(error, description, cause=f"{description} {detail}".strip())


class Sent(NamedTuple):
    """A request's `DPoP` header, and what it has to describe."""

    unverified: str | None
    method: str
    url: str


CHECKED_ELSEWHERE = Sent(None, "", "")
"""Passed by a caller that did not receive the token's request, or has checked its proof already."""


class _Claims(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False)

    jti: str = Field(min_length=1)
    htm: str
    htu: str
    iat: float
    ath: str | None = None
    exp: float | None = None


@dataclass(frozen=True, slots=True)
class Proof:
    """A proof that has passed every check but the one for replay, which `spend` makes."""

    key_thumbprint: str
    digest: str

    def spend(self) -> None:
        if not _SPEND.rows(digest=self.digest, expires=_kept_until()):
            raise _replayed()

    async def aspend(self) -> None:
        if not await _SPEND_TOGETHER.result_for(self.digest, expires=_kept_until()):
            raise _replayed()


def verify(sent: Sent, access_token: str | None = None, key_thumbprint: str | None = None) -> Proof:
    """The checks of RFC 9449 §4.3, the signature last. A resource server also passes the token and its key."""
    if sent.unverified is None:
        raise ProofError("The DPoP header is missing.")
    if len(sent.unverified) > MAX_LENGTH or not (parts := _COMPACT_JWS.fullmatch(sent.unverified)):
        raise ProofError("The DPoP header is not one compact JWS of a usual size.")
    algorithm, key, thumbprint = _read_header(parts[1])
    if key_thumbprint not in (None, thumbprint):
        raise ProofError("The token is bound to another key than the one of the DPoP proof.", error="invalid_token")
    try:
        claims = _Claims.model_validate_json(urlsafe_b64decode(parts[2].encode()))
        signature = urlsafe_b64decode(parts[3].encode())
    except ValidationError as error:
        wrong = " ".join(map(str, error.errors()[0]["loc"])) or "all"
        raise ProofError("A claim of the DPoP proof is missing or of the wrong type.", f"Wrong: {wrong}.") from None
    except ValueError:
        raise ProofError("The DPoP proof is not in base64url.") from None
    _check_claims(claims, sent, access_token)
    if not algorithm.verify(sent.unverified[: parts.end(2)].encode(), signature, key):
        raise ProofError("The signature of the DPoP proof was not made by its jwk.")
    return Proof(thumbprint, hashing.digest(f"{thumbprint} {claims.jti}")[:32])


@lru_cache(maxsize=1024)
def _read_header(segment: str) -> tuple[Any, Any, str]:
    """Returns the algorithm, key and thumbprint. A client's proofs share a header, and importing a key is slow."""
    try:
        header = jws.extract_compact(f"{segment}..".encode(), registry=_REGISTRY).headers()
        _REGISTRY.check_header(header)
    except (JoseError, ValueError, TypeError, AttributeError, RecursionError):
        raise ProofError("The header of the DPoP proof is malformed.") from None
    if header.get("typ") != "dpop+jwt":
        raise ProofError("The typ of a DPoP proof has to be dpop+jwt.")
    if header["alg"] not in ALGORITHMS or "crit" in header:
        raise ProofError(f"A DPoP proof has to be signed with one of {' '.join(ALGORITHMS)}, without crit.")
    if not _PRIVATE_MEMBERS.isdisjoint(header.get("jwk", ())):
        raise ProofError("The jwk of the DPoP proof holds a private key.")
    try:
        algorithm, key = _REGISTRY.get_alg(header["alg"]), _public_key(header["jwk"])
        algorithm.check_key(key)
    except (JoseError, ValueError, TypeError, KeyError):
        raise ProofError("The jwk of the DPoP proof is missing, weak, or not a key for its alg.") from None
    return algorithm, key, key.thumbprint()


def _public_key(raw_jwk: dict[str, Any]) -> Any:
    key = jwk.import_key({name: raw_jwk[name] for name in _PUBLIC_MEMBERS[raw_jwk["kty"]]})
    if isinstance(key, jwk.OKPKey) and key.curve_name != "Ed25519":
        raise ValueError
    # A signature is checked on the event loop, which a larger modulus or exponent would hold up.
    if isinstance(key, jwk.RSAKey) and not (2048 <= key.public_key.key_size <= 8192 and len(raw_jwk["e"]) <= 6):
        raise ValueError
    return key


def _check_claims(claims: _Claims, sent: Sent, access_token: str | None) -> None:
    if claims.htm != sent.method:
        raise ProofError("The htm of the DPoP proof is not the method of the request.", f"It is {claims.htm!r}.")
    if claims.htu != sent.url and resources.canonical(claims.htu.partition("#")[0]) != resources.canonical(sent.url):
        detail = f"It is {claims.htu!r}, not {sent.url!r}."
        raise ProofError("The htu of the DPoP proof is not the address that this server publishes.", detail)
    now = time.time()
    if not now - OLDEST <= claims.iat <= now + LEEWAY:
        detail = f"Its iat is {claims.iat - now:+.6g} seconds from now."
        raise ProofError("The DPoP proof is too old, or dated in the future.", detail)
    if claims.exp is not None and claims.exp < now - LEEWAY:
        raise ProofError("The DPoP proof has expired.")
    if access_token and claims.ath != urlsafe_b64encode(hashlib.sha256(access_token.encode()).digest()).decode():
        raise ProofError("The ath of the DPoP proof is not the hash of the access token.")


def _replayed() -> ProofError:
    return ProofError("The DPoP proof was used before.")


def _kept_until() -> int:
    """The same for a whole minute, so that calls share a batch. The second leeway is for workers' clocks."""
    return (int(time.time()) // 60 + 1) * 60 + LEEWAY + OLDEST + LEEWAY


def forget_old_proofs() -> int:
    """Each call with a proof leaves a row, so this cannot wait for the hourly clean-up."""
    removed = 0
    while True:
        began = time.monotonic()
        if not (batch := _FORGET.rows(now=int(time.time()))):
            return removed
        removed += len(batch)
        time.sleep(time.monotonic() - began)  # As in `bulk.in_batches`.
