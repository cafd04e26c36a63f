import re
import socket
import threading
import time

import httpx
import pytest
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.http import StreamingHttpResponse

from plumbing import asgi
from satelit.server import http_protocol, router

HEAD = b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"


@pytest.fixture
def wire(url, monkeypatch):
    monkeypatch.setattr(http_protocol, "HEAD_SECONDS", 0.3)
    monkeypatch.setattr(asgi, "BODY_SECONDS", 0.3)
    with socket.create_connection(("127.0.0.1", settings.ENV.port), timeout=20) as connection:
        yield connection


def until_closed(wire):
    return b"".join(iter(lambda: wire.recv(4096), b""))


@pytest.mark.parametrize("sent", [b"", HEAD, b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"])
def test_a_connection_whose_head_never_ends_is_closed(wire, sent):
    wire.sendall(sent)
    if sent.startswith(b"GET"):
        assert wire.recv(4096).startswith(b"HTTP/1.1 200")
        wire.sendall(HEAD)
    assert b"HTTP/1.1" not in until_closed(wire)


def test_a_body_that_never_ends_gets_408(wire):
    wire.sendall(HEAD + b"Content-Length: 10\r\n\r\n{")
    assert until_closed(wire).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize("ending", [b"", b"\r\n\r\n"])
def test_an_oversized_head_is_refused_whether_or_not_it_ends(wire, monkeypatch, ending):
    monkeypatch.setattr(http_protocol, "HEAD_BYTES", 1000)
    wire.sendall(HEAD + b"Padding: " + b"x" * 1000 + ending)
    assert wire.recv(4096).startswith(b"HTTP/1.1 400")


def test_a_refused_body_that_trickles_on_is_cut_off(wire):
    wire.sendall(HEAD + b"Content-Length: 999999999\r\n\r\n")
    assert wire.recv(4096).startswith(b"HTTP/1.1 413")
    wire.sendall(b"{")
    assert b"HTTP/1.1" not in until_closed(wire)


@pytest.fixture
def answered_before_its_body(wire, monkeypatch):
    """A connection that still owes two bytes of a body, and may be idle for 0.3 seconds."""
    short = property(lambda self: 0.3, lambda self, seconds: None)
    monkeypatch.setattr(http_protocol.BoundedHttp, "timeout_keep_alive", short, raising=False)
    wire.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n")
    assert wire.recv(4096).startswith(b"HTTP/1.1 200")
    return wire


def test_a_connection_whose_body_ended_after_its_reply_is_closed_when_idle(answered_before_its_body):
    answered_before_its_body.sendall(b"{}")
    assert until_closed(answered_before_its_body) == b""


def test_a_request_right_behind_such_a_body_is_not_cut_off_as_idle(answered_before_its_body, monkeypatch):
    monkeypatch.setattr(asgi, "BODY_SECONDS", 10)
    wire = answered_before_its_body
    wire.sendall(b"{}GET /api/oauth/jwks HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n")
    time.sleep(0.4)
    wire.sendall(b"{}")
    assert wire.recv(4096).startswith(b"HTTP/1.1 200")


def test_trailers_are_not_headers(wire):
    chunked = b"Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n0\r\nHost: elsewhere.example\r\n\r\n"
    wire.sendall(b"GET /api/oauth/jwks HTTP/1.1\r\nHost: localhost\r\n" + chunked)
    assert until_closed(wire).startswith(b"HTTP/1.1 200")


def test_oversized_trailers_are_refused(wire, monkeypatch):
    monkeypatch.setattr(http_protocol, "HEAD_BYTES", 1000)
    monkeypatch.setattr(asgi, "BODY_SECONDS", 30)
    wire.sendall(HEAD + b"Transfer-Encoding: chunked\r\nExpect: 100-continue\r\n\r\n")
    assert wire.recv(4096).startswith(b"HTTP/1.1 100")
    wire.sendall(b"0\r\nPadding: " + b"x" * 1000)
    assert wire.recv(4096).startswith(b"HTTP/1.1 400")


def test_a_client_that_stops_reading_frees_the_page_s_thread(wire, monkeypatch):
    finished = threading.Event()

    def long_page(handler, environ, start_response):
        start_response("200 OK", [])
        return StreamingHttpResponse(finished.set() or b"" if last else bytes(2**20) for last in [0] * 64 + [1])

    monkeypatch.setattr(http_protocol, "READ_SECONDS", 1)
    monkeypatch.setattr(WSGIHandler, "__call__", long_page)
    wire.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert finished.wait(20)


@pytest.mark.parametrize("body_comes_later", [False, True])
def test_an_offer_to_upgrade_is_passed_over_and_the_body_is_read(wire, monkeypatch, body_comes_later):
    monkeypatch.setattr(asgi, "BODY_SECONDS", 30)
    body = b'{"jsonrpc":"2.0","id":7,"method":"ping"}'
    head = HEAD + b"Connection: Upgrade, HTTP2-Settings, close\r\nUpgrade: h2c\r\nContent-Length: %d\r\n" % len(body)
    if body_comes_later:
        wire.sendall(head + b"Expect: 100-continue\r\n\r\n")
        assert wire.recv(4096).startswith(b"HTTP/1.1 100")
        wire.sendall(body)
    else:
        wire.sendall(head + b"\r\n" + body)
    assert until_closed(wire).endswith(b'"id":7,"result":{}}')


def test_a_tunnel_is_refused(wire):
    wire.sendall(b"CONNECT localhost:1 HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert until_closed(wire).startswith(b"HTTP/1.1 400")


def test_replies_without_a_body_keep_their_order_on_a_pipelined_connection(wire):
    start = b" HTTP/1.1\r\nHost: localhost\r\n"
    wire.sendall(
        b"HEAD /api/oauth/jwks%s\r\nGET /mcp/nowhere%s\r\nHEAD /healthz%sConnection: close\r\n\r\n" % ((start,) * 3)
    )
    assert re.findall(rb"HTTP/1.1 (\d+)", until_closed(wire)) == [b"200", b"404", b"200"]


def test_clients_that_leave_or_read_nothing_behind_pipelined_requests_keep_no_thread(url):
    request = b"GET /static/admin/js/vendor/xregexp/xregexp.js HTTP/1.1\r\nHost: localhost\r\n\r\n"
    wires = [socket.create_connection(("127.0.0.1", settings.ENV.port)) for _ in range(2 * router.PAGE_THREADS + 4)]
    for number, wire in enumerate(wires):
        wire.sendall(request * 2)
        if number % 2:
            wire.close()
    assert httpx.get(f"{url}/accounts/login/", timeout=20, verify=False).status_code == 200
    for wire in wires:
        wire.close()
