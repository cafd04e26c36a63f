"""Telling the two protocol eras apart, and the checks that only the modern one asks for."""

import base64
from collections.abc import Mapping

from mcp.jsonrpc import Code, Message, RpcError

MODERN = "2026-07-28"
LEGACY = ("2025-11-25", "2025-06-18", "2025-03-26")
VERSIONS = (MODERN, *LEGACY)

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
SERVER_INFO_KEY = "io.modelcontextprotocol/serverInfo"

_NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}


def is_modern(message: Message, headers: Mapping[str, str]) -> bool:
    return VERSION_KEY in message.meta or headers.get("mcp-protocol-version", LEGACY[0]) not in LEGACY


def check_modern(message: Message, headers: Mapping[str, str]) -> None:
    header_version = headers.get("mcp-protocol-version")
    version = message.meta.get(VERSION_KEY)
    if version is None and header_version not in (None, *VERSIONS):
        raise _unsupported(header_version)
    if not isinstance(version, str):
        raise _missing(VERSION_KEY)
    # The published curl example calls a tool without capabilities, so there they may be left out.
    default: object = {} if message.method == "tools/call" else None
    has_capabilities = isinstance(message.meta.get(CAPABILITIES_KEY, default), dict)
    if version == MODERN and not has_capabilities:
        raise _missing(CAPABILITIES_KEY)
    check_mirror("MCP-Protocol-Version", header_version, version)
    if version != MODERN:
        raise _unsupported(version)
    check_mirror("Mcp-Method", headers.get("mcp-method"), message.method)
    if isinstance(name := message.params.get(_NAMED_BY.get(message.method or "", "")), str):
        check_mirror("Mcp-Name", unwrap(headers.get("mcp-name")), name)


def check_mirror(header: str, sent: object, in_body: object) -> None:
    """Gateways route and authorise by these headers, so they have to say what the body says."""
    if sent != in_body:
        raise RpcError(Code.HEADER_MISMATCH, f"The {header} header is missing or differs from the body.")


def unwrap(value: str | None) -> str | None:
    """A header's text. What cannot travel in a header arrives as `=?base64?…?=`."""
    if value is None:
        return None
    try:
        if value.startswith("=?base64?") and value.endswith("?="):
            return base64.b64decode(value[9:-2], validate=True).decode()
        return value.encode("ascii").decode()
    except ValueError:
        raise RpcError(Code.HEADER_MISMATCH, "A header is neither ASCII nor valid Base64 of UTF-8.") from None


def _missing(key: str) -> RpcError:
    return RpcError(Code.INVALID_PARAMS, f'params._meta needs "{key}".')


def _unsupported(version: object) -> RpcError:
    data = {"supported": VERSIONS, "requested": version}
    return RpcError(Code.UNSUPPORTED_VERSION, "Unsupported protocol version.", data=data)
