from typing import Any

from django import template
from django.conf import settings
from django.urls import reverse
from django.utils.html import format_html

from satelit import endpoints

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


@register.simple_tag
def get_apps_settings_menu() -> list[tuple[str, str]]:
    """The entries that tool apps add, as a view's name and a label."""
    return [entry for urls in endpoints.app_modules("urls") for entry in getattr(urls, "SETTINGS_MENU", {}).items()]
