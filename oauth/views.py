from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse

from oauth import bearer, discovery, introspection, keys, openid, resources, revocation
from oauth.addresses import visitor_of
from oauth.clients import registration
from oauth.clients.authentication import authenticate
from oauth.errors import Rejection
from oauth.exchange import exchange
from oauth.machine import form_request, machine_endpoint


@machine_endpoint("GET", "HEAD")
def resource_metadata(request: HttpRequest, path: str = "") -> HttpResponse:
    """The bare address describes `/mcp` too: Gemini CLI reads it first, and stops at a mismatch."""
    path = path.rstrip("/")
    resource = resources.own(settings.API_URL + path if path else resources.default_url())
    if resource is None:
        raise Rejection("not_found", "There is no such resource.", status=404)
    return JsonResponse(discovery.resource_metadata(resource))


@machine_endpoint("GET", "HEAD")
def server_metadata(request: HttpRequest) -> HttpResponse:
    return JsonResponse(discovery.server_metadata())


@machine_endpoint("GET", "HEAD")
def jwks(request: HttpRequest) -> HttpResponse:
    return JsonResponse(keys.published())


@machine_endpoint("POST")
def register(request: HttpRequest) -> HttpResponse:
    return JsonResponse(registration.register(request.body, visitor_of(request)), status=201)


@machine_endpoint("POST")
def token(request: HttpRequest) -> HttpResponse:
    return JsonResponse(exchange(form_request(request), visitor_of(request)), headers={"Pragma": "no-cache"})


@machine_endpoint("POST")
def revoke(request: HttpRequest) -> HttpResponse:
    form = form_request(request)
    authenticate(form, visitor_of(request), "revoke")
    revocation.revoke(form)
    return JsonResponse({})


@machine_endpoint("POST")
def introspect(request: HttpRequest) -> HttpResponse:
    return JsonResponse(introspection.introspect(form_request(request)))


@machine_endpoint("GET", "POST")
def userinfo(request: HttpRequest) -> HttpResponse:
    if "Authorization" not in request.headers:
        return JsonResponse({}, status=401, headers={"WWW-Authenticate": "Bearer"})
    try:
        return JsonResponse(openid.userinfo(bearer.credential_in(request.headers["Authorization"])))
    except bearer.BearerError as error:
        return JsonResponse(
            error.fields, status=error.status, headers={"WWW-Authenticate": bearer.header(error.fields)}
        )
