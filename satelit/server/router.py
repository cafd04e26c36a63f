"""Where each request goes: MCP and tools over REST to their coroutines, OAuth to its views, and all else to Django.

Django's ASGI handler and middleware would cost ten times as much as a whole MCP call.
"""

import asyncio
import re
from io import BytesIO
from ipaddress import ip_address
from tempfile import TemporaryFile
from typing import IO
from urllib.parse import urlsplit

import orjson
from django.conf import settings
from django.db import DatabaseError

from oauth import cors, discovery, hosts
from plumbing import asgi, threads
from plumbing.asgi import Receive, Reply, Request, Scope, Send
from plumbing.db import quotas, statements
from plumbing.network import visitor_at
from satelit import endpoints
from satelit.middleware import REST_PATH
from satelit.ops import health
from satelit.ops.access_log import Observed
from satelit.rest import replies as rest_replies
from satelit.server import lifespan, oauth_views, rest, uploads
from satelit.server.django_bridge import DjangoBridge
from satelit.site.errors import TOO_LARGE_PATH
from satelit_mcp import executors, scheduler
from satelit_mcp.transport import streamable_http

PAGE_THREADS = 16
FORM_LIMIT = 2**20

# As some load balancers write an address.
_WITH_PORT = re.compile(r"^\[(.+)\](?::\d+)?$|^([\d.]+):\d+$")
_REST_REFERENCE = {f"{REST_PATH}docs", f"{REST_PATH}openapi.json"}


