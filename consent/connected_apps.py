"""Connected Apps: where a person sees which apps can act for them, and ends that."""

from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from consent import charts
from oauth import connections
from oauth.models import Connection

PER_PAGE = 25


@require_safe
@never_cache
@login_required
def index(request: HttpRequest) -> HttpResponse:
    page = Paginator(connections.live_of(request.user), PER_PAGE).get_page(request.GET.get("page"))
    rows = [(app, charts.activity_of(app)) for app in map(connections.describe, page)]
    context = {"rows": rows, "page": page, "idle_days": settings.IDLE_LIMIT.days}
    return render(request, "consent/connected_apps.html", context)


@require_POST
@login_required
def disconnect(request: HttpRequest, connection_id: UUID) -> HttpResponse:
    try:
        connection = connections.disconnect(request.user, connection_id)
    except Connection.DoesNotExist:
        raise Http404 from None
    messages.success(request, _("%(app)s is disconnected.") % {"app": connection.client.name})
    return redirect("connected_apps")


@require_POST
@login_required
def disconnect_all(request: HttpRequest) -> HttpResponse:
    connections.end_all(Connection.Cause.DISCONNECTED, request.user.get_username(), user=request.user)
    messages.success(request, _("All apps are disconnected."))
    return redirect("connected_apps")
