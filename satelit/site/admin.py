from django.contrib import admin

from satelit.site.models import LegalText

admin.site.register(LegalText, list_display=["page", "language"])
