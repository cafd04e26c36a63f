"""Reading what the `wire` fixture has noted."""

from dataclasses import dataclass

CHALLENGE = "POST /mcp 401"
REGISTRATION = "POST /api/oauth/register 201"
TOKEN = "POST /api/oauth/token 200"
SUCCESS = "POST /mcp 200"


@dataclass(frozen=True)
class Exchange:
    line: str
    headers: dict


def lines(wire):
    return [exchange.line for exchange in wire]


def assert_in_order(wire, *expected):
    remaining = iter(lines(wire))
    assert all(line in remaining for line in expected), lines(wire)
