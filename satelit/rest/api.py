"""The API itself. A tool app adds more through a ninja `router` in its module `rest`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import translation
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError
from ninja.security import HttpBearer

import satelit
from mcp import jsonrpc
from mcp.tools import Tool
from satelit import endpoints
from satelit.accounts import api_keys
from satelit.plans import customers
from satelit.rest import replies, schemas


class ApiKeyAuth(HttpBearer):
    """An OAuth token is issued for an MCP endpoint, and opens nothing here."""

    def authenticate(self, request: HttpRequest, token: str) -> customers.Customer:
        return customers.signed_in(api_keys.account_of(token.strip()), request.META["REMOTE_ADDR"])


def build() -> NinjaAPI:
    components: schemas.Json = {}
    api = _Api(
        title=settings.SERVICE_NAME,
        version=satelit.__version__,
        description="Each operation runs the MCP tool of the same name, under the same plan and limits.",
        servers=[{"url": settings.API_URL}],
        urls_namespace="rest",
        auth=ApiKeyAuth(),
        docs=Swagger({"validatorUrl": None}),
    )
    api.tool_schemas = components
    for failure in (Exception, AuthenticationError):
        api.add_exception_handler(failure, replies.to_failure)
    api.add_decorator(_in_english, mode="view")
    for tool in endpoints.by_path["/mcp"].tools.values():
        api.post(
            f"/{tool.name}",
            operation_id=tool.name,
            url_name=tool.name,
            summary=str(tool.title),
            description=tool.description,
            openapi_extra=schemas.operation(tool, components),
        )(_view_of(tool))
    for module in endpoints.app_modules("rest"):
        api.add_router("", module.router)
    return api


class _Api(NinjaAPI):
    tool_schemas: schemas.Json

    def get_openapi_schema(self, *args: Any, **kwargs: Any) -> Any:
        document = super().get_openapi_schema(*args, **kwargs)
        document["components"]["schemas"] |= self.tool_schemas
        return document


def _view_of(tool: Tool) -> Callable[..., HttpResponse]:
    """The tool checks its own arguments, so that they are counted and worded as they are over MCP."""

    def view(request: HttpRequest) -> HttpResponse:
        if request.body and request.content_type != "application/json":
            return replies.problem(415, "bad_request", "The Content-Type has to be application/json.")
        raw_arguments = jsonrpc.decode(request.body or b"{}")
        if not isinstance(raw_arguments, dict):
            return replies.problem(400, "bad_request", "The body has to be a JSON object of arguments.")
        return HttpResponse(tool.call(request.auth, raw_arguments), content_type="application/json")  # type: ignore[attr-defined]

    return view


def _in_english(operation: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """As over MCP, the call and the account choose the language; `Accept-Language` does not."""

    @wraps(operation)
    def in_english(*args: Any, **kwargs: Any) -> HttpResponse:
        with translation.override("en"):
            return operation(*args, **kwargs)

    return in_english
