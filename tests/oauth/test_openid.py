import time
from datetime import timedelta

import pytest
from joserfc import jwt
from joserfc.jwk import KeySet

from satelit.accounts.models import User
from tests.support.app import callback_parameters
from tests.support.browser import Page


def id_claims(app, tokens):
    keys = KeySet.import_key_set(app.http.get("/api/oauth/jwks").json())
    return jwt.decode(tokens["id_token"], keys, algorithms=["RS256"]).claims


def userinfo(app, token):
    return app.http.get("/api/oauth/userinfo", headers={"Authorization": f"Bearer {token}"})


def test_openid_adds_an_id_token_for_the_client_and_the_nonce_is_optional(url, app, browser, user, tokens):
    claims = id_claims(app, app.connect(browser, scope="mcp openid", nonce="n-é"))
    assert (claims["iss"], claims["aud"], claims["sub"], claims["nonce"]) == (url, app.client_id, str(user.pk), "n-é")
    assert "nonce" not in id_claims(app, app.connect(browser, scope="mcp openid"))
    assert "id_token" not in tokens


def test_openid_alone_yields_a_token_for_userinfo_only(app, make_user, browser_of):
    user = make_user(confirmed=False)
    tokens = app.connect(browser_of(user), scope="openid", resource=None)
    expected = {"sub": str(user.pk), "email": user.email, "email_verified": False}
    assert userinfo(app, tokens["access_token"]).json() == expected
    assert app.mcp(tokens).send("tools/list").status_code == 401
    app.post("revoke", token=tokens["access_token"])
    assert userinfo(app, tokens["access_token"]).status_code == 401


def test_userinfo_checks_the_account(app, browser):
    token = app.connect(browser, scope="openid", resource=None)["access_token"]
    User.objects.update(is_active=False)
    assert userinfo(app, token).status_code == 401


def test_neither_an_mcp_token_nor_an_id_token_opens_anything_else(app, browser):
    tokens = app.connect(browser, scope="mcp offline_access openid")
    assert app.works_with(tokens)
    assert not app.works_with({"access_token": tokens["id_token"]})
    for token in (tokens["access_token"], tokens["id_token"]):
        assert 'error="invalid_token"' in userinfo(app, token).headers["www-authenticate"]
    assert app.http.get("/settings/apps/", headers={"Authorization": f"Bearer {tokens['access_token']}"}).is_redirect


@pytest.mark.parametrize("demand", [{"prompt": "login"}, {"max_age": "599"}, {"max_age": "0"}])
def test_a_client_can_demand_a_fresh_sign_in(clock, app, browser, user, demand):
    clock.shift(timedelta(minutes=10))
    sign_in = browser.open(app.authorize_url(scope="openid mcp", **demand))
    assert Page(sign_in).form("password")
    clock.shift(timedelta(seconds=20))
    approved = browser.submit(browser.sign_in(user.email, at=sign_in), decision="approve")
    assert id_claims(app, app.redeem(callback_parameters(approved)["code"]).json())["auth_time"] == time.time()


def test_a_recent_sign_in_is_enough_and_its_time_is_reported(clock, app, browser):
    signed_in_at = time.time()
    clock.shift(timedelta(minutes=10))
    assert id_claims(app, app.connect(browser, scope="openid mcp", max_age="600"))["auth_time"] == signed_in_at
