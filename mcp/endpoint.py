"""An endpoint: an address, what it offers, and the service that answers for who may call it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from django.conf import settings

from mcp.callers import Caller
from mcp.tools import Gate, Tool
from oauth import resources


@dataclass(frozen=True)
class Service:
    """What the product hands each endpoint."""

    version: str
    authenticate: Callable[[str, str, str], Caller]
    """From a credential, the endpoint's URL and a network address. Raises `oauth.bearer.BearerError`."""
    anonymous: Callable[[str], Caller]
    gate: Gate


class Endpoint:
    def __init__(
        self,
        path: str,
        service: Service,
        tools: Iterable[Tool],
        *,
        sign_in: Literal["when_needed", "always"] = "when_needed",
        instructions: str = "",
        body_limit: int = 2**20,
    ) -> None:
        self.path = path
        self.url = settings.API_URL + path
        self.service = service
        self.tools = {tool.name: replace(tool, gate=service.gate) for tool in tools}
        self.sign_in = sign_in
        self.instructions = instructions
        self.body_limit = body_limit
        self.server_info = {"name": settings.SERVICE_NAME, "version": service.version}

    def as_resource(self) -> resources.Resource:
        rights = [resources.Right(tool.title, changes=not tool.read_only) for tool in self.tools.values()]
        return resources.Resource(self.url, settings.SERVICE_NAME, rights)
