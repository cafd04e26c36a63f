"""A reverse proxy on loopback, with the mistakes that operators make. It forwards to one loopback port."""

import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Proxy:
    def __init__(self, upstream_port):
        self.upstream_port = upstream_port
        self.mend()

    def mend(self):
        self.requests = []
        self.on_request = lambda request: None
        """May change the request's headers, or answer in the server's place with (status, headers, body)."""
        self.on_answer = lambda status, headers, body: (status, headers, body)

    def _forward(self, request, body):
        with closing(HTTPConnection("127.0.0.1", self.upstream_port, timeout=30)) as upstream:
            upstream.request(request.command, request.path, body, dict(request.headers))
            answer = upstream.getresponse()
            return self.on_answer(answer.status, dict(answer.headers), answer.read())

    @contextmanager
    def running(self):
        proxy = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                proxy.requests.append(self.path)
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, headers, body = proxy.on_request(self) or proxy._forward(self, sent)
                if status is None:  # It hangs up.
                    return
                self.send_response_only(status)
                for name, value in (headers | {"content-length": len(body)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_GET

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            self.url = f"http://localhost:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            try:
                yield self
            finally:
                server.shutdown()
