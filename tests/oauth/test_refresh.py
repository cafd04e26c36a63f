from dataclasses import replace
from datetime import timedelta

import pytest

from oauth import resources
from oauth.models import Connection
from satelit.accounts.models import User
from tests.support.app import App, error_of

INVALID_GRANT = (400, "invalid_grant")


def refreshed(app, tokens, **changes):
    response = app.refresh(tokens["refresh_token"], **changes)
    assert response.status_code == 200, response.text
    return response.json()


def test_a_refresh_token_comes_without_offline_access_and_rotates(app, browser):
    first = app.connect(browser, scope="mcp")
    second = refreshed(app, first)
    assert second["refresh_token"] != first["refresh_token"]
    assert app.works_with(second)
    assert app.works_with(first)


def test_a_client_without_the_refresh_grant_gets_no_refresh_token(url, browser):
    assert "refresh_token" not in App(url).register(grant_types=["authorization_code"]).connect(browser)


def test_for_five_minutes_the_previous_token_yields_the_same_successor(clock, app, tokens):
    second = refreshed(app, tokens)
    clock.shift(timedelta(seconds=299))
    again = refreshed(app, tokens)
    assert again["refresh_token"] == second["refresh_token"]
    assert app.works_with(again)
    assert app.works_with(refreshed(app, second))


def test_reuse_after_the_grace_ends_that_connection_alone(clock, app, browser, tokens):
    other_device = app.connect(browser)
    second = refreshed(app, tokens)
    clock.shift(timedelta(seconds=200))
    refreshed(app, tokens)
    clock.shift(timedelta(seconds=100))
    assert error_of(app.refresh(tokens["refresh_token"])) == INVALID_GRANT
    assert not app.works_with(second)
    assert error_of(app.refresh(second["refresh_token"])) == INVALID_GRANT
    assert app.works_with(refreshed(app, other_device))


def test_a_token_two_generations_old_has_no_grace(app, tokens):
    third = refreshed(app, refreshed(app, tokens))
    assert error_of(app.refresh(tokens["refresh_token"])) == INVALID_GRANT
    assert not app.works_with(third)


@pytest.fixture
def during_the_next_refresh(app, monkeypatch):
    """Takes a function, which runs once that refresh has read its connection and before it stores the new token."""
    waiting = []

    def may_use(user):
        if waiting:
            waiting.pop()()
        return True

    monkeypatch.setitem(resources.by_url, app.resource, replace(resources.by_url[app.resource], may_use=may_use))
    return waiting.append


def test_a_refresh_that_another_overtakes_gets_the_same_successor(app, tokens, during_the_next_refresh):
    overtaking = []
    during_the_next_refresh(lambda: overtaking.append(refreshed(app, tokens)))
    assert refreshed(app, tokens)["refresh_token"] == overtaking[0]["refresh_token"]
    assert app.works_with(refreshed(app, overtaking[0]))


def test_a_refresh_that_two_others_overtake_is_reuse(app, tokens, during_the_next_refresh):
    during_the_next_refresh(lambda: refreshed(app, refreshed(app, tokens)))
    assert error_of(app.refresh(tokens["refresh_token"])) == INVALID_GRANT
    assert Connection.objects.get().end_cause == Connection.Cause.REFRESH_REUSED


def test_a_refresh_that_a_disconnection_overtakes_gives_no_token(app, tokens, during_the_next_refresh):
    during_the_next_refresh(lambda: Connection.objects.end(Connection.Cause.DISCONNECTED))
    assert error_of(app.refresh(tokens["refresh_token"])) == INVALID_GRANT


def test_a_disconnected_token_has_no_grace(app, browser, tokens):
    refreshed(app, tokens)
    browser.submit(browser.open("/settings/apps/"), action="/disconnect/")
    assert error_of(app.refresh(tokens["refresh_token"])) == INVALID_GRANT


def test_a_wrong_token_or_another_clients_attempt_ends_nothing(url, app, tokens):
    current = refreshed(app, refreshed(app, tokens))
    token = current["refresh_token"]
    for wrong in (token[:-1], f"{token}x", token[:40] + "x" + token[41:], token[:33], current["access_token"]):
        assert error_of(app.refresh(wrong)) == INVALID_GRANT
    thief = App(url).register()
    assert error_of(thief.refresh(token)) == error_of(thief.refresh(tokens["refresh_token"])) == INVALID_GRANT
    assert app.works_with(refreshed(app, current))


def test_a_client_that_authenticates_keeps_its_refresh_token(clock, url, browser):
    app = App(url).register(token_endpoint_auth_method="client_secret_post")
    tokens = app.connect(browser)
    for _ in range(3):
        assert refreshed(app, tokens)["refresh_token"] == tokens["refresh_token"]
        clock.shift(timedelta(days=40))


def test_a_narrowed_refresh_does_not_narrow_the_connection(app, tokens):
    narrow = refreshed(app, tokens, scope="mcp")
    assert narrow["scope"] == "mcp"
    assert refreshed(app, narrow)["scope"] == "mcp offline_access"


def test_scopes_that_grant_nothing_do_not_spoil_a_refresh(app, browser):
    assert refreshed(app, app.connect(browser, scope="mcp"), scope="mcp offline_access mcp:*")["scope"] == "mcp"


@pytest.mark.parametrize(
    ("wider", "error"),
    [({"scope": "mcp openid"}, "invalid_scope"), ({"resource": "https://a.example"}, "invalid_target")],
)
def test_a_refresh_cannot_widen_or_move_the_approval_and_trying_spends_nothing(clock, app, tokens, wider, error):
    assert error_of(app.refresh(tokens["refresh_token"], **wider)) == (400, error)
    clock.shift(timedelta(hours=1))
    assert app.works_with(refreshed(app, tokens, resource=f"{app.resource}/"))


def test_a_refresh_for_a_resource_that_is_gone_sends_the_client_to_sign_in(app, tokens, monkeypatch):
    monkeypatch.delitem(resources.by_url, app.resource)
    assert error_of(app.refresh(tokens["refresh_token"])) == INVALID_GRANT


def test_the_account_is_checked_at_every_refresh(app, tokens):
    User.objects.update(is_active=False)
    assert error_of(app.refresh(tokens["refresh_token"])) == INVALID_GRANT


def test_a_connection_in_use_lives_on_and_ends_after_sixty_idle_days(clock, app, tokens):
    for _ in range(3):
        clock.shift(timedelta(days=59))
        tokens = refreshed(app, tokens)
    clock.shift(timedelta(days=60))
    assert error_of(app.refresh(tokens["refresh_token"])) == INVALID_GRANT
