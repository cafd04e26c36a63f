"""Which methods there are in each era, and those that only describe the endpoint."""

from collections.abc import Callable, Iterable

from mcp import calls, eras
from mcp.callers import LOG_LEVELS
from mcp.exchanges import Exchange
from mcp.jobs.waiting import Wait
from mcp.jsonrpc import Code, Json, RpcError
from mcp.serving import Served
from mcp.tools import Tool
from oauth.prepared import Steps


def answer(exchange: Exchange) -> Steps[Json | Wait]:
    method = exchange.message.method or ""
    if method in _CALLS:
        return (yield from _CALLS[method](exchange))
    return (_MODERN if exchange.modern else _LEGACY).get(method, _unknown)(exchange)


def _unknown(exchange: Exchange) -> Json:
    raise RpcError(Code.METHOD_NOT_FOUND, "Method not found.", status=404 if exchange.modern else 200)


def _introduction(endpoint: Served) -> Json:
    offers = {
        "tools": True,
        "resources": endpoint.resources,
        "prompts": endpoint.prompts,
        "completions": endpoint.resources or endpoint.prompts,
        "logging": endpoint.has_jobs,
    }
    capabilities: Json = {name: {} for name, offered in offers.items() if offered}
    instructions = endpoint.options.instructions
    return {"capabilities": capabilities, **({"instructions": instructions} if instructions else {})}


def _discover(exchange: Exchange) -> Json:
    endpoint = exchange.endpoint
    result = {"supportedVersions": endpoint.versions, **_introduction(endpoint)}
    return exchange.cacheable(result, public=endpoint.options.may_use is None)


def _initialize(exchange: Exchange) -> Json:
    endpoint, wanted = exchange.endpoint, exchange.params.get("protocolVersion")
    legacy = [version for version in endpoint.versions if version != eras.MODERN]
    agreed = wanted if wanted in legacy else legacy[0]
    return {"protocolVersion": agreed, "serverInfo": endpoint.server_info, **_introduction(endpoint)}


def _page(exchange: Exchange, key: str, entries: Iterable[Json], *, public: bool) -> Json:
    """A cursor is the name of its page's first entry, so it stays good when others are added."""
    listed, cursor = list(entries), exchange.params.get("cursor")
    names = [entry["name"] for entry in listed]
    if cursor is not None and cursor not in names:
        raise RpcError(Code.INVALID_PARAMS, "Unknown cursor.", status=200)
    start = 0 if cursor is None else names.index(cursor)
    end = start + exchange.endpoint.options.page_size
    following = {"nextCursor": names[end]} if end < len(names) else {}
    return exchange.cacheable({key: listed[start:end], **following}, public=public)


def _list_tools(exchange: Exchange) -> Json:
    endpoint = exchange.endpoint
    entries = (_with_security(tool, endpoint) for tool in endpoint.tools.values())
    return _page(exchange, "tools", entries, public=endpoint.options.may_use is None)


def _with_security(tool: Tool, endpoint: Served) -> Json:
    is_open = endpoint.options.sign_in == "never"
    schemes: list[Json] = [{"type": "noauth"}] if is_open or tool.trial else []
    schemes += [] if is_open else [{"type": "oauth2", "scopes": ["mcp"]}]
    # ChatGPT reads the first; the official SDKs drop it and keep the copy.
    return tool.describe() | {"securitySchemes": schemes, "_meta": {"securitySchemes": schemes}}


def _list_resources(exchange: Exchange, *, templates: bool = False) -> Json:
    endpoint = exchange.endpoint
    entries = (each.describe() for each in endpoint.resources.values() if each.is_template == templates)
    key = "resourceTemplates" if templates else "resources"
    return _page(exchange, key, entries, public=endpoint.options.sign_in != "always")


def _list_prompts(exchange: Exchange) -> Json:
    entries = (each.describe() for each in exchange.endpoint.prompts.values())
    return _page(exchange, "prompts", entries, public=exchange.endpoint.options.sign_in != "always")


def _set_log_level(exchange: Exchange) -> Json:
    """Only a session can remember it. Without one, a legacy client hears `info` and above."""
    if not exchange.endpoint.has_jobs:
        return _unknown(exchange)
    if exchange.params.get("level") not in LOG_LEVELS:
        raise RpcError(Code.INVALID_PARAMS, f"level has to be one of {', '.join(LOG_LEVELS)}.", status=200)
    if exchange.session:
        exchange.session.log_level = exchange.params["level"]
        exchange.session.save()
    return {}


def _subscribe(exchange: Exchange) -> Json:
    """No change is ever announced, and the capability is not declared. Some clients subscribe regardless."""
    calls.resource_at(exchange)
    return {}


_CALLS: dict[str, Callable[[Exchange], Steps[Json | Wait]]] = {
    "tools/call": calls.call_tool,
    "resources/read": calls.read_resource,
    "prompts/get": calls.get_prompt,
    "completion/complete": calls.complete,
}
_BOTH_ERAS: dict[str, Callable[[Exchange], Json]] = {
    "tools/list": _list_tools,
    "resources/list": _list_resources,
    "resources/templates/list": lambda exchange: _list_resources(exchange, templates=True),
    "prompts/list": _list_prompts,
}
_MODERN = _BOTH_ERAS | {"server/discover": _discover}
_LEGACY = _BOTH_ERAS | {
    "initialize": _initialize,
    "ping": lambda exchange: {},
    "logging/setLevel": _set_log_level,
    "resources/subscribe": _subscribe,
    "resources/unsubscribe": _subscribe,
}
