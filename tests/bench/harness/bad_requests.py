"""Requests that no HTTP library would send, as the pieces to write to a socket, with the right ways to refuse each."""

import select
import socket
from contextlib import suppress
from itertools import chain, repeat
from typing import NamedTuple

CLOSED, UNANSWERED = "closed", "unanswered"
PATIENCE = 60
DRIP_SECONDS = 1
LARGE = b"x" * 2**21
JSON, FORM = "application/json", "application/x-www-form-urlencoded"


class BadRequest(NamedTuple):
    start: bytes
    refusals: set
    drip: bytes | None = None
    """Then sent once a second, without end."""

    def send(self, port):
        """The status of the reply, `CLOSED` or `UNANSWERED`."""
        pieces = chain([self.start], repeat(self.drip or b"", PATIENCE // DRIP_SECONDS))
        with socket.create_connection(("127.0.0.1", port), PATIENCE) as line:
            for piece in pieces:
                with suppress(ConnectionError, TimeoutError):  # A reply may be there to read all the same.
                    line.sendall(piece)
                if select.select([line], [], [], DRIP_SECONDS)[0]:
                    return _status(line)
        return UNANSWERED


def _status(line):
    try:
        return int(line.recv(4096).split()[1])
    except (ConnectionError, IndexError):
        return CLOSED


def all_kinds(port, key):
    """`key` is a valid API key, so that the fault of a request is the only reason to refuse it."""

    def head(path, kind):
        return f"POST {path} HTTP/1.1\r\nHost: localhost:{port}\r\nContent-Type: {kind}\r\n".encode()

    def post(path, body, kind=JSON, length=None):
        credential = b"" if path.startswith("/api/oauth/") else f"Authorization: Bearer {key}\r\n".encode()
        return head(path, kind) + credential + b"Content-Length: %d\r\n\r\n%s" % (length or len(body), body)

    def nested(depth):
        return b'{"query":' + b"[" * depth + b"]" * depth + b"}"

    call = b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"search_prices","arguments":%s}}'
    chunks = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(LARGE), LARGE)
    ping = post("/mcp", b'{"jsonrpc":"2.0","id":1,"method":"ping"}')
    padded_ping = ping.replace(b"\r\n", b"\r\nX-Padding: %s\r\n" % LARGE, 1)
    timed_out = {408, CLOSED}
    return {
        "2 MiB to MCP": BadRequest(post("/mcp", LARGE), {413}),
        "2 MiB to MCP, chunked": BadRequest(head("/mcp", JSON) + chunks, {413}),
        "2 MiB to REST": BadRequest(post("/api/v1/search_prices", LARGE), {413}),
        "2 MiB to the token endpoint": BadRequest(post("/api/oauth/token", LARGE, FORM), {413}),
        "2 MiB in a header": BadRequest(padded_ping, {400, 431, CLOSED}),
        "100,000 deep to MCP": BadRequest(post("/mcp", call % nested(100_000)), {400}),
        "100,000 deep to REST": BadRequest(post("/api/v1/search_prices", nested(100_000)), {400}),
        "10,000 deep to registration": BadRequest(post("/api/oauth/register", nested(10_000)), {400, 429}),
        "Slow body to MCP": BadRequest(post("/mcp", b"{", length=1000), timed_out, drip=b" "),
        "Slow body to a page": BadRequest(post("/accounts/login/", b"a=", FORM, length=1000), timed_out, drip=b"a"),
        "Slow headers": BadRequest(head("/mcp", JSON) + b"X-Padding: ", timed_out, drip=b"x"),
        "Silence after connecting": BadRequest(b"", timed_out, drip=b""),
    }
