"""A bare MCP client, whose every header and field a test can change."""

import json

import httpx

MODERN = "2026-07-28"
LEGACY = "2025-11-25"
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"


def without_none(mapping):
    return {key: value for key, value in mapping.items() if value is not None}


def failure(response):
    return response.status_code, response.json()["error"]["code"]


class McpClient:
    def __init__(self, url, token=None, version=MODERN, **options):
        self.url, self.token, self.version = url, token, version
        self.http = httpx.Client(timeout=30, **{"verify": False, **options})

    def send(self, method, params=None, *, meta=None, headers=None):
        """`None` as the value of a header or of a `meta` key leaves it out."""
        params = dict(params or {})
        usual = {"Authorization": self.token and f"Bearer {self.token}", "MCP-Protocol-Version": self.version}
        if self.version == MODERN:
            meta = {VERSION_KEY: MODERN, CAPABILITIES_KEY: {}} | (meta or {})
            usual |= {"Mcp-Method": method, "Mcp-Name": params.get("name", params.get("uri"))}
        if meta:
            params["_meta"] = without_none(meta)
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self.http.post(self.url, json=message, headers=without_none(usual | (headers or {})))

    def result(self, method, params=None, **changes):
        response = self.send(method, params, **changes)
        assert response.status_code == 200, response.text
        assert "result" in response.json(), response.text
        return response.json()["result"]

    def try_call(self, tool, /, **arguments):
        return self.send("tools/call", {"name": tool, "arguments": arguments})

    def call(self, tool, /, **arguments):
        """The structured result of a call that has to succeed."""
        result = self.result("tools/call", {"name": tool, "arguments": arguments})
        assert not result["isError"], result
        return result["structuredContent"]

    def error(self, tool, /, **arguments):
        """The text of a call that has to fail."""
        result = self.result("tools/call", {"name": tool, "arguments": arguments})
        assert result["isError"], result
        assert "structuredContent" not in result
        [block] = result["content"]
        return block["text"]

    def able_to_ask(self, tool, arguments=None, capabilities=None, **params):
        """The reply to a call by a client that can show forms."""
        meta = {CAPABILITIES_KEY: {"elicitation": {}} if capabilities is None else capabilities}
        return self.send("tools/call", {"name": tool, "arguments": arguments or {}, **params}, meta=meta)

    def answer(self, asked, tool, arguments=None, action="accept", **content):
        """The reply to the same call, sent again with an answer to its one question."""
        result = asked.json()["result"]
        [key] = result["inputRequests"]
        responses = {key: {"action": action, "content": content}}
        return self.able_to_ask(tool, arguments, requestState=result["requestState"], inputResponses=responses)

    def refusal(self, tool, /, **arguments):
        return json.loads(self.error(tool, **arguments))
