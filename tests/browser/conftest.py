"""Chromium from PATH, and an app on another loopback port for it to return to."""

import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

from tests.support.app import App

NO_CALLS_HOME = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="package")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "these tests need chromium on PATH"
    # Django takes Playwright's event loop for async code. It is idle while a test's own code runs, and gone before
    # the tests of another package begin.
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        with playwright.chromium.launch(executable_path=program, args=[*NO_CALLS_HOME, LOOPBACK_ONLY]) as launched:
            yield launched


@pytest.fixture
def open_page(chromium, url):
    """Opens a page in a new profile. An error in its console, such as a breach of the policy, fails the test."""
    contexts, errors = [], []

    def open_(**options):
        context = chromium.new_context(base_url=url, **options)
        context.on(
            "console",
            lambda message: message.type == "error" and errors.append((message.location["url"], message.text)),
        )
        context.on("weberror", lambda error: errors.append(error.error))
        contexts.append(context)
        return context.new_page()

    yield open_
    for context in contexts:
        context.close()
    assert errors == []


class _Callback(BaseHTTPRequestHandler):
    """Like many real ones, it redirects again, to a third origin: there a `form-action` policy would stop it."""

    def do_GET(self):
        address = urlsplit(self.path)
        if address.path == "/callback":
            time.sleep(0.3)  # As if it were redeeming the code.
            self.send_response(302)
            self.send_header("Location", f"http://localhost:{self.server.server_port}/done?{address.query}")
        else:
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b'<link rel="icon" href="data:,">')

    def log_message(self, *arguments):
        pass


@pytest.fixture
def local_app(url):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Callback) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield App(url, redirect_uri=f"http://127.0.0.1:{server.server_port}/callback").register(client_name="Notes")
        server.shutdown()
