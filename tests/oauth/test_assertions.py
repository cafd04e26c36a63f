import base64
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from joserfc import jws, jwt
from joserfc.jwk import ECKey, OctKey, RSAKey

from tests.support.app import App, error_of
from tests.support.documents import DOCUMENT, KEYS, SigningApp, document, key_set, rsa_key
from tests.support.installation import eventually
from tests.support.strategies import json_values

INVALID_CLIENT = (401, "invalid_client")
SIGNS = {"token_endpoint_auth_method": "private_key_jwt", "jwks_uri": KEYS}
MAY_SIGN = SIGNS | {"token_endpoint_auth_methods_supported": ["none", "private_key_jwt"]}
LENIENT = jws.JWSRegistry(algorithms=["RS256", "RS512", "PS256", "ES256", "HS256"], strict_check_header=False)


@pytest.fixture
def app(url, web):
    web.publish(DOCUMENT, document(**SIGNS))
    web.publish(KEYS, key_set(rsa_key("first")))
    return SigningApp(url, DOCUMENT)


@pytest.fixture
def refresh(app, tokens):
    return lambda assertion, **changes: app.refresh(tokens["refresh_token"], client_assertion=assertion, **changes)


def encoded(part):
    return base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=")


def test_a_client_that_signs_keeps_its_refresh_token_and_has_to_sign_every_time(app, tokens, refresh, web):
    assert refresh(app.assertion(), client_id=None).json()["refresh_token"] == tokens["refresh_token"]
    assert error_of(refresh(None)) == INVALID_CLIENT
    assert app.works_with(tokens)
    assert web.fetches(KEYS) == 1


def test_a_client_that_declares_only_assertions_cannot_redeem_a_code_without_one(app, browser):
    assert error_of(app.redeem(app.get_code(browser), client_assertion=None)) == INVALID_CLIENT


def test_a_document_that_lists_both_methods_may_use_either_but_a_bad_assertion_is_not_none(app, web, browser):
    web.publish(DOCUMENT, document(**MAY_SIGN))
    code = app.get_code(browser)
    assert error_of(app.redeem(code, client_assertion="a.b.c")) == INVALID_CLIENT
    assert error_of(app.redeem(code, client_assertion_type="other")) == INVALID_CLIENT
    public, signed = app.redeem(code, client_assertion=None).json(), app.connect(browser)
    assert (
        app.refresh(public["refresh_token"], client_assertion=None).json()["refresh_token"] != public["refresh_token"]
    )
    assert error_of(app.refresh(signed["refresh_token"], client_assertion=None)) == INVALID_CLIENT
    assert error_of(app.post("revoke", token=signed["refresh_token"], client_assertion=None)) == INVALID_CLIENT
    assert app.works_with(signed)


def test_a_public_client_cannot_sign(app, web, browser):
    web.publish(DOCUMENT, document(jwks_uri=KEYS))
    assert error_of(app.redeem(app.get_code(browser))) == INVALID_CLIENT


def test_keys_may_stand_on_a_listed_second_host(url, web, browser, settings):
    settings.JWKS_HOST_PAIRS = ["assistant.example=static.example"]
    web.publish(DOCUMENT, document(**SIGNS | {"jwks_uri": "https://static.example/keys"}))
    web.publish("https://static.example/keys", key_set(rsa_key("first")))
    app = SigningApp(url, DOCUMENT)
    assert app.works_with(app.connect(browser))


@pytest.mark.parametrize("keys", [{"jwks_uri": KEYS}, {"jwks": key_set(rsa_key("first"))}])
def test_a_registered_client_can_sign_too(app, browser, keys):
    app.register(token_endpoint_auth_method="private_key_jwt", **keys)
    assert app.works_with(app.connect(browser))


@pytest.mark.parametrize("address", ["https://:[@assistant.example/keys", f"{KEYS}#part", f"{KEYS}/ключі", 7])
def test_the_keys_need_a_plain_address(app, address):
    refused = app.try_register(**SIGNS | {"jwks_uri": address})
    assert error_of(refused) == (400, "invalid_client_metadata")


