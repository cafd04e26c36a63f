from datetime import timedelta
from ipaddress import ip_network
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oauth.models import Client
from tests.support.app import CALLBACK, App, error_of
from tests.support.strategies import almost_urls, json_values

CURSOR = "cursor://anysphere.cursor-mcp/oauth/callback"


@pytest.fixture
def new_app(url):
    return App(url)


def test_a_bare_registration_gets_the_effective_metadata_and_no_null(new_app):
    response = new_app.http.post("/api/oauth/register", json={"redirect_uris": [CALLBACK], "grant_types": None})
    assert (response.status_code, response.headers["cache-control"]) == (201, "no-store")
    registered = response.json()
    assert registered["token_endpoint_auth_method"] == "none"
    assert registered["grant_types"] == ["authorization_code", "refresh_token"]
    assert registered["client_name"] == "assistant.example"
    assert "client_secret" not in registered
    assert None not in registered.values()


def test_unknown_fields_grants_and_scopes_are_ignored(new_app, browser):
    grants = ["authorization_code", "urn:ietf:params:oauth:grant-type:device_code", "refresh_token"]
    new_app.register(grant_types=grants, scope="mcp:* claudeai", logo_uri="javascript:x", made_up={"a": None})
    assert new_app.connect(browser, scope="mcp offline_access openid")["scope"] == "mcp offline_access openid"


def test_a_registration_cannot_choose_its_id_or_secret(new_app):
    new_app.register(client_id="1", client_secret="mine", token_endpoint_auth_method="client_secret_post")
    assert new_app.client_id != "1"
    assert new_app.client_secret != "mine"


@pytest.mark.parametrize(
    "uri",
    [
        "http://assistant.example/callback",
        "http://localhost.assistant.example/callback",
        "http://localhost@assistant.example/callback",
        "http://localhost:80@assistant.example/",
        "https://user:password@assistant.example/callback",
        "https://assistant.example\\@other.example/",
        "https://assistant.example/callback#",
        "https://assistant.example/call\nback",
        "https://assistant.example:99999/",
        "https:///callback",
        "javascript://assistant.example/%0aalert(1)",
        "JaVa\tScRiPt:alert(1)",
        "data:text/html,hello",
        "cursor://anysphere.cursor-mcp/other",
        "/callback",
        "https://assistant.example/" + "a" * 2000,
        7,
    ],
)
def test_an_unacceptable_redirect_is_dropped_and_alone_is_an_error(new_app, uri):
    assert new_app.try_register(redirect_uris=[uri, CALLBACK]).json()["redirect_uris"] == [CALLBACK]
    assert error_of(new_app.try_register(redirect_uris=[uri])) == (400, "invalid_redirect_uri")


@pytest.mark.parametrize("uris", [None, [], CALLBACK, [f"{CALLBACK}/{n}" for n in range(21)]])
def test_there_have_to_be_one_to_twenty_redirects(new_app, uris):
    assert error_of(new_app.try_register(redirect_uris=uris)) == (400, "invalid_redirect_uri")


def test_no_redirect_may_lead_to_this_service(url, new_app, settings):
    port = urlsplit(url).port
    own = [f"{url}/callback", f"http://127.0.0.1:{port}/", f"https://app.localhost:{port}/"]
    assert error_of(new_app.try_register(redirect_uris=own)) == (400, "invalid_redirect_uri")
    settings.API_URL = "https://api.example"
    own = ["https://api.example/x", "https://API.example.:8443/x", "https://ａpi.example/"]
    assert error_of(new_app.try_register(redirect_uris=own)) == (400, "invalid_redirect_uri")


def test_cursor_connects_through_its_own_scheme(new_app, browser):
    new_app.register(redirect_uris=[CURSOR], application_type="web")
    approved = browser.submit(browser.open(new_app.authorize_url()), decision="approve")
    assert approved.headers["location"].startswith(f"{CURSOR}?code=")


