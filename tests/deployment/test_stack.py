import json
import secrets
from contextlib import ExitStack, suppress

import httpx
import pytest

from tests.deployment.stack import Stack, require
from tests.support.accounts import allow, confirm, sign_up
from tests.support.app import App
from tests.support.browser import PASSWORD, Browser
from tests.support.installation import eventually, on_postgresql
from tests.support.mail_server import MailServer
from tests.support.mcp_client import LEGACY, McpClient

pytestmark = pytest.mark.deployment

METRICS_TOKEN = secrets.token_hex(32)


@pytest.fixture(scope="module")
def mail():
    with MailServer().running() as server:
        yield server


@pytest.fixture(scope="module")
def stack(tmp_path_factory, mail):
    for program in ("caddy", "redis-server", "wget"):
        require(program)
    folder = tmp_path_factory.mktemp("stack")
    with on_postgresql(folder) as database, ExitStack() as running:
        stack = Stack(
            folder,
            database.environment["DATABASE_URL"],
            SATELIT_EMAIL_URL=f"smtp://127.0.0.1:{mail.port}",
            SATELIT_METRICS_TOKEN=METRICS_TOKEN,
            SATELIT_APPS="satelit.prices,tests.deployment.gated_app",
            WEB_WORKERS=2,
        )
        running.enter_context(stack.running("redis", "--bind", "127.0.0.1", "--port", str(stack.redis_port)))
        running.enter_context(stack.running("web"))
        assert not stack.is_healthy("beat")
        for service in ("worker", "beat", "proxy"):
            running.enter_context(stack.running(service))
        eventually(lambda: has_certificates(stack))
        assert stack.exec("web", "satelit", "demo").returncode == 0
        yield stack
    assert [name for name in ("web", "worker", "beat") if "Traceback" in stack.log(name)] == []


def has_certificates(stack):
    with suppress(httpx.TransportError, FileNotFoundError), httpx.Client(transport=stack.transport()) as http:
        return all(http.get(f"{host}/healthz").is_success for host in (stack.app, stack.api))


@pytest.fixture
def http(stack):
    return httpx.Client(transport=stack.transport(), timeout=45)


@pytest.fixture
def app(stack):
    app = App(stack.app)
    app.resource, app.http = f"{stack.api}/mcp", httpx.Client(base_url=stack.app, transport=stack.transport())
    return app


def test_a_client_that_knows_only_the_address_leads_a_newcomer_all_the_way(stack, http, app, mail):
    challenged = McpClient(app.resource, transport=stack.transport()).try_call("get_account")
    assert challenged.status_code == 401
    resource = http.get(challenged.headers["www-authenticate"].split('resource_metadata="')[1].split('"')[0]).json()
    assert (resource["resource"], resource["authorization_servers"]) == (app.resource, [stack.app])
    server = http.get(f"{stack.app}/.well-known/oauth-authorization-server").json()
    assert server["token_endpoint"] == f"{stack.app}/api/oauth/token"

    browser = Browser(stack.app, transport=stack.transport(), headers={"Origin": stack.app})
    sign_up(browser)
    confirm(browser, eventually(lambda: mail.received)[0].get_body(["plain"]).get_content())
    tokens = app.register().redeem(allow(browser, browser.open(app.authorize_url()))).json()
    mcp = app.mcp(app.refresh(tokens["refresh_token"]).json(), transport=stack.transport())
    assert mcp.call("get_account")["email"] == "newcomer@example.com"
    assert mcp.call("search_prices", query="lapte")["products"]

    cookies = {cookie.name: cookie.secure for cookie in browser.http.cookies.jar}
    assert {"sessionid", "csrftoken"} <= cookies.keys()
    assert all(cookies.values())


def test_each_host_serves_only_its_part(stack, http):
    def statuses(path):
        return [http.get(host + path).status_code for host in (stack.app, stack.api)]

    for path in ("/", "/accounts/login/", "/api/oauth/jwks"):
        assert statuses(path) == [200, 404], path
    for path in ("/.well-known/oauth-protected-resource/mcp", "/api/v1/openapi.json"):
        assert statuses(path) == [404, 200], path
    listings = [
        McpClient(f"{host}/mcp", transport=stack.transport()).send("tools/list") for host in (stack.app, stack.api)
    ]
    assert [listing.is_success for listing in listings] == [False, True]


def test_browsers_are_sent_to_https_and_kept_there(stack, http):
    plain = http.get(f"http://app.satelit.test:{stack.http_port}/plans/")
    assert (plain.status_code, plain.next_request.url.scheme) == (308, "https")
    assert http.get(f"{stack.app}/plans/").headers["strict-transport-security"] == "max-age=31536000"


def test_limits_count_the_clients_own_address_and_not_the_proxys_or_one_that_it_claims(stack):
    def trial(address, claimed):
        stranger = McpClient(
            f"{stack.api}/mcp", transport=stack.transport(address), headers={"X-Forwarded-For": claimed}
        )
        return stranger.try_call("search_prices", query="lapte").status_code

    assert [trial("127.0.0.2", f"203.0.113.{number}") for number in range(6)] == [200] * 5 + [401]
    assert trial("127.0.0.3", "127.0.0.2") == 200


def test_progress_arrives_while_the_celery_worker_is_still_at_the_job(stack, http, app, tmp_path):
    assert stack.exec("web", "satelit", "add_user", "patient@example.com", stdin=PASSWORD).returncode == 0
    browser = Browser(stack.app, transport=stack.transport(), headers={"Origin": stack.app})
    browser.sign_in("patient@example.com")
    headers = {
        "Authorization": f"Bearer {app.register().connect(browser)['access_token']}",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": LEGACY,
    }
    gate = tmp_path / "gate"
    call = {"name": "wait_for_file", "arguments": {"path": str(gate)}, "_meta": {"progressToken": 1}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    with http.stream("POST", app.resource, json=message, headers=headers) as stream:
        for line in stream.iter_lines():
            if "At the gate" in line:
                gate.touch()
            if line.startswith("data:"):
                last = json.loads(line.removeprefix("data:"))
    assert last["result"]["structuredContent"] == {"appeared": True}


def test_metrics_are_for_the_inner_network_even_with_the_token(stack, http):
    token = {"Authorization": f"Bearer {METRICS_TOKEN}"}
    for url in (host + path for host in (stack.app, stack.api) for path in ("/metrics", "/%6detrics")):
        assert http.get(url, headers=token).status_code == 404, url
    inside = f"http://127.0.0.1:{stack.web_port}/metrics"
    assert http.get(inside).status_code == 401
    assert "satelit_scheduler_up 1.0" in http.get(inside, headers=token).text


def test_a_request_is_logged_as_json_under_the_proxys_id(stack, http):
    given = http.get(f"{stack.app}/plans/", headers={"X-Request-Id": "chosen-by-the-client"}).headers["x-request-id"]
    [line] = eventually(lambda: [line for line in stack.log("web").splitlines() if given in line])
    assert json.loads(line)["route"] == "/plans/"
    assert given != "chosen-by-the-client"


def test_the_deployment_check_is_clean(stack):
    done = stack.exec("web", "satelit", "check", "--deploy", "--fail-level", "WARNING")
    assert done.returncode == 0, done.stderr
    assert "no issues" in done.stdout