def test_the_audience_is_the_issuer_or_the_token_endpoint(url, app, refresh):
    for audience in (url, f"{url}/api/oauth/token", [url]):
        assert refresh(app.assertion(aud=audience)).status_code == 200


def test_each_claim_is_checked(url, app, refresh):
    now = int(time.time())
    faults = [{name: value} for name in ("iss", "sub", "aud", "exp", "jti") for value in (None, [], True, {})]
    faults += [{"iss": "other"}, {"sub": "other"}, {"iss": "\0", "sub": "\0"}, {"nbf": now + 600}, {"iat": now + 600}]
    faults += [
        {"aud": audience} for audience in ("https://other.example", [url, "https://other.example"], f"{url}/mcp")
    ]
    faults += [{"exp": expiry} for expiry in (now - 61, now + 10 * 365 * 86400, str(now + 60), 10**400)]
    for fault in faults:
        assert error_of(refresh(app.assertion(**fault))) == INVALID_CLIENT, fault


def test_an_assertion_speaks_only_for_the_client_that_the_form_names(url, app, refresh):
    assert error_of(refresh(app.assertion(), client_id=App(url).register().client_id)) == INVALID_CLIENT
    assert error_of(refresh(app.assertion(), client_secret="also")) == INVALID_CLIENT


def test_a_jti_works_once_for_as_long_as_its_assertion_would(clock, app, refresh):
    assertion = app.assertion(exp=int(time.time()) + 3000)
    assert refresh(assertion).status_code == 200
    clock.shift(timedelta(seconds=3030))
    assert error_of(refresh(assertion)) == INVALID_CLIENT


def test_a_forged_assertion_does_not_use_up_a_jti(app, refresh):
    forged = jwt.encode({"alg": "RS256", "kid": "first"}, app.claims(jti="next"), rsa_key("other"))
    assert error_of(refresh(forged)) == INVALID_CLIENT
    assert refresh(app.assertion(jti="next")).status_code == 200


def test_only_the_advertised_algorithms_verify(app, web, browser):
    elliptic, rsa = ECKey.generate_key("P-256"), rsa_key("first")
    web.publish(KEYS, {"keys": [{"kty": "made-up"}, *key_set(elliptic, rsa)["keys"]]})
    token = app.connect(browser)["refresh_token"]

    def status(algorithm, key):
        assertion = jwt.encode({"alg": algorithm}, app.claims(), key, registry=LENIENT)
        return app.refresh(token, client_assertion=assertion).status_code

    assert (status("ES256", elliptic), status("PS256", rsa)) == (200, 200)
    assert (status("RS512", rsa), status("HS256", OctKey.import_key(rsa.as_dict()["n"]))) == (401, 401)


@pytest.mark.filterwarnings("ignore:Key size")
def test_a_short_key_is_not_trusted(app, web, browser):
    app.key = RSAKey.generate_key(1024, {"kid": "short"})
    web.publish(KEYS, key_set(app.key))
    assert error_of(app.redeem(app.get_code(browser))) == INVALID_CLIENT


def test_a_key_or_key_address_in_the_header_is_ignored(app, refresh, web):
    own = rsa_key("other")
    web.publish("https://assistant.example/own", key_set(own))
    for hint in ({"jwk": own.as_dict(private=False)}, {"jku": "https://assistant.example/own"}):
        assert error_of(refresh(jwt.encode({"alg": "RS256"} | hint, app.claims(), own))) == INVALID_CLIENT
        assert refresh(jwt.encode({"alg": "RS256"} | hint, app.claims(), rsa_key("first"))).status_code == 200
    assert web.fetches("https://assistant.example/own") == 0


def test_only_a_strict_compact_jws_of_usual_size_is_read(app, refresh):
    good = app.assertion()
    header, payload, signature = good.split(".")
    as_json = json.dumps({"protected": header, "payload": payload, "signature": signature})
    headers = [{"alg": "none"}, {"alg": 'R"é'}, {"alg": "RS256", "kid": ['"é']}, {"alg": "RS256", "crit": 1}, ["alg"]]
    critical = {"alg": "RS256", "kid": "first", "crit": ["cty"], "cty": "x"}
    for bad in (
        *(as_json, f"{good}==", f"{good}.a.b", app.assertion(padding="x" * 9000), f"{encoded(headers[0])}.{payload}."),
        *(f"{encoded(each)}.{payload}.{signature}" for each in headers),
        jwt.encode(critical, app.claims(), rsa_key("first")),
    ):
        assert error_of(refresh(bad)) == INVALID_CLIENT
    assert refresh(good).status_code == 200


