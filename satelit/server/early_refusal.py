"""The 503 of a full worker, written as soon as a request's head is read.

The usual path refuses the same requests, but costs twice as much. At twice its load, that would be a fifth of a worker.
"""

import orjson

from oauth import cors
from plumbing.asgi import RETRY_AFTER, RawHeaders
from satelit.ops import metrics
from satelit_mcp.jsonrpc import Code
from satelit_mcp.slots import TOO_MANY_WAITING
from satelit_mcp.transport import overload

# It is an error to an MCP client and to a REST client alike.
_BODY = orjson.dumps(
    {"jsonrpc": "2.0", "error": {"code": Code.INTERNAL_ERROR, "message": TOO_MANY_WAITING}}
    | {"status": "unavailable", "message": TOO_MANY_WAITING}
)
_FIELDS = RETRY_AFTER | {"content-type": "application/json", "content-length": str(len(_BODY))}
_HEADERS = [*cors.ON_EVERY_REPLY, *((name.encode(), value.encode()) for name, value in _FIELDS.items())]
_REPLY = b"\r\n".join([b"HTTP/1.1 503 Service Unavailable", *map(b": ".join, _HEADERS), b"", _BODY])


def reply_to(headers: RawHeaders) -> bytes | None:
    if not overload.has_its_share(dict(headers).get(b"authorization", b"").decode("latin-1")):
        return None
    metrics.count_request("overload", 503, 0)
    return _REPLY
