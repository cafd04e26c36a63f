"""The shapes of a tool call's result."""

import orjson

from mcp.jsonrpc import Json


def structured(encoded: bytes) -> Json:
    text = {"type": "text", "text": encoded.decode()}
    return {"content": [text], "structuredContent": orjson.Fragment(encoded), "isError": False}


def failure(text: str) -> Json:
    # No structuredContent: TypeScript SDK 1 would check it against the output schema, and throw.
    return {"content": [{"type": "text", "text": text}], "isError": True}
