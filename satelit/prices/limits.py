from django.utils.translation import gettext_lazy as _

from mcp import Limit

PAGES = Limit("pages", _("pages of a search"), (1, 5, 20), least=1)
RESULTS = Limit("results", _("products on a page"), (5, 20, 20), least=1)
