"""What a client sends about a call that is under way: a response to a question, or a cancellation.

Either may arrive at any worker, so it crosses in a table. All of a worker's calls share one query for it.
"""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import Context
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from django.db import DatabaseError
from django.utils import timezone

from plumbing import counters, hashing
from plumbing.db import outages
from plumbing.db.quotas import run_sync
from plumbing.db.statements import Statement, db_datetime, from_db_datetime
from plumbing.network import visitor_at
from plumbing.threads import settle
from satelit_mcp.jobs.queue import MAX_ANONYMOUS_BYTES
from satelit_mcp.jsonrpc import Code, Id, Json, RpcError, is_id
from satelit_mcp.models import ClientMessage
from satelit_mcp.protocol import sessions
from satelit_mcp.protocol.context import RequestContext

log = logging.getLogger(__name__)

POLL_SECONDS = 0.1
# A row can become visible this long after the time that it bears.
COMMIT_MARGIN = timedelta(seconds=15)
CANCELLATIONS_A_MINUTE = 60

_RECEIVED_SINCE = Statement(f"SELECT key, received_at FROM {ClientMessage._meta.db_table} WHERE received_at >= :time")


@dataclass(slots=True, eq=False)
class _Listener:
    future: "asyncio.Future[bool]"
    since: datetime
    """An earlier message was meant for an earlier request with the same id."""


class _Worker:
    listeners: dict[str, list[_Listener]] = {}
    poller: "asyncio.Task[None] | None" = None


async def receive(context: RequestContext) -> None:
    """A message that concerns none of this client's calls is ignored, as the protocol asks."""
    message = context.message
    if message.response and is_id(message.response.get("id")):
        await _receive_response(context, message.response)
    elif message.method == "notifications/cancelled" and is_id(message.params.get("requestId")):
        await _receive_cancellation(context, message.params["requestId"])


@contextmanager
def cancellable(context: RequestContext) -> Iterator[None]:
    """For the block, the client can complete `context.cancellation`."""
    # A call that goes on to wait enters this a second time, and must not miss what was sent during the first.
    cancellation = context.cancellation = context.cancellation or asyncio.Future()
    since = context.cancellable_since = context.cancellable_since or timezone.now()
    disconnected = context.request.disconnected

    def when_closed(_: object) -> None:
        settle(cancellation, False)

    # In the legacy era, a closed request must not count as a cancellation.
    if context.modern:
        disconnected.add_done_callback(when_closed)
    try:
        with _listening(_key(context, "cancellation", context.message.id), cancellation, since):
            yield
    finally:
        disconnected.remove_done_callback(when_closed)


@dataclass(slots=True)
class AwaitedResponse:
    key: str
    arrived: "asyncio.Future[bool]"

    async def read(self) -> Json:
        response: Json = json.loads((await run_sync(partial(ClientMessage.objects.get, key=self.key))).body)
        return response


@asynccontextmanager
async def awaiting_response(context: RequestContext, request_id: str) -> AsyncIterator[AwaitedResponse]:
    """Only during the block is there a row for the response, so nobody can store one unasked."""
    awaited = AwaitedResponse(_key(context, "response", request_id), asyncio.Future())
    row = await run_sync(partial(ClientMessage.objects.create, key=awaited.key))
    try:
        with _listening(awaited.key, awaited.arrived, timezone.now() - COMMIT_MARGIN):
            yield awaited
    finally:
        await run_sync(row.delete)


async def _receive_response(context: RequestContext, response: Json) -> None:
    key, now, body = _key(context, "response", response["id"]), timezone.now(), json.dumps(response)
    if context.caller is None and len(body) > MAX_ANONYMOUS_BYTES:
        message = f"Without an account, a response may have {MAX_ANONYMOUS_BYTES} bytes."
        raise RpcError(Code.INVALID_REQUEST, message, status=413)
    unanswered = ClientMessage.objects.filter(key=key, received_at=None)
    if await run_sync(partial(unanswered.update, body=body, received_at=now)):
        _deliver(key, now)


async def _receive_cancellation(context: RequestContext, request_id: Id) -> None:
    key, now = _key(context, "cancellation", request_id), timezone.now()
    visitor, caller = visitor_at(context.request.address), context.caller
    if caller is None and visitor.is_shared and sessions.HEADER not in context.request.headers:
        return  # Nothing tells this stranger from the network's others, whose requests have the same ids.
    if key in _Worker.listeners:
        _deliver(key, now)
        return
    sent = counters.Tally(f"cancellations:{caller.user_id if caller else visitor.network}", counters.this_minute())
    if await sent.aspend(CANCELLATIONS_A_MINUTE if caller else visitor.allowance(CANCELLATIONS_A_MINUTE)):
        times = {"received_at": now, "created_at": now}
        await run_sync(partial(ClientMessage.objects.update_or_create, key=key, defaults=times))


def _key(context: RequestContext, kind: str, request_id: Id | None) -> str:
    """Only the same credential, in the same session, arrives at the same key."""
    session_id = context.request.headers.get(sessions.HEADER)
    actor = context.caller and context.caller.actor
    client = (actor.user_id, actor.connection_id, actor.key_id) if actor else session_id or context.request.address
    return hashing.digest(repr((context.endpoint.path, client, session_id, kind, request_id)))


@contextmanager
def _listening(key: str, future: "asyncio.Future[bool]", since: datetime) -> Iterator[None]:
    listeners = _Worker.listeners.setdefault(key, [])
    listeners.append(listener := _Listener(future, since))
    if _Worker.poller is None or _Worker.poller.done():
        _Worker.poller = asyncio.create_task(_poll(), context=Context())
    try:
        yield
    finally:
        listeners.remove(listener)
        if not listeners:
            del _Worker.listeners[key]


def _deliver(key: str, received_at: datetime) -> None:
    listeners = _Worker.listeners.get(key, [])
    # Two programs that share a key may use one id at once. Cancelling the wrong call is worse than cancelling none.
    if len(listeners) == 1 and listeners[0].since <= received_at:
        settle(listeners[0].future, True)


async def _poll() -> None:
    polled_at = timezone.now()
    while True:
        await asyncio.sleep(POLL_SECONDS)
        if not _Worker.listeners:
            return
        now = timezone.now()
        try:
            for key, received_at in await _RECEIVED_SINCE.arows(time=db_datetime(polled_at - COMMIT_MARGIN)):
                _deliver(key, from_db_datetime(received_at))
            polled_at = now
        except DatabaseError as error:
            if not outages.is_outage(error):
                log.exception("Responses and cancellations could not be read")
            await asyncio.sleep(1)
