"""The thin adapter between the server and the transport. Waiting is done here; work is done by the crew."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from contextlib import nullcontext
from typing import Any

from mcp import manifests, transport
from mcp.crew import Crew
from mcp.http import Reply, Request
from mcp.jobs import waiting
from mcp.serving import Served
from oauth import cors

Scope = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[MutableMapping[str, Any]]]
Send = Callable[[MutableMapping[str, Any]], Awaitable[None]]

BODY_SECONDS = 30
WHOLE = "arrived_whole"
"""A server may set it in the scope. Such a request needs no timer, which would cost a twentieth of a call."""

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


async def read_body(scope: Scope, receive: Receive, headers: dict[str, str], limit: int) -> bytes | None:
    """The whole body, or `None` as soon as it is known to be over the limit."""
    if int(headers.get("content-length", 0)) > limit:
        return None
    body = bytearray()
    try:
        async with nullcontext() if WHOLE in scope else asyncio.timeout(BODY_SECONDS):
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


class Adapter:
    def __init__(self, crew: Crew) -> None:
        self._crew = crew
        self._lookout = waiting.Lookout(crew)

    async def serve(
        self, endpoints: dict[str, Served], headers: dict[str, str], scope: Scope, receive: Receive, send: Send
    ) -> None:
        endpoint, document = _route(endpoints, scope["path"].removesuffix("/"))
        if endpoint is None:
            await send_reply(send, Reply(404))
            return
        body = await read_body(scope, receive, headers, endpoint.options.body_limit)
        request = Request(scope["method"], headers, scope["client"][0], body, document)
        reply = await self._crew.run_steps(transport.respond(endpoint, request))
        if isinstance(reply, Reply):
            await send_reply(send, reply)
        else:
            await self._wait(reply, receive, send, streams="text/event-stream" in headers.get("accept", "").lower())

    async def _wait(self, later: transport.Later, receive: Receive, send: Send, *, streams: bool) -> None:
        """A client that leaves ends the waiting, not the job."""
        left = asyncio.ensure_future(receive())
        narrator, glimpse = waiting.Narrator(later.wait), None
        try:
            if streams:
                await _start(send, 200, [(b"content-type", b"text/event-stream"), (b"x-accel-buffering", b"no")])
            async for glimpse in self._lookout.follow(later.wait.job_id, left.done):
                if streams and (events := narrator.events(glimpse)):
                    await send({"type": "http.response.body", "body": events, "more_body": True})
            if streams:
                await send({"type": "http.response.body", "body": waiting.event(later.reply(glimpse).body)})
            else:
                await send_reply(send, later.reply(glimpse))
        finally:
            left.cancel()


def _route(endpoints: dict[str, Served], path: str) -> tuple[Served | None, str]:
    if path in endpoints:
        return endpoints[path], ""
    document = next((each for each in manifests.PATHS if path.endswith(each)), "")
    return endpoints.get(path.removesuffix(document)), document


async def send_reply(send: Send, reply: Reply) -> None:
    headers = [(name.encode(), value.encode()) for name, value in reply.headers.items()]
    if reply.body:
        headers.append((b"content-type", b"application/json"))
    if reply.status != 204:
        headers.append((b"content-length", b"%d" % len(reply.body)))
    await _start(send, reply.status, headers)
    await send({"type": "http.response.body", "body": reply.body})


async def _start(send: Send, status: int, headers: Iterable[tuple[bytes, bytes]]) -> None:
    await send({"type": "http.response.start", "status": status, "headers": [*_ON_EVERY_REPLY, *headers]})
