"""One line for each event, on standard error, with the id of the request that caused it."""

import re
from collections.abc import MutableMapping
from contextvars import ContextVar
from typing import Any

from satelit.ops import memory

with memory.without_modules("rich", "greenlet"):  # They would cost a worker 5 MB.
    import structlog

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

# No code here logs a credential. This pattern catches one that appears in a path or in an exception's text.
_CREDENTIAL = re.compile(
    r"\bsat_[\w-]{20,}|\beyJ[\w-]+\.[\w-]+\.[\w-]*|\b[0-9a-f]{32}_[\w.-]{40,}"
    r"|(?<=/confirm-email/)[^/\s]+|(?<=/reset/key/)[^/\s]+"
)

Event = MutableMapping[str, Any]


def _with_request_id(logger: object, method: str, event: Event) -> Event:
    if known := request_id.get():
        event["request_id"] = known
    return event


def _without_credentials(logger: object, method: str, event: Event) -> Event:
    return {
        key: _CREDENTIAL.sub("[hidden]", value) if isinstance(value, str) else value for key, value in event.items()
    }


def _on_one_line(logger: object, method: str, event: Event) -> Event:
    """Escapes control characters, so that text from a request cannot forge a log line."""
    event["event"] = "".join(char if char.isprintable() else repr(char)[1:-1] for char in event["event"])
    return event


def configuration(*, as_json: bool, level: str, apps: list[str]) -> dict[str, Any]:
    text = [
        _on_one_line,
        structlog.dev.ConsoleRenderer(0, colors=False, exception_formatter=structlog.dev.plain_traceback),
    ]
    formatter = {
        "()": structlog.stdlib.ProcessorFormatter,
        "foreign_pre_chain": [
            structlog.processors.TimeStamper("iso"),
            structlog.stdlib.add_log_level,
            structlog.stdlib.add_logger_name,
            structlog.stdlib.ExtraAdder(["method", "route", "status", "ms", "address"]),
            _with_request_id,
            structlog.processors.format_exc_info,
        ],
        "processors": [
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            _without_credentials,
            *([structlog.processors.JSONRenderer()] if as_json else text),
        ],
    }
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"line": formatter},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
        # Libraries stay at `warning`: below it Authlib, for one, logs whole tokens.
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "django": {"handlers": [], "level": "WARNING"},
            "django.request": {"level": "ERROR"},
            # Anyone can cause these, each with a traceback. The request's own line has its status.
            "django.security": {"level": "CRITICAL"},
            "django.security.csrf": {"level": "WARNING"},
            "authlib": {"level": "WARNING"},
            # The pool warns of each failed attempt to connect. The request that needed the connection logs the cause.
            "psycopg.pool": {"level": "ERROR"},
            **{
                package: {"level": level.upper()}
                for package in ("satelit", "oauth", "satelit_mcp", "consent", "plumbing", *apps)
            },
        },
    }
