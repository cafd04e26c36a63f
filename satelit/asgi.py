"""The one application that the server runs, and the protocol that it speaks. Both import models."""

import os

import django

from satelit.operation import memory

memory.share_one_heap()
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "satelit.settings")
django.setup()

from satelit.front import Front  # noqa: E402
from satelit.http_protocol import BoundedHttp  # noqa: E402

application = Front()
protocol = BoundedHttp
