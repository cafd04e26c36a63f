"""uvicorn's HTTP, with size and time limits for headers, trailers, the bodies of refused requests, and unread replies.

This is the one file that leans on uvicorn's internals. `plumbing.asgi` has the limits on the bodies that are read.
"""

import asyncio
from itertools import chain
from typing import Any, ClassVar

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from plumbing.asgi import BODY_COMPLETE, DISCONNECTED, STOPPING
from plumbing.threads import settle
from satelit.server import early_refusal
from satelit_mcp.transport import overload

# Room for the longest `state`, in an address and again in a referrer.
HEAD_BYTES = 128 * 1024
HEAD_SECONDS = 10
READ_SECONDS = 30
# While unread replies total more than the first, a client has to read every second. Beyond the second, the oldest go.
MANY_UNREAD_BYTES, MOST_UNREAD_BYTES = 32 << 20, 128 << 20
_MOST_BYTES_HELD = 64 << 10

_unread: dict["BoundedHttp", int] = {}
"""How much of each reply its client has yet to read, the oldest reply first."""


class BoundedHttp(HttpToolsProtocol):
    _bytes_outside_body = 0
    """Of a head, or of the trailers behind a chunked body."""
    _in_body = False
    _head_timer: asyncio.TimerHandle | None = None
    _read_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._disconnected: asyncio.Future[None] = self.loop.create_future()
        self._stopping: asyncio.Future[None] = self.loop.create_future()
        self._start_timer()

    def data_received(self, data: bytes) -> None:
        self._bytes_outside_body += len(data)
        self._unset_keepalive_if_required()
        self._parse(data)
        if self.transport.is_closing():
            return
        if self._bytes_outside_body > HEAD_BYTES:
            self.send_400_response(f"The request's headers are over {HEAD_BYTES} bytes.")
        elif self._bytes_outside_body and not self._in_body:
            self._start_timer()

    def _parse(self, data: bytes) -> None:
        while data:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserError:
                self.send_400_response("This is not a valid HTTP request.")
                return
            except httptools.HttpParserUpgrade as stop:
                data = self._reparse_without_upgrade() + data[stop.args[0] :]

    def _reparse_without_upgrade(self) -> bytes:
        """Java's client offers HTTP/2 on plain http, and the parser would take the body for the next request.

        Returns the head without that offer, for a new parser.
        """
        start = b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
        fields = [b"%s: %s" % field for field in self.headers if field[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)
        return b"\r\n".join([start, *fields, b"\r\n"])

    def on_headers_complete(self) -> None:
        if len(self.url) + sum(map(len, chain(*self.headers))) > HEAD_BYTES:
            raise ValueError("The head is too large.")  # The parser turns it into a 400.
        if self.parser.should_upgrade():
            if self.parser.get_method() == b"CONNECT":
                raise ValueError("This is no proxy.")
            return
        self._bytes_outside_body, self._in_body = 0, True
        self._stop_timer()
        self._unset_keepalive_if_required()  # The end of an earlier body may just have started the idle timer.
        if overload.is_full() and self._can_reply_at_once() and (refusal := early_refusal.reply_to(self.headers)):
            _BufferedWriter(self.transport, self.loop).write(refusal)
            self._start_timer()
            return
        self.scope[DISCONNECTED] = self._disconnected  # type: ignore[literal-required]
        self.scope[STOPPING] = self._stopping  # type: ignore[literal-required]
        super().on_headers_complete()
        self.cycle.transport = _BufferedWriter(self.transport, self.loop)  # type: ignore[assignment]
        # uvicorn would add trailers to the request's headers, behind those that a proxy has vouched for.
        self.headers = []

    def _can_reply_at_once(self) -> bool:
        """uvicorn is not told of the request. It discards the body only if an earlier request has been answered."""
        is_idle = bool(self.cycle) and self.cycle.response_complete and not self.flow.write_paused
        is_plain = self.parser.get_method() == b"POST" and self.parser.should_keep_alive()
        return is_idle and is_plain and not self.expect_100_continue

    def on_body(self, body: bytes) -> None:
        self._bytes_outside_body = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        self._bytes_outside_body, self._in_body = 0, False
        self._stop_timer()
        self.scope[BODY_COMPLETE] = True  # type: ignore[literal-required]
        super().on_message_complete()
        if self.cycle.response_complete:
            super().on_response_complete()  # The end of the body has cancelled the timer of an idle connection.

    def on_response_complete(self) -> None:
        # The reply went out before the body ended, so the rest of the body needs a timer.
        if self._in_body:
            self._start_timer()
        super().on_response_complete()

    def shutdown(self) -> None:
        settle(self._stopping)
        if self.cycle:
            self.cycle.transport.flush()  # type: ignore[attr-defined]
        super().shutdown()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        self._forget_unread()
        self._disconnected.set_result(None)
        super().connection_lost(exc)

    def pause_writing(self) -> None:
        super().pause_writing()
        _unread[self] = self.transport.get_write_buffer_size()
        self._read_timer = self.loop.call_later(1, self._drop_unless_read, 1)
        while len(_unread) > 1 and sum(_unread.values()) > MOST_UNREAD_BYTES:
            next(iter(_unread))._drop()

    def resume_writing(self) -> None:
        self._forget_unread()
        super().resume_writing()

    def _drop_unless_read(self, idle_seconds: int) -> None:
        """A slow client may go on for as long as it reads something."""
        before, _unread[self] = _unread[self], self.transport.get_write_buffer_size()
        idle_seconds = idle_seconds if _unread[self] == before else 0
        if idle_seconds >= (1 if sum(_unread.values()) > MANY_UNREAD_BYTES else READ_SECONDS):
            self._drop()
        else:
            self._read_timer = self.loop.call_later(1, self._drop_unless_read, idle_seconds + 1)

    def _drop(self) -> None:
        self._forget_unread()
        self.transport.abort()

    def _forget_unread(self) -> None:
        if _unread.pop(self, None) is not None and self._read_timer:
            self._read_timer.cancel()

    def _start_timer(self) -> None:
        self._head_timer = self._head_timer or self.loop.call_later(HEAD_SECONDS, self._give_up)

    def _stop_timer(self) -> None:
        if self._head_timer:
            self._head_timer.cancel()
            self._head_timer = None

    def _give_up(self) -> None:
        self._head_timer = None
        # Stray bytes behind a request that is still being answered must not cut its reply.
        if self.cycle and not self.cycle.response_complete:
            self._start_timer()
        else:
            self.transport.close()


class _BufferedWriter:
    """Holds the start of a reply until the event loop's next round, when all that are ready are written in a row.

    A head and its body then take one write, and the client or proxy is woken once for many replies.
    """

    waiting: ClassVar[list["_BufferedWriter"]] = []

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop = transport, loop
        self._held: bytes | None = b""
        """`None` once it is written. The rest of a stream goes straight through."""

    def write(self, data: bytes) -> None:
        if self._held is None or len(self._held) + len(data) > _MOST_BYTES_HELD:
            self.flush()
            # uvicorn tells only the last of several pipelined requests that their client has gone.
            if not self._transport.is_closing():
                self._transport.write(data)
            return
        if not self.waiting:
            self._loop.call_soon(self._flush_all)
        if not self._held:
            self.waiting.append(self)
        self._held += data

    def flush(self) -> None:
        held, self._held = self._held, None
        if held and not self._transport.is_closing():
            self._transport.write(held)

    def _flush_all(self) -> None:
        writers, self.waiting[:] = self.waiting.copy(), []
        for writer in writers:
            writer.flush()

    def close(self) -> None:
        self.flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)
