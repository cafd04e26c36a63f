"""The one application that the server runs."""

import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "satelit.settings")
django.setup()

from satelit.front import Front  # noqa: E402 - it imports models

application = Front()
