from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

Handler = Callable[[HttpRequest], HttpResponse]


def see_other_after_forms(get_response: Handler) -> Handler:
    """Only 303 obliges a browser to leave the form, and its password, behind (RFC 9700 §4.12)."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if request.method == "POST" and response.status_code == 302:
            response.status_code = 303
        return response

    return middleware
