"""uvicorn's HTTP, with the limits that it lacks on a request's head. `mcp.asgi` has those on the body."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from mcp.asgi import WHOLE

# Room for the longest `state`, in an address and again in a referrer.
HEAD_BYTES = 128 * 1024
HEAD_SECONDS = 10


class BoundedHead(HttpToolsProtocol):
    _head_bytes: int | None = 0
    """`None` while a body is being read."""
    _head_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def data_received(self, data: bytes) -> None:
        head_bytes, cycle = self._head_bytes, self.cycle
        super().data_received(data)
        if head_bytes is None or self.cycle is not cycle or self.transport.is_closing():
            return
        self._head_bytes = head_bytes + len(data)
        if self._head_bytes > HEAD_BYTES:
            self.send_400_response(f"The request's headers are over {HEAD_BYTES} bytes.")
        elif self._head_timer is None:
            self._start_timer()

    def on_headers_complete(self) -> None:
        if len(self.url) + sum(len(name) + len(value) for name, value in self.headers) > HEAD_BYTES:
            raise ValueError("The head is too large.")  # The parser turns it into a 400.
        self._head_bytes = None
        self._stop_timer()
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        self.scope[WHOLE] = True  # type: ignore[literal-required]
        super().on_message_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _start_timer(self) -> None:
        self._head_timer = self.loop.call_later(HEAD_SECONDS, self._give_up)

    def _stop_timer(self) -> None:
        if self._head_timer:
            self._head_timer.cancel()
            self._head_timer = None

    def _give_up(self) -> None:
        # Stray bytes behind a request that is still being answered must not cut its reply.
        if self.cycle and not self.cycle.response_complete:
            self._start_timer()
        else:
            self.transport.close()
