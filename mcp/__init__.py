"""The Model Context Protocol over HTTP. A tool's author needs only the names exported here."""

from pydantic import BaseModel, Field

from mcp.callers import Caller
from mcp.content import Assistant, Audio, Content, Embedded, Image
from mcp.endpoint import Endpoint
from mcp.failures import Refusal, ToolError
from mcp.limits import DailyLimit, DistinctLimit, HoldingLimit, Limit
from mcp.prompts import prompt
from mcp.questions import Form, Roots, Sample, Visit
from mcp.resources import resource
from mcp.signatures import Arguments, mirrored
from mcp.tools import tool

__all__ = [
    "Arguments",
    "Assistant",
    "Audio",
    "BaseModel",
    "Caller",
    "Content",
    "DailyLimit",
    "DistinctLimit",
    "Embedded",
    "Endpoint",
    "Field",
    "Form",
    "HoldingLimit",
    "Image",
    "Limit",
    "Refusal",
    "Roots",
    "Sample",
    "ToolError",
    "Visit",
    "mirrored",
    "prompt",
    "resource",
    "tool",
]
