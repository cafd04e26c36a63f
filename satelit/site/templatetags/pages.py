from typing import Any

from django import template
from django.conf import settings
from django.urls import reverse
from django.utils.html import format_html

register = template.Library()


@register.simple_tag
def get_service_name() -> str:
    return settings.SERVICE_NAME


@register.inclusion_tag("parts/icon.html")
def icon(name: str) -> dict[str, str]:
    return {"name": name}


@register.simple_tag(takes_context=True)
def link_to(context: Any, view_name: str) -> str:
    """The attributes of a menu's link."""
    is_current = context["request"].resolver_match.view_name == view_name
    return format_html('href="{}" aria-current="{}"', reverse(view_name), "page" if is_current else "false")
