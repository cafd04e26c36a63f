import os
import socket
from argparse import ArgumentParser
from contextlib import nullcontext
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connections

from oauth import resources
from satelit.management.base import SatelitCommand
from satelit.ops import listening, memory, metrics, startup
from satelit.plans import perks
from satelit.site.connect import Setup

with memory.without_modules("watchfiles"):  # It is for uvicorn's own reloader, and would cost a worker 2 MB.
    import uvicorn

SHUTDOWN_SECONDS = 60


class Command(SatelitCommand):
    help = "Prepare the database, then serve. SIGTERM lets running requests finish."
    stealth_options = ("listener",)

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default=listening.LOOPBACK, help="address to listen on (default: loopback only)")
        parser.add_argument("--port", type=int, default=settings.ENV.port, help="default: %(default)s")
        parser.add_argument("--workers", type=int, default=1, help="server processes (default: 1)")
        parser.add_argument("--reload", action="store_true", help="for development: restart after every edit")

    def handle(self, *args: Any, host: str, port: int, workers: int, **options: Any) -> None:
        if workers < 1:
            raise CommandError("--workers has to be at least 1.")
        if options["reload"]:
            raise CommandError("run it as `satelit serve --reload`.")  # `satelit.cli` has to act before apps load.
        if (listener := options.get("listener")) is None:
            listening.listen(host, port).close()
        startup.prepare()
        startup.unload_migrations()
        perks.check_needed_plans_exist()
        connections.close_all()
        setup = Setup(resources.default_url())
        self.stdout.write(
            f"{settings.SERVICE_NAME} is at {settings.APP_URL}\n"
            f"  MCP address:  {setup.address}\n"
            f"  Claude Code:  {setup.commands['claude_add']}\n"
        )
        self.stdout.flush()
        with TemporaryDirectory(prefix="satelit-metrics-") if workers > 1 else nullcontext() as shared:
            if shared:
                os.environ[metrics.SHARED_FOLDER_VARIABLE] = shared
            _serve(host, port, workers, listener)


def _serve(host: str, port: int, workers: int, listener: socket.socket | None) -> None:
    options: dict[str, Any] = dict(  # noqa: C408
        app="satelit.asgi:application",
        host=host,
        port=port,
        workers=workers,
        lifespan="on",
        http="satelit.asgi:protocol",
        ws="none",
        log_config=None,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        # Longer than clients and proxies keep a connection, so that they are the ones to close it.
        timeout_keep_alive=125,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        # A worker is killed if it is silent for this long, also while it starts on a busy machine.
        timeout_worker_healthcheck=60,
    )
    if listener:
        uvicorn.Server(uvicorn.Config(**options)).run([listener])
    else:
        uvicorn.run(**options)
