from django.conf import settings
from django.http import HttpRequest

from satelit.accounts.settings import SignupPolicy


def service(request: HttpRequest) -> dict[str, object]:
    return {
        "service_name": settings.SERVICE_NAME,
        "app_url": settings.APP_URL,
        "api_url": settings.API_URL,
        "signup": SignupPolicy(settings.SIGNUP),
        "contact": settings.CONTACT,
    }
