"""Puts a PostgreSQL server further away: a relay on loopback that holds everything back on its way."""

import socket
import statistics
import threading
import time
import timeit
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

import psycopg


def _carry(source, sink, delay):
    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with suppress(OSError):
        while data := source.recv(65536):
            time.sleep(delay)
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


@contextmanager
def distant(database_url, added_seconds):
    """Yields the address of the same database behind the relay."""
    near = urlsplit(database_url)

    class Relay(BaseRequestHandler):
        def handle(self):
            with socket.create_connection((near.hostname, near.port or 5432)) as database:
                back = threading.Thread(target=_carry, args=(database, self.request, added_seconds / 2), daemon=True)
                back.start()
                _carry(self.request, database, added_seconds / 2)
                back.join()

    class Server(ThreadingTCPServer):
        daemon_threads, request_queue_size = True, 64

    with Server(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        credentials = "".join(near.netloc.rpartition("@")[:2])
        try:
            yield near._replace(netloc=f"{credentials}127.0.0.1:{server.server_address[1]}").geturl()
        finally:
            server.shutdown()


def round_trip(database_url):
    with psycopg.connect(database_url, autocommit=True) as database:
        return statistics.median(timeit.repeat(lambda: database.execute("SELECT 1"), number=1, repeat=100))