class Router:
    def __init__(self) -> None:
        # A slow page must leave connections for tools and refreshes.
        of_pages = quotas.ConnectionQuota(quotas.ALL_THREADS.size * 5 // 7, within=quotas.ALL_THREADS)
        self._pages = DjangoBridge(threads=PAGE_THREADS, connections=of_pages)
        self._scheme = settings.APP_URL.partition(":")[0]
        self._has_started = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._has_started:
            self._has_started = True
            threads.adopt_running_loop()
            asyncio.get_running_loop().set_default_executor(executors.DefaultExecutor())
            statements.start_watching_for_hangs()
        if scope["type"] == "lifespan":
            await lifespan.serve(receive, send)
            return
        request = Request(scope, receive)
        scope["client"] = (_client_address(scope, request.headers), 0)
        observed = Observed(scope, request.headers, send)
        try:
            await self._route(request, scope, observed)
        except asgi.Abandoned:
            await _send(observed, Reply(408, headers={"connection": "close"}))
        except asgi.Busy as error:
            await _send(observed, _error(503, str(error), asgi.RETRY_AFTER))
        except DatabaseError as error:
            await _send(observed, rest_replies.to_failure(error))
        finally:
            request.release_body()
            observed.finish()

    async def _route(self, request: Request, scope: Scope, send: Send) -> None:
        path = scope["path"].removesuffix("/")
        if path == "/mcp" or path.startswith("/mcp/"):
            scope["route"] = path if path in endpoints.by_path else "other"
            await streamable_http.serve(endpoints.by_path, path, request, send)
        elif path in ("/healthz", "/readyz"):
            scope["route"] = path
            await _send(send, health.ALIVE if path == "/healthz" else await health.readiness())
        elif refusal := _misdirected(request, scope):
            await _send(send, refusal)
        else:
            scope["scheme"] = self._scheme
            await self._route_by_path(request, scope, send)

    async def _route_by_path(self, request: Request, scope: Scope, send: Send) -> None:
        if scope["path"].startswith(REST_PATH) and scope["path"] != REST_PATH:
            scope["path"] = scope["path"].removesuffix("/")
        is_rest = scope["path"].startswith(REST_PATH) and scope["path"] not in _REST_REFERENCE
        view = oauth_views.at(scope["path"])
        is_for_admin = uploads.is_for_admin(scope)
        is_large_form = not (is_rest or view or is_for_admin) and uploads.may_have_files_over(FORM_LIMIT, request)
        # Read here, a slow body holds no thread, and a chunked one gets the length that WSGI needs.
        if is_for_admin and await self._may_open(scope):
            await self._serve_upload(request, scope, send, uploads.LIMIT)
        elif is_large_form and (account := await uploads.sender_of(request)):
            async with scheduler.hold_slots(uploads.slot_limits_of(account), request):
                await self._serve_upload(request, scope, send, settings.UPLOAD_BYTES)
        elif not await request.read_body(FORM_LIMIT):
            await self._refuse_size(request, scope, send, FORM_LIMIT, f"The body is over {FORM_LIMIT} bytes.")
        elif view:
            await oauth_views.serve(view, scope, request.body, send)
        elif is_rest:
            await rest.serve(request, scope, send)
        else:
            await self._serve_page(request, scope, BytesIO(request.body), send)

    async def _serve_page(self, request: Request, scope: Scope, body: IO[bytes], send: Send) -> None:
        # One address takes at most half of the threads, however slowly it reads.
        visitor = visitor_at(request.address)
        async with scheduler.hold_slots(((("pages", visitor), visitor.allowance(PAGE_THREADS // 2)),), request):
            await self._pages.serve(scope, body, send)

    async def _serve_upload(self, request: Request, scope: Scope, send: Send, limit: int) -> None:
        with TemporaryFile() as file:
            if await uploads.receive_into(file, request, limit):
                await self._serve_page(request, scope, file, send)
            else:
                await self._refuse_size(request, scope, send, limit, f"An upload may have {limit >> 20} MiB.")

    async def _refuse_size(self, request: Request, scope: Scope, send: Send, limit: int, message: str) -> None:
        if "text/html" in request.headers.get("accept", ""):
            page = {**scope, "method": "GET", "path": TOO_LARGE_PATH, "upload_limit": limit}
            await self._serve_page(request, page, BytesIO(), send)
        else:
            await _send(send, _error(413, message))

    async def _may_open(self, scope: Scope) -> bool:
        """Django decides, by the page's own checks, before a byte of the body is taken."""
        statuses = []

        async def note(event: Scope) -> None:
            statuses.append(event.get("status"))

        await self._pages.serve({**scope, "method": "HEAD"}, BytesIO(), note)
        return 200 in statuses


def _misdirected(request: Request, scope: Scope) -> Reply | None:
    if scope["path"] == "/metrics":
        # A scraper names a worker by its own address. The token is the guard.
        request.headers["host"] = urlsplit(settings.APP_URL).netloc
        scope["headers"] = [(name.encode(), value.encode("latin-1")) for name, value in request.headers.items()]
    host = request.headers.get("host", "")
    if not hosts.serves_app(host) and not hosts.serves_api(host):
        return _error(400, f"Unknown Host. This server is at {settings.APP_URL} (SATELIT_APP_URL).")
    if not _belongs_on(host, scope["path"]):
        return _error(404, "This address is not served on this host.")
    return None if scope["query_string"].isascii() else _error(400, "The query is not URL-encoded.")


def _belongs_on(host: str, path: str) -> bool:
    # Clients of 2025-03-26 look for the first on the MCP host; the API's reference page needs the second.
    if path.startswith(("/.well-known/oauth-authorization-server", settings.STATIC_URL)):
        return True
    if settings.PRIVATE and path.removesuffix("/") in _REST_REFERENCE:
        return True  # The reference needs a sign-in, and a browser has one only on the pages' host.
    is_api = path.startswith((discovery.RESOURCE_METADATA_PATH, REST_PATH))
    return hosts.serves_api(host) if is_api else hosts.serves_app(host)


def _client_address(scope: Scope, headers: dict[str, str]) -> str:
    """Each of our proxies appends one address. Whatever stands further left, the client wrote itself."""
    peer: str = scope["client"][0] if scope.get("client") else ""
    if not settings.PROXY_HOPS:
        return peer
    try:
        forwarded = headers["x-forwarded-for"].split(",")[-settings.PROXY_HOPS].strip()
        return str(ip_address(_WITH_PORT.sub(r"\1\2", forwarded)))
    except (LookupError, ValueError):
        return peer


def _error(status: int, description: str, headers: dict[str, str] | None = None) -> Reply:
    """The body is an error to an OAuth client and to a REST client alike."""
    as_oauth, as_rest = (
        ("temporarily_unavailable", "unavailable") if status == 503 else ("invalid_request", "bad_request")
    )
    body = {"error": as_oauth, "error_description": description, "status": as_rest, "message": description}
    return Reply(status, orjson.dumps(body), headers or {})


async def _send(send: Send, reply: Reply) -> None:
    await reply.send(send, cors.ON_EVERY_REPLY)
