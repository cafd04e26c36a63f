"""The page that refusals point at: what each plan allows."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from satelit.plans.limits import LIMITS
from satelit.plans.models import Plan


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    plans = [
        (plan, [(limit.label, plan.limits.get(name)) for name, limit in LIMITS.items()]) for plan in Plan.objects.all()
    ]
    return render(request, "site/plans.html", {"plans": plans, "time_zone": settings.TIME_ZONE})
