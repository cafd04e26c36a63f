"""One worker that is sent twice as many calls a second as it can serve.

    python -m tests.bench.saturation [--databases SQLite PostgreSQL] [--rounds 5] [--seconds 3]

The calls read through the ORM, and come from 32 accounts. They are sent on a schedule, on open connections as a proxy
keeps them, whether or not earlier ones are answered. The worker's best rate is that of 32 connections which each wait
for their reply. The machine's speed drifts, so it is measured before and after each round.
"""

import asyncio
import gc
import re
import resource
import statistics
import time
from collections import defaultdict, deque
from itertools import cycle
from urllib.parse import urlsplit

import uvloop

from tests.bench.harness import rounds, service
from tests.bench.harness.crowd import ACCOUNTS, Crowd

LEAST_SHARE = 0.9
CONNECTIONS = 2000
FILLING_SECONDS = 2
"""The start of a round, in which the queue fills, is not counted."""

_LENGTH = re.compile(rb"content-length: (\d+)")


def as_bytes(load):
    """An HTTP library would cost more than the server."""
    address = urlsplit(load.url)
    for token, body in load.requests:
        headers = load.headers | {"Host": address.netloc, "Authorization": f"Bearer {token}"}
        lines = [f"{name}: {value}" for name, value in (headers | {"Content-Length": len(body)}).items()]
        yield "\r\n".join([f"POST {address.path} HTTP/1.1", *lines, "", body]).encode()


class Connection(asyncio.Protocol):
    def __init__(self, idle, replies):
        self._idle, self._replies, self._received = idle, replies, b""

    def connection_made(self, transport):
        self.transport = transport
        self._idle.append(self)

    def send(self, request, due_at):
        self._due_at = due_at
        self.transport.write(request)

    def data_received(self, data):
        self._received += data
        head, _, body = self._received.partition(b"\r\n\r\n")
        if (length := _LENGTH.search(head)) and len(body) == int(length[1]):
            self._replies.append((self._due_at, time.monotonic(), int(head[9:12]), body))
            self._received = b""
            self._idle.append(self)


async def send_on_schedule(load, rate, seconds):
    """By status, how long each reply took."""
    requests, idle, replies = cycle(as_bytes(load)), [], deque()
    for _ in range(CONNECTIONS):
        connect = asyncio.get_running_loop().create_connection
        await connect(lambda: Connection(idle, replies), "127.0.0.1", urlsplit(load.url).port)
    began, sent = time.monotonic(), 0
    while (passed := time.monotonic() - began) < FILLING_SECONDS + seconds:
        while idle and sent < passed * rate:
            idle.pop().send(next(requests), due_at=began + sent / rate)
            sent += 1
        await asyncio.sleep(0.002)
    async with asyncio.timeout(60):
        while len(replies) < sent:
            await asyncio.sleep(0.05)
    for connection in idle:
        connection.transport.close()
    waits = defaultdict(list)
    for due_at, answered_at, status, body in replies:
        assert status == 503 or all(text.encode() in body for text in load.expected), body
        if 0 < answered_at - began - FILLING_SECONDS < seconds:
            waits[status].append(answered_at - due_at)
    return waits


def measure(load, options):
    """Medians of the best rate, the share of it that is served, the refusals a second, and two waits."""
    load.run(1)
    best, figures = load.run(1).rate, []
    for _ in range(options.rounds):
        waits = uvloop.run(send_on_schedule(load, 2 * best, options.seconds))
        before, best = best, load.run(1).rate
        served, refused = (len(waits[status]) / options.seconds for status in (200, 503))
        typical = [statistics.median(waits[status] or [0]) for status in (200, 503)]
        figures.append([before, served / statistics.mean([before, best]), refused, *typical])
    return [statistics.median(each) for each in zip(*figures, strict=True)]


def main():
    parser = rounds.parser(__doc__, timed=False)
    parser.add_argument("--databases", nargs="+", choices=service.DATABASES, default=service.DATABASES)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=3)
    options, rows = parser.parse_args(), []
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    gc.disable()  # Its pauses would make the calls go out in bursts.
    rounds.print_conditions()
    for database in options.databases:
        with service.serving(database, SATELIT_APPS="tests.bench.notes_app") as satelit:
            best, share, refused, *waits = measure(Crowd(satelit).note_lists(ACCOUNTS), options)
        met = f"{LEAST_SHARE:.0%}, {'met' if share >= LEAST_SHARE else 'missed'}"
        milliseconds = [f"{each * 1e3:,.0f}" for each in waits]
        rows.append([database, f"{best:,.0f}", f"{share:.0%}", met, f"{refused:,.0f}", *milliseconds])
    columns = ["Database", "Best rate", "Served, of that", "Target", "Refused/s", "A result's ms", "A refusal's ms"]
    rounds.print_table(columns, rows)


if __name__ == "__main__":
    main()
