"""`/readyz`. Its sibling `/healthz` is answered by the event loop alone. Both work whatever the `Host`."""

import orjson
from django.db import DatabaseError, InterfaceError, connections

from mcp.http import Reply
from oauth.outages import RETRY_AFTER
from oauth.prepared import Statement
from satelit import schedule

ALIVE = Reply(200, b'{"status":"ok"}')
DOWN = Reply(503, b'{"database":"down"}', dict(RETRY_AFTER))
PATIENCE = 5

_PROBE = Statement("SELECT 1 FROM oauth_signingkey LIMIT 1")


def readiness() -> Reply:
    """A stopped scheduler is reported, but is no reason to send this worker's requests elsewhere."""
    try:
        _PROBE.rows()
        scheduler = "running" if schedule.is_running() else "stopped"
    except (DatabaseError, InterfaceError):
        connections["default"].close()
        return DOWN
    return Reply(200, orjson.dumps({"database": "ok", "scheduler": scheduler}))
