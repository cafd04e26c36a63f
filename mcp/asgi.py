"""The thin adapter between the server and the transport. Waiting is done here; work is done by the crew."""

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping
from functools import partial
from typing import Any

from mcp import transport
from mcp.crew import Crew
from mcp.endpoint import Endpoint
from mcp.http import Reply, Request
from oauth import cors

Scope = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[MutableMapping[str, Any]]]
Send = Callable[[MutableMapping[str, Any]], Awaitable[None]]

BODY_SECONDS = 30

_ON_EVERY_REPLY = [
    (name.encode(), value.encode()) for name, value in (cors.HEADERS | {"cache-control": "no-store"}).items()
]


class Abandoned(Exception):
    """The client left, or stalled, before its request was whole."""


def read_headers(scope: Scope) -> dict[str, str]:
    headers: dict[str, str] = {}
    for raw_name, raw_value in scope["headers"]:
        name, value = raw_name.decode("latin-1"), raw_value.decode("latin-1").strip(" \t")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


async def read_body(receive: Receive, headers: dict[str, str], limit: int) -> bytes | None:
    """The whole body, or `None` as soon as it is known to be over the limit."""
    if int(headers.get("content-length", 0)) > limit:
        return None
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            while len(body) <= limit:
                event = await receive()
                if event["type"] != "http.request":
                    raise Abandoned
                body += event["body"]
                if not event.get("more_body") and len(body) <= limit:
                    return bytes(body)
    except TimeoutError:
        raise Abandoned from None
    return None


async def serve(endpoint: Endpoint, crew: Crew, headers: dict[str, str], scope: Scope, receive: Receive) -> Reply:
    body = await read_body(receive, headers, endpoint.body_limit)
    request = Request(scope["method"], headers, scope["client"][0], body)
    return await crew.run(partial(transport.respond, endpoint, request))


async def send_reply(send: Send, reply: Reply) -> None:
    headers = _ON_EVERY_REPLY + [(name.encode(), value.encode()) for name, value in reply.headers.items()]
    if reply.body:
        headers.append((b"content-type", b"application/json"))
    if reply.status != 204:
        headers.append((b"content-length", b"%d" % len(reply.body)))
    await send({"type": "http.response.start", "status": reply.status, "headers": headers})
    await send({"type": "http.response.body", "body": reply.body})
