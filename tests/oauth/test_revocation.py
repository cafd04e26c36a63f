import pytest
from django.db import OperationalError

from oauth.models import Connection
from tests.support.app import App, error_of


@pytest.mark.parametrize("kind", ["access_token", "refresh_token"])
def test_revoking_either_token_ends_the_connection(app, tokens, kind):
    assert app.post("revoke", token=tokens[kind], token_type_hint="access_token").status_code == 200
    assert not app.works_with(tokens)
    assert error_of(app.refresh(tokens["refresh_token"])) == (400, "invalid_grant")
    assert app.post("revoke", token=tokens["access_token"]).status_code == 200


def test_a_wrong_token_or_another_clients_attempt_ends_nothing(url, app, tokens):
    other = App(url).register()
    for kind in ("access_token", "refresh_token"):
        assert other.post("revoke", token=tokens[kind]).status_code == 200
        assert app.post("revoke", token=tokens[kind][:-3] + "é").status_code == 200
    assert error_of(app.post("revoke")) == (400, "invalid_request")
    assert app.works_with(tokens)


def test_a_failed_authentication_ends_nothing(url, browser):
    app = App(url).register(token_endpoint_auth_method="client_secret_post")
    tokens = app.connect(browser)
    assert error_of(app.post("revoke", token=tokens["refresh_token"], client_secret="x")) == (401, "invalid_client")
    assert app.works_with(tokens)


def test_a_revocation_that_could_not_be_stored_is_not_reported_as_done(app, tokens, monkeypatch):
    def fail(*args):
        raise OperationalError("disk I/O error")

    monkeypatch.setattr(Connection, "end", fail)
    response = app.post("revoke", token=tokens["refresh_token"])
    assert (*error_of(response), response.headers["retry-after"]) == (503, "temporarily_unavailable", "5")
