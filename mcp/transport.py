"""HTTP in, reply out: the order of checks, top to bottom."""

import logging

from django.db import connections

from mcp import access, eras, jsonrpc, methods
from mcp.endpoint import Endpoint
from mcp.http import Reply, Request
from mcp.jsonrpc import Code, RpcError
from oauth import cors, hosts
from oauth.outages import DATABASE_DOWN, RETRY_AFTER

log = logging.getLogger(__name__)

METHODS = "POST, OPTIONS"


def respond(endpoint: Endpoint, request: Request) -> Reply:
    try:
        return _serve(endpoint, request)
    except RpcError as error:
        failure = error
    except DATABASE_DOWN as error:
        log.error("The database is unavailable: %s", error)
        connections["default"].close()
        failure = RpcError(Code.INTERNAL_ERROR, "Try again shortly.", status=503, headers=RETRY_AFTER)
    except Exception:
        log.exception("An MCP request failed")
        failure = RpcError(Code.INTERNAL_ERROR, "Internal error.", status=500)
    return failure.reply(jsonrpc.readable_id(request.body))


def _serve(endpoint: Endpoint, request: Request) -> Reply:
    headers = request.headers
    if not hosts.serves_api(headers.get("host", "")):
        raise RpcError(Code.FORBIDDEN, "This server does not answer to that Host.", status=403)
    if "origin" in headers and not hosts.is_safe_origin(headers["origin"]):
        raise RpcError(Code.FORBIDDEN, "The Origin has to be https or loopback.", status=403)
    if request.method == "OPTIONS":
        return Reply(204, headers=cors.preflight(METHODS))
    if request.body is None:
        raise RpcError(Code.INVALID_REQUEST, f"The body is over {endpoint.body_limit} bytes.", status=413)

    caller = access.authenticate(endpoint, request)

    if request.method != "POST":
        raise RpcError(Code.INVALID_REQUEST, "Send MCP messages by POST.", status=405, headers={"allow": METHODS})
    if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise RpcError(Code.INVALID_REQUEST, "The Content-Type has to be application/json.", status=415)
    message = jsonrpc.read_message(jsonrpc.decode(request.body))
    modern = eras.is_modern(message, headers)
    if message.method is None and modern:
        raise RpcError(Code.INVALID_REQUEST, "Send a request or a notification.")
    if message.id is None:
        return Reply(202)
    if modern:
        eras.check_modern(message, headers)

    exchange = methods.Exchange(endpoint, request, message, caller, modern)
    return jsonrpc.result_reply(message.id, methods.answer(exchange))
