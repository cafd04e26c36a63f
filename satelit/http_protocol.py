"""uvicorn's HTTP, with the limits that it lacks on a request's head. `mcp.asgi` has those on the body."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from mcp.asgi import WHOLE

# Room for the longest `state`, in an address and again in a referrer.
HEAD_BYTES = 128 * 1024
HEAD_SECONDS = 10


class BoundedHead(HttpToolsProtocol):
    _bytes_outside_body = 0
    """Of a head, or of the trailers behind a chunked body."""
    _in_body = False
    _head_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def data_received(self, data: bytes) -> None:
        self._bytes_outside_body += len(data)
        super().data_received(data)
        if self.transport.is_closing():
            return
        if self._bytes_outside_body > HEAD_BYTES:
            self.send_400_response(f"The request's headers are over {HEAD_BYTES} bytes.")
        elif self._bytes_outside_body and not self._in_body:
            self._start_timer()

    def on_headers_complete(self) -> None:
        if len(self.url) + sum(len(name) + len(value) for name, value in self.headers) > HEAD_BYTES:
            raise ValueError("The head is too large.")  # The parser turns it into a 400.
        self._bytes_outside_body, self._in_body = 0, True
        self._stop_timer()
        super().on_headers_complete()
        # uvicorn would add trailers to the request's headers, behind those that a proxy has vouched for.
        self.headers = []

    def on_body(self, body: bytes) -> None:
        self._bytes_outside_body = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._bytes_outside_body, self._in_body = 0, False
        self._stop_timer()
        self.scope[WHOLE] = True  # type: ignore[literal-required]
        super().on_message_complete()

    def on_response_complete(self) -> None:
        # After an early refusal nobody reads the body any more, so nobody else would time it.
        if self._in_body:
            self._start_timer()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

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
