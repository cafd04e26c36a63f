import re

import httpx

from tests.support.app import App, callback_parameters
from tests.support.browser import Browser, Page


def test_a_client_that_knows_only_the_address_signs_in_calls_refreshes_and_is_disconnected(url, stranger, user):
    challenge = stranger.try_call("get_account")
    assert challenge.status_code == 401
    metadata_url = re.search('resource_metadata="(.+?)"', challenge.headers["www-authenticate"])[1]
    [issuer] = httpx.get(metadata_url).json()["authorization_servers"]
    assert httpx.get(f"{issuer}/.well-known/oauth-authorization-server").json()["issuer"] == issuer

    app, browser = App(issuer).register(), Browser(url)
    consent = browser.sign_in(user.email, at=browser.open(app.authorize_url()))
    assert "assistant.example" in Page(consent).text
    answer = callback_parameters(browser.submit(consent, decision="approve"))
    assert (answer["iss"], answer["state"]) == (issuer, "where-we-were")

    tokens = app.redeem(answer["code"]).json()
    assert app.mcp(tokens).call("get_account")["email"] == user.email
    tokens = app.refresh(tokens["refresh_token"]).json()
    assert app.mcp(tokens).call("get_account")["email"] == user.email

    browser.submit(browser.open("/settings/apps/"), action="/disconnect/")
    assert app.mcp(tokens).try_call("get_account").status_code == 401
    assert app.refresh(tokens["refresh_token"]).json()["error"] == "invalid_grant"