def change_key(app, web, at, kid):
    app.key = rsa_key(kid)
    keys = key_set(app.key)
    web.publish(at, keys if at == KEYS else document(**SIGNS | {"jwks_uri": None, "jwks": keys}))


@pytest.mark.parametrize("at", [KEYS, DOCUMENT])
def test_a_new_key_is_picked_up_at_once_but_unknown_ids_cause_one_fetch_a_minute(clock, app, web, browser, at):
    change_key(app, web, at, "first")
    token = app.connect(browser)["refresh_token"]
    change_key(app, web, at, "second")
    assert app.refresh(token).status_code == 200
    app.key = rsa_key("first")
    assert [app.refresh(token).status_code for _ in range(3)] == [401] * 3
    assert web.fetches(at) == 2


@pytest.mark.parametrize("at", [KEYS, DOCUMENT])
def test_while_a_new_key_is_being_fetched_others_who_sign_with_it_are_not_signed_out(app, web, browser, at):
    change_key(app, web, at, "first")
    token = app.connect(browser)["refresh_token"]
    change_key(app, web, at, "second")
    answer, may_answer = web.pages[at], threading.Event()
    web.pages[at] = lambda handler: may_answer.wait(30) and answer(handler)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(app.refresh, token)
        eventually(lambda: web.fetches(at) == 2)
        meanwhile = app.refresh(token)
        may_answer.set()
    assert error_of(meanwhile) == (503, "temporarily_unavailable")
    assert first.result().status_code == app.refresh(token).status_code == 200


def test_a_new_key_in_a_document_that_cannot_be_fetched_gets_later_not_invalid(app, web, browser):
    change_key(app, web, DOCUMENT, "first")
    token = app.connect(browser)["refresh_token"]
    web.publish(DOCUMENT, b"", 500)
    app.key = rsa_key("second")
    assert error_of(app.refresh(token)) == (503, "temporarily_unavailable")
    app.key = None
    assert app.refresh(token).status_code == 200


def test_through_an_outage_the_known_keys_work_and_then_the_answer_is_later_not_invalid(clock, app, web, tokens):
    for address in (DOCUMENT, KEYS):
        web.publish(address, b"", 403)
    clock.shift(timedelta(days=6))
    assert app.refresh(tokens["refresh_token"]).status_code == 200
    app.key = rsa_key("second")
    assert error_of(app.refresh(tokens["refresh_token"])) == (503, "temporarily_unavailable")
    app.key = None
    clock.shift(timedelta(days=1))
    assert app.refresh(tokens["refresh_token"]).headers["retry-after"] == "60"
    web.publish(KEYS, key_set(rsa_key("first")))
    clock.shift(timedelta(minutes=1))
    assert app.refresh(tokens["refresh_token"]).status_code == 200


def test_the_address_of_the_keys_is_guarded_like_the_document(app, web, browser):
    code = app.get_code(browser)
    web.addresses["assistant.example"] = ["10.0.0.1"]
    assert error_of(app.redeem(code)) == INVALID_CLIENT
    assert len(web.connections) == 1


def test_no_assertion_causes_a_server_error(app, refresh):
    signature = app.assertion().rpartition(".")[2]
    header_changes = st.dictionaries(st.sampled_from(["alg", "kid", "crit", "b64", "typ", "jwk", "x5c"]), json_values)
    claim_changes = st.dictionaries(
        st.sampled_from(["iss", "sub", "aud", "exp", "nbf", "jti"]), json_values, max_size=2
    )

    @given(header_changes.map({"alg": "RS256"}.__or__) | json_values, claim_changes)
    def check(header, changes):
        assert refresh(f"{encoded(header)}.{encoded(app.claims(**changes))}.{signature}").status_code == 401
        assert refresh(app.assertion(**changes)).status_code in (200, 401)

    check()
