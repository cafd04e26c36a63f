"""The privacy and terms pages."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.safestring import mark_safe
from django.utils.translation import get_language
from django.views.decorators.http import require_safe

from satelit.site.models import LegalText


@require_safe
def page(request: HttpRequest, name: str) -> HttpResponse:
    """Once the operator has written a text, the shipped one is not shown in any language: it may not be true."""
    texts = {each.language: each for each in LegalText.objects.filter(page=name)}
    own = texts.get(get_language() or "") or texts.get(settings.LANGUAGE_CODE) or next(iter(texts.values()), None)
    if own is None:
        return render(request, f"site/{name}.html")
    from markdown_it import MarkdownIt  # Only now, since it costs a worker a megabyte.

    html = mark_safe(MarkdownIt("js-default").disable("image").render(own.text))
    return render(request, "site/legal.html", {"own": own, "html": html})
