"""Requests that are sent now and whose replies are read later, so that many wait without a thread for each."""

import json
import select
import threading
from http.client import HTTPConnection
from urllib.parse import urlsplit

from plumbing.threads import run_on_loop
from tests.support.installation import eventually
from tests.support.mcp_client import LEGACY


class Pending:
    def __init__(self, url, token, message, headers=None, connection=None):
        address = urlsplit(url)
        self.connection = connection or HTTPConnection(address.netloc, timeout=30)
        usual = {"Content-Type": "application/json", "MCP-Protocol-Version": LEGACY}
        usual |= {"Authorization": f"Bearer {token}"} if token else {}
        self.connection.request("POST", address.path, json.dumps(message).encode(), usual | (headers or {}))

    @property
    def is_answered(self):
        return bool(select.select([self.connection.sock], [], [], 0)[0])

    def reply(self):
        """Its status, headers and JSON."""
        response = self.connection.getresponse()
        body = json.loads(response.read())
        self.close()
        return response.status, response.headers, body

    def data(self):
        """What an MCP call's tool returned or refused with."""
        return json.loads(self.reply()[2]["result"]["content"][0]["text"])

    def close(self):
        self.connection.close()


def over_mcp(url, token, tool, /, headers=None, connection=None, **arguments):
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    return Pending(f"{url}/mcp", token, message, headers, connection)


def over_rest(url, token, tool, /, connection=None, **arguments):
    return Pending(f"{url}/api/v1/{tool}", token, arguments, connection=connection)


def used_connection(url):
    """One that has had a reply, like those that a proxy keeps."""
    connection = HTTPConnection(urlsplit(url).netloc, timeout=30)
    connection.request("GET", "/healthz")
    connection.getresponse().read()
    return connection


def first_answered(calls, number):
    eventually(lambda: sum(call.is_answered for call in calls) >= number, seconds=20)
    return [call for call in calls if call.is_answered]


def arriving_together(url, tokens, tool, arguments=None):
    """A call for each token. The test's server stands still while they are sent, and then finds them all at once."""
    connections = [used_connection(url) for _ in tokens]
    stands_still, go_on = threading.Event(), threading.Event()

    async def block():
        stands_still.set()
        go_on.wait(20)

    run_on_loop(block())
    assert stands_still.wait(20)
    try:
        calls = zip(tokens, connections, arguments or [{}] * len(tokens), strict=True)
        return [over_mcp(url, token, tool, connection=connection, **sent) for token, connection, sent in calls]
    finally:
        go_on.set()
