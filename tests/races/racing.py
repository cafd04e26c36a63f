import copy
import threading
from concurrent.futures import ThreadPoolExecutor


def over(lines, client):
    """A copy of the app or MCP client for each line."""
    copies = [copy.copy(client) for _ in lines]
    for each, line in zip(copies, lines, strict=True):
        each.http = line
    return copies


def at_once(clients, method, *arguments, **options):
    start = threading.Barrier(len(clients))

    def send(client):
        start.wait()
        return getattr(client, method)(*arguments, **options)

    with ThreadPoolExecutor(len(clients)) as threads:
        return list(threads.map(send, clients))
