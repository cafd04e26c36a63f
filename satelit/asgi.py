"""The one application that the server runs, and the protocol that it speaks. Both import models."""

import os

import django

from satelit.ops import memory

memory.share_one_heap()
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "satelit.settings")
with memory.collector_paused():
    django.setup()

from satelit.server.http_protocol import BoundedHttp  # noqa: E402
from satelit.server.router import Router  # noqa: E402

application = Router()
protocol = BoundedHttp
memory.unload_translations()
memory.spare_the_collector()
