from urllib.parse import urlsplit

from django import template
from django.conf import settings

register = template.Library()


@register.simple_tag
def sso_host() -> str | None:
    return urlsplit(settings.SSO_ISSUER).hostname