@pytest.mark.parametrize(
    "name",
    [
        "Satelit",
        "satelit Official",
        "S a t e l i t",
        "SATEL1T",
        "Ѕаtеlіt",
        "ЅАТЕLІТ",
        "Ｓａｔｅｌｉｔ",
        "Sat\u200belit",
        "ㅤȘatélit",
        "[Satelit] Prices",
        "ꜱᴀᴛᴇʟɪᴛ",
        "𝐒𝐚𝐭𝐞𝐥𝐢𝐭",
    ],
)
def test_a_name_that_begins_like_the_services_is_refused(new_app, name):
    assert error_of(new_app.try_register(client_name=name)) == (400, "invalid_client_metadata")


@pytest.mark.parametrize("name", ["Claude Code (satelit)", "Satellite Maps", "Помічник"])
def test_other_names_register(new_app, name):
    assert new_app.try_register(client_name=name).json()["client_name"] == name


def test_a_name_loses_its_control_characters_and_its_excess(new_app):
    registered = new_app.try_register(client_name="A\u202e\0B\r\nC" + "x" * 300).json()
    assert registered["client_name"] == "AB C" + "x" * 196


@pytest.mark.parametrize(
    "metadata",
    [{"grant_types": ["client_credentials"]}, {"grant_types": "code"}, {"client_name": 7}]
    + [{"token_endpoint_auth_method": method} for method in ("tls_client_auth", ["none"])],
)
def test_metadata_that_cannot_work_is_refused(new_app, metadata):
    assert error_of(new_app.try_register(**metadata)) == (400, "invalid_client_metadata")


@pytest.mark.parametrize("body", [b"", b"[]", b"{", b"\xff", b"[" * 30_000])
def test_a_body_that_is_no_json_object_is_refused(new_app, body):
    assert error_of(new_app.http.post("/api/oauth/register", content=body)) == (400, "invalid_client_metadata")


def test_a_body_over_32_kilobytes_is_refused(new_app):
    assert new_app.try_register(padding="x" * 32_000).status_code == 201
    assert new_app.try_register(padding="x" * 33_000).status_code == 413
    assert new_app.try_register(padding="x" * 2**20).status_code == 413


def test_an_address_registers_ten_an_hour(new_app, clock):
    assert [new_app.try_register().status_code for _ in range(10)] == [201] * 10
    refused = new_app.try_register()
    assert error_of(refused) == (429, "temporarily_unavailable")
    assert Client.objects.count() == 10
    clock.shift(timedelta(seconds=int(refused.headers["retry-after"])))
    assert new_app.try_register().status_code == 201


def test_an_address_of_a_hosted_assistant_registers_a_hundred_times_as_many(clock, new_app, settings):
    settings.PROXY_HOPS, settings.REGISTRATIONS_PER_HOUR = 1, 1
    settings.SHARED_NETWORKS = [ip_network("198.51.100.200/32")]
    statuses = [new_app.try_register({"X-Forwarded-For": "198.51.100.200"}).status_code for _ in range(101)]
    assert statuses == [201] * 100 + [429]


def test_an_approved_registration_no_longer_counts_but_only_once(clock, new_app, browser, settings):
    settings.REGISTRATIONS_PER_HOUR = 2
    new_app.register().register()
    new_app.connect(browser)
    new_app.connect(browser)
    assert [new_app.try_register().status_code for _ in range(2)] == [201, 429]


def test_no_registration_causes_a_server_error_and_whatever_registers_can_be_approved(new_app, browser, settings):
    settings.REGISTRATIONS_PER_HOUR = 10_000
    fields = ["client_name", "grant_types", "token_endpoint_auth_method", "jwks_uri", "jwks", "scope"]
    bodies = st.fixed_dictionaries(
        {"redirect_uris": st.lists(almost_urls, min_size=1, max_size=4) | json_values},
        optional=dict.fromkeys(fields, st.none() | json_values),
    )

    @given(bodies | st.builds(lambda uri: {"redirect_uris": [uri]}, almost_urls))
    def check(body):
        response = new_app.http.post("/api/oauth/register", json=body)
        assert response.status_code in (201, 400)
        if response.is_success:
            new_app.client_id, new_app.redirect_uri = response.json()["client_id"], response.json()["redirect_uris"][0]
            assert new_app.get_code(browser)

    check()
