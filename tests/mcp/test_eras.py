import base64

import pytest
from mcp_types.methods import validate_server_result

from tests.support.mcp_client import CAPABILITIES_KEY, LEGACY, MODERN, VERSION_KEY, McpClient, failure

LISTS = ["tools/list", "resources/list", "resources/templates/list", "prompts/list"]
ACCOUNT = {"name": "get_account"}


@pytest.fixture
def legacy(stranger):
    return McpClient(stranger.url, version=LEGACY)


@pytest.mark.parametrize("method", ["server/discover", *LISTS])
def test_modern_discovery_and_lists_are_open_public_and_the_same_for_everyone(stranger, mcp, method):
    result = stranger.result(method)
    validate_server_result(method, MODERN, result)
    assert (result["resultType"], result["cacheScope"]) == ("complete", "public")
    assert result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"] == "Satelit"
    assert mcp.result(method) == result


@pytest.mark.parametrize("method", LISTS)
def test_legacy_lists_carry_nothing_modern(legacy, method):
    result = legacy.result(method)
    validate_server_result(method, LEGACY, result)
    assert len(result) == 1


@pytest.mark.parametrize(
    ("wanted", "agreed"),
    [(version, version) for version in ("2025-11-25", "2025-06-18", "2025-03-26")]
    + [(version, LEGACY) for version in ("2024-11-05", MODERN, None, {})],
)
def test_initialize_echoes_a_known_version_and_otherwise_offers_the_newest_legacy_one(legacy, wanted, agreed):
    result = legacy.result("initialize", {"protocolVersion": wanted}, headers={"MCP-Protocol-Version": None})
    validate_server_result("initialize", agreed, result)
    assert result["protocolVersion"] == agreed


@pytest.mark.parametrize(
    "message", [{"method": "notifications/initialized"}, {"method": "made/up"}, {"id": 3, "result": {}}]
)
def test_legacy_notifications_and_responses_are_accepted(legacy, message):
    response = legacy.http.post(legacy.url, json={"jsonrpc": "2.0", **message})
    assert (response.status_code, response.content) == (202, b"")


def test_a_notification_never_runs_a_tool(mcp):
    message = {"jsonrpc": "2.0", "method": "tools/call", "params": ACCOUNT}
    assert mcp.http.post(mcp.url, json=message, headers={"Authorization": f"Bearer {mcp.token}"}).status_code == 202
    assert mcp.call("get_account")["used"]["minute"] == 1


@pytest.mark.parametrize("method", ["made/up", "ping", "initialize", "logging/setLevel", "subscriptions/listen"])
def test_an_unknown_or_removed_modern_method_is_404_and_never_a_challenge(stranger, method):
    assert failure(stranger.send(method)) == (404, -32601)


def test_an_unknown_legacy_method_is_an_error_with_status_200(legacy):
    assert failure(legacy.send("made/up")) == (200, -32601)


@pytest.mark.parametrize(
    "headers",
    [
        {"MCP-Protocol-Version": None},
        {"MCP-Protocol-Version": LEGACY},
        {"Mcp-Method": None},
        {"Mcp-Method": "Tools/Call"},
        {"Mcp-Name": None},
        {"Mcp-Name": "search_prices"},
        {"Mcp-Name": "=?base64?Z2V0X2FjY291bnQ?="},
        {"Mcp-Name": "=?BASE64?Z2V0X2FjY291bnQ=?="},
        {"Mcp-Name": b"get_acc\xf6unt"},
    ],
)
def test_a_header_that_differs_from_the_body_is_refused(mcp, headers):
    assert failure(mcp.send("tools/call", ACCOUNT, headers=headers)) == (400, -32020)


def test_a_name_may_travel_in_base64(mcp):
    wrapped = f"=?base64?{base64.b64encode(b'get_account').decode()}?="
    assert mcp.result("tools/call", ACCOUNT, headers={"Mcp-Name": wrapped})["isError"] is False


@pytest.mark.parametrize(("in_header", "in_meta"), [("2031-01-01",) * 2, ("2024-11-05", None), (LEGACY, LEGACY)])
def test_another_version_is_refused_with_the_supported_ones(stranger, in_header, in_meta):
    response = stranger.send("tools/list", meta={VERSION_KEY: in_meta}, headers={"MCP-Protocol-Version": in_header})
    assert failure(response) == (400, -32022)
    supported = stranger.result("server/discover")["supportedVersions"]
    assert response.json()["error"]["data"] == {"supported": supported, "requested": in_header}
    assert MODERN in supported


@pytest.mark.parametrize("meta", [{VERSION_KEY: None}, {VERSION_KEY: 1}, {CAPABILITIES_KEY: None}])
def test_a_modern_request_needs_its_version_and_capabilities(stranger, meta):
    assert failure(stranger.send("tools/list", meta=meta)) == (400, -32602)


def test_only_a_tool_call_may_leave_its_capabilities_out(mcp):
    assert mcp.result("tools/call", ACCOUNT, meta={CAPABILITIES_KEY: None})["isError"] is False
    assert failure(mcp.send("tools/call", ACCOUNT, meta={CAPABILITIES_KEY: []})) == (400, -32602)


def test_a_made_up_cursor_is_refused(stranger):
    assert failure(stranger.send("tools/list", {"cursor": "made-up"})) == (200, -32602)
