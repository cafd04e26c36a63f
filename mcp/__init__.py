"""The Model Context Protocol over HTTP. A tool's author needs only the names exported here."""

from pydantic import Field

from mcp.callers import Caller
from mcp.failures import Refusal, ToolError
from mcp.limits import DailyLimit, DistinctLimit, HoldingLimit, Limit
from mcp.tools import tool

__all__ = ["Caller", "DailyLimit", "DistinctLimit", "Field", "HoldingLimit", "Limit", "Refusal", "ToolError", "tool"]
