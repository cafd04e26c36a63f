"""The API's reference page, drawn on the server from its OpenAPI document."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from ninja import NinjaAPI
from ninja.openapi.docs import DocsBase

from satelit.rest import schemas
from satelit.site.fields import fields_of


class Reference(DocsBase):
    def render_page(self, request: HttpRequest, api: NinjaAPI, **kwargs: Any) -> HttpResponse:
        document = api.get_openapi_schema(path_params=kwargs)
        operations = [
            {
                **operation,
                "request": f"{method.upper()} {path}",
                "arguments": fields_of(_schema(operation.get("requestBody", {})), document),
                "result": fields_of(_schema(operation["responses"].get(200, {})), document),
            }
            for path, methods in document["paths"].items()
            for method, operation in methods.items()
        ]
        context = {"operations": operations, "failures": schemas.failures(), "pages_origin": settings.APP_URL}
        return render(request, "site/rest.html", context)


def _schema(body: schemas.Json) -> Any:
    return body.get("content", {}).get("application/json", {}).get("schema", {})
