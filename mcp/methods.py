"""What each method answers."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from mcp import access, eras, results
from mcp.callers import Caller
from mcp.endpoint import Endpoint
from mcp.failures import SignInRequired, ToolError
from mcp.http import Request
from mcp.jsonrpc import Code, Json, Message, RpcError, optional_object
from mcp.tools import Tool
from oauth import activity
from oauth.outages import DATABASE_DOWN

log = logging.getLogger(__name__)

CACHE_FOR_ALL = {"ttlMs": 300_000, "cacheScope": "public"}


@dataclass(slots=True)
class Exchange:
    """One request, checked as far as the transport can."""

    endpoint: Endpoint
    request: Request
    message: Message
    caller: Caller | None
    modern: bool


def answer(exchange: Exchange) -> Json:
    handler = (_MODERN if exchange.modern else _LEGACY).get(exchange.message.method or "")
    if handler is None:
        raise RpcError(Code.METHOD_NOT_FOUND, "Method not found.", status=404 if exchange.modern else 200)
    result = handler(exchange)
    if not exchange.modern:
        return result
    meta = {eras.SERVER_INFO_KEY: exchange.endpoint.server_info} | result.get("_meta", {})
    return {"resultType": "complete", **result, "_meta": meta}


def _introduction(endpoint: Endpoint) -> Json:
    return {"capabilities": {"tools": {}}} | ({"instructions": endpoint.instructions} if endpoint.instructions else {})


def _discover(exchange: Exchange) -> Json:
    return {"supportedVersions": eras.VERSIONS, **_introduction(exchange.endpoint), **CACHE_FOR_ALL}


def _initialize(exchange: Exchange) -> Json:
    wanted = exchange.message.params.get("protocolVersion")
    return {
        "protocolVersion": wanted if wanted in eras.LEGACY else eras.LEGACY[0],
        "serverInfo": exchange.endpoint.server_info,
        **_introduction(exchange.endpoint),
    }


def _listing(exchange: Exchange, key: str, entries: list[Json]) -> Json:
    if exchange.message.params.get("cursor") is not None:
        raise RpcError(Code.INVALID_PARAMS, "Unknown cursor.", status=200)
    return {key: entries} | (CACHE_FOR_ALL if exchange.modern else {})


def _list_tools(exchange: Exchange) -> Json:
    return _listing(exchange, "tools", [_describe(tool) for tool in exchange.endpoint.tools.values()])


def _describe(tool: Tool) -> Json:
    schemes = [{"type": "noauth"}] * tool.trial + [{"type": "oauth2", "scopes": ["mcp"]}]
    return {
        "name": tool.name,
        "title": str(tool.title),
        "description": tool.description,
        "inputSchema": tool.signature.input_schema,
        "outputSchema": tool.signature.output_schema,
        "annotations": {
            "readOnlyHint": tool.read_only,
            "destructiveHint": tool.destructive,
            "idempotentHint": tool.idempotent,
            "openWorldHint": tool.open_world,
        },
        # ChatGPT reads the first; the official SDKs drop it and keep the copy.
        "securitySchemes": schemes,
        "_meta": {"securitySchemes": schemes},
    }


def _call_tool(exchange: Exchange) -> Json:
    endpoint, params = exchange.endpoint, exchange.message.params
    name = params.get("name")
    if not isinstance(name, str) or name not in endpoint.tools:
        raise RpcError(Code.INVALID_PARAMS, f"Unknown tool: {str(name)[:128]}", status=200)
    tool = endpoint.tools[name]
    raw_arguments = optional_object(params, "arguments", status=200)
    if exchange.caller is None and not tool.trial:
        return access.ask_to_sign_in(endpoint, exchange.request, f"{name} needs an account.")
    caller = exchange.caller or endpoint.service.anonymous(exchange.request.address)
    if caller.connection_id:
        activity.record_call(caller.connection_id, name)
    try:
        result = tool.call(caller, raw_arguments)
    except SignInRequired as error:
        return access.ask_to_sign_in(endpoint, exchange.request, str(error))
    except ToolError as error:
        return results.failure(str(error))
    except DATABASE_DOWN:
        raise
    except Exception:
        log.exception("The tool %s failed", name)
        return results.failure(f"{name} failed on the server. The fault has been logged; try again later.")
    return results.structured(result)


_BOTH_ERAS: dict[str, Callable[[Exchange], Json]] = {
    "tools/list": _list_tools,
    "tools/call": _call_tool,
    "resources/list": lambda exchange: _listing(exchange, "resources", []),
    "resources/templates/list": lambda exchange: _listing(exchange, "resourceTemplates", []),
    "prompts/list": lambda exchange: _listing(exchange, "prompts", []),
}
_MODERN = _BOTH_ERAS | {"server/discover": _discover}
_LEGACY = _BOTH_ERAS | {"initialize": _initialize, "ping": lambda exchange: {}}
