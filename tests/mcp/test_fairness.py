"""No account and no tool can take a worker from the others, and no call lasts or grows without end."""

import json
import logging
import threading
import time
from collections import Counter
from dataclasses import replace
from http.client import IncompleteRead
from ipaddress import ip_network

import httpx
import pytest
from django.db import connection, transaction

from satelit.accounts.models import User
from satelit.plans.models import Usage
from satelit.plans.tools import get_account
from satelit.server import http_protocol
from satelit_mcp import Caller, scheduler, slots, tool
from satelit_mcp.endpoint import Endpoint
from satelit_mcp.transport import overload
from tests.support.installation import eventually
from tests.support.mcp_client import McpClient
from tests.support.pending import first_answered, over_mcp, over_rest, used_connection

on_postgresql = pytest.mark.skipif(connection.vendor != "postgresql", reason="It needs a database server.")
both_doors = pytest.mark.parametrize("send", [over_mcp, over_rest])


@tool(read_only=True)
def count_people(caller: Caller) -> int:
    """Read through the ORM."""
    return User.objects.count()


class Hanging:
    """Tools that hang until the test ends, and who has begun them."""

    def __init__(self):
        self.released, self.begun, self.ended = threading.Event(), [], []

    def tool(self, name="hang", *, holds_connection=False, **options):
        def function(caller: Caller, note: str = "") -> str:
            """Hang."""
            if holds_connection:
                User.objects.count()
            self.begun.append((caller.user_id, note[:10]))
            self.released.wait(60)
            self.ended.append(note[:10])
            return "done"

        function.__name__ = name
        return tool(read_only=True, **options)(function)

    def has_begun(self, number):
        eventually(lambda: len(self.begun) >= number, seconds=20)


@pytest.fixture
def hanging(set_limits):
    set_limits("pro", minute=None, day=None)
    yield (tools := Hanging())
    tools.released.set()
    eventually(lambda: len(tools.ended) == len(tools.begun))


def admitted(number):
    eventually(lambda: sum(Usage.objects.values_list("minute_calls", flat=True)) >= number, seconds=20)
    time.sleep(0.1)  # From the count to a place, or to the wait for one.


@both_doors
def test_an_account_runs_four_calls_at_once_and_the_rest_in_turn(clock, url, serve_tools, hanging, new_key, send):
    serve_tools(hanging.tool(), get_account)
    key = new_key()
    calls = [send(url, key, "hang") for _ in range(7)]
    admitted(7)
    assert len(hanging.begun) == 4
    assert McpClient(f"{url}/mcp", key).call("get_account")["used"]["day"] == 7
    hanging.released.set()
    assert [call.reply()[0] for call in calls] == [200] * 7


def test_an_address_without_an_account_is_held_to_four_and_a_shared_network_to_more(
    url, serve_tools, hanging, settings
):
    settings.PROXY_HOPS, settings.TRIAL_CALLS, settings.SHARED_NETWORKS = 1, 100, [ip_network("2001:db8:fa::/48")]
    serve_tools(hanging.tool(trial=True))
    calls = [
        over_mcp(url, None, "hang", headers={"X-Forwarded-For": address}, note=note)
        for note, address in [("single", "192.0.2.7"), ("shared", "2001:db8:fa::7")] * 6
    ]
    hanging.has_begun(10)
    assert Counter(note for _, note in hanging.begun) == {"single": 4, "shared": 6}
    hanging.released.set()
    assert [call.reply()[2]["result"]["isError"] for call in calls] == [False] * 12


def test_a_tool_that_hangs_for_many_accounts_leaves_other_tools_refresh_and_pages_free(
    clock, url, serve_tools, hanging, new_key, app, browser, tokens, mcp
):
    serve_tools(hanging.tool(holds_connection=True), count_people)
    keys = [new_key() for _ in range(8)]
    calls = [send(url, key, "hang") for key in keys for send in (over_mcp, over_rest) * 3]
    admitted(48)

    assert mcp.call("count_people") == {"result": 9}
    assert app.refresh(tokens["refresh_token"]).status_code == 200
    assert browser.open("/settings/apps/").status_code == 200
    assert httpx.get(f"{url}/readyz", verify=False).status_code == 200
    most = scheduler.TOOLS_CONNECTIONS.size if connection.vendor == "postgresql" else scheduler.THREADS
    assert len(hanging.begun) == most // 2
    hanging.released.set()
    assert [call.reply()[0] for call in calls] == [200] * 48


@both_doors
@pytest.mark.parametrize(
    ("bound", "value", "note"),
    [
        ("MOST_WAITING_EACH", 2, ""),
        ("MOST_WAITING", 2, ""),
        ("MOST_BYTES_WAITING_EACH", 25_000, "x" * 10_000),
        ("MOST_BYTES_WAITING", 25_000, "x" * 10_000),
    ],
    ids=lambda value: str(value)[:24],
)
def test_beyond_the_bounds_on_waiting_the_answer_is_a_quick_503_that_costs_nothing(
    clock, url, serve_tools, hanging, new_key, monkeypatch, send, bound, value, note
):
    monkeypatch.setattr(slots, bound, value)
    serve_tools(hanging.tool())
    key = new_key()
    calls = [send(url, key, "hang", note=note) for _ in range(4 + 2 + 3)]
    refused = first_answered(calls, 3)
    assert [(status, headers["retry-after"]) for status, headers, _ in (each.reply() for each in refused)] == [
        (503, "5")
    ] * 3
    hanging.released.set()
    assert [call.reply()[0] for call in calls if call not in refused] == [200] * 6
    assert Usage.objects.get().day_calls == 6


@both_doors
@pytest.mark.parametrize("is_kept", [False, True])
def test_a_full_worker_refuses_the_senders_that_have_their_share_and_no_other(
    clock, url, serve_tools, hanging, new_key, monkeypatch, send, is_kept
):
    monkeypatch.setattr(overload, "MOST_UNDER_WAY", 6)
    monkeypatch.setattr(overload, "NEARLY_FULL", 4)
    serve_tools(hanging.tool(), count_people)
    greedy, modest, new = (new_key() for _ in range(3))
    calls = [send(url, key, "hang") for key in [greedy] * 5 + [modest]]
    admitted(6)

    connection = used_connection(url) if is_kept else None
    refused = send(url, greedy, "hang", connection=connection).connection
    response = refused.getresponse()
    body = json.loads(response.read())
    assert (response.status, response.headers["retry-after"]) == (503, "5")
    assert (body["error"] if send is over_mcp else body)["message"] == slots.TOO_MANY_WAITING
    assert [send(url, key, "count_people").reply()[0] for key in (modest, new)] == [200, 200]
    hanging.released.set()
    assert [call.reply()[0] for call in calls] == [200] * 6
    assert send(url, greedy, "count_people", connection=refused).reply()[0] == 200
    assert sorted(Usage.objects.values_list("minute_calls", flat=True)) == [1, 2, 6]


def test_requests_whose_bodies_have_not_arrived_do_not_fill_a_worker(url, serve_tools, new_key, monkeypatch):
    monkeypatch.setattr(overload, "MOST_UNDER_WAY", 1)
    serve_tools(count_people)
    key, slow = new_key(), used_connection(url)
    slow.request("POST", "/mcp", b"{", {"Content-Length": "10", "Authorization": f"Bearer {key}"})
    assert [over_mcp(url, key, "count_people").reply()[0] for _ in range(2)] == [200, 200]
    slow.close()


@both_doors
def test_a_waiting_call_whose_client_has_gone_never_runs(clock, url, serve_tools, hanging, new_key, send):
    serve_tools(hanging.tool())
    key = new_key()
    running = [send(url, key, "hang") for _ in range(4)]
    hanging.has_begun(4)
    gone, stays = send(url, key, "hang", note="gone"), send(url, key, "hang", note="stays")
    admitted(6)
    gone.close()
    eventually(lambda: Usage.objects.get().day_calls == 5)
    hanging.released.set()
    assert [call.reply()[0] for call in (*running, stays)] == [200] * 5
    assert sorted(hanging.ended) == ["", "", "", "", "stays"]


def test_a_call_past_its_time_fails_clearly_and_the_log_names_the_tool(
    clock, url, serve_tools, hanging, user, mcp, rest_of, caplog
):
    serve_tools(hanging.tool(timeout=0.2), count_people)
    assert "hang did not finish within 0.2 seconds" in mcp.error("hang")
    over_rest = rest_of(user).post("hang")
    assert (over_rest.status_code, "hang did not finish" in over_rest.json()["message"]) == (504, True)
    errors = [record.getMessage() for record in caplog.records if record.levelno == logging.ERROR]
    assert errors == ["hang did not finish within 0.2 seconds"] * 2
    assert Usage.objects.get().day_calls == 2  # Their threads go on, and may write.


def test_an_account_whose_calls_are_stuck_can_use_other_tools_but_takes_no_more_threads(serve_tools, hanging, mcp):
    serve_tools(hanging.tool(timeout=0.1), count_people)
    assert ["did not finish" in mcp.error("hang") for _ in range(4)] == [True] * 4
    assert "was not started" in mcp.error("hang")
    assert Usage.objects.get().day_calls == 4
    assert (mcp.call("count_people"), len(hanging.begun)) == ({"result": 1}, 4)


def test_readiness_fails_while_stuck_threads_leave_none_free(url, serve_tools, hanging, new_key):
    def readiness():
        return httpx.get(f"{url}/readyz", verify=False)

    serve_tools(hanging.tool("hang", timeout=2), hanging.tool("hang_too", timeout=2), get_account)
    calls = [over_mcp(url, key, name) for key in [new_key() for _ in range(5)] for name in ("hang", "hang_too") * 2]
    hanging.has_begun(scheduler.THREADS)
    assert [call.reply()[2]["result"]["isError"] for call in calls] == [True] * 20
    assert (readiness().status_code, readiness().json()) == (503, {"tools": "stuck"})
    assert McpClient(f"{url}/mcp", new_key()).call("get_account")
    hanging.released.set()
    eventually(lambda: readiness().status_code == 200)


@pytest.mark.parametrize("begins_after", [0, 0.6])
def test_a_call_past_its_time_loses_its_transaction_and_its_locks(serve_tools, hanging, user, mcp, begins_after):
    ended = threading.Event()

    @tool(timeout=0.5)
    def rename(caller: Caller) -> str:
        """Hang in a transaction."""
        time.sleep(begins_after)
        try:
            with transaction.atomic():
                User.objects.update(language="uk")
                hanging.released.wait(60)
                User.objects.update(browser_language="uk")
        finally:
            ended.set()
        return "done"

    serve_tools(rename)
    assert "did not finish" in mcp.error("rename")
    time.sleep(begins_after)
    with transaction.atomic():
        User.objects.select_for_update().get()
    hanging.released.set()
    assert ended.wait(20)
    assert "uk" not in User.objects.values_list("language", "browser_language").get()


@on_postgresql
def test_a_write_tool_that_only_waits_holds_no_connection(url, serve_tools, hanging, new_key):
    serve_tools(replace(hanging.tool(), read_only=False))
    calls = [over_mcp(url, key, "hang") for key in [new_key(), new_key()] * 4]
    hanging.has_begun(8)
    hanging.released.set()
    assert [call.reply()[0] for call in calls] == [200] * 8


@on_postgresql
def test_what_a_tool_sets_in_its_session_lasts_for_its_call_and_reaches_no_other(serve_tools, job_threads, mcp):
    @tool(long=True)
    def wander(caller: Caller) -> int:
        """Change the session, report, and rely on the change."""
        connection.cursor().execute("SET search_path = nowhere; CREATE TEMPORARY TABLE scratch AS SELECT 7")
        caller.progress(1)
        return connection.cursor().execute("SELECT * FROM scratch").fetchone()[0]

    serve_tools(wander, count_people)
    assert mcp.call("wander") == {"result": 7}
    assert [mcp.call("count_people") for _ in range(16)] == [{"result": 1}] * 16


def test_a_slow_may_use_holds_up_only_its_own_account(url, serve, hanging, new_key):
    slow, other = new_key(language="ro"), new_key()
    serve(
        Endpoint(
            "/mcp",
            [count_people],
            sign_in="always",
            may_use=lambda caller: caller.language == "en" or hanging.released.wait(60),
        )
    )
    calls = [over_mcp(url, slow, "count_people") for _ in range(24)]
    assert over_mcp(url, other, "count_people").data() == {"result": 2}
    hanging.released.set()
    assert [call.reply()[0] for call in calls] == [200] * 24


@tool(read_only=True)
def repeat(caller: Caller, times: int, listed: bool = False) -> dict[str, str | list[str]]:
    """Give a long result."""
    return {"text": ["x"] * times if listed else "x" * times}


def test_a_result_over_the_endpoints_limit_is_an_error(serve, serve_tools, mcp, user, rest_of):
    serve_tools(repeat)
    assert len(mcp.call("repeat", times=7 << 20)["text"]) == 7 << 20
    assert f"over {8 << 20} bytes" in mcp.error("repeat", times=8 << 20)
    serve(Endpoint("/mcp", [repeat], result_limit=1000))
    assert "The result of repeat is over 1000 bytes" in mcp.error("repeat", times=300, listed=True)
    assert "over 1000 bytes" in rest_of(user).post("repeat", json={"times": 1000}).json()["message"]


@pytest.mark.parametrize(("bound", "value"), [("READ_SECONDS", 1), ("MANY_UNREAD_BYTES", 1), ("MOST_UNREAD_BYTES", 1)])
def test_a_reply_that_nobody_reads_is_dropped(url, serve_tools, new_key, monkeypatch, bound, value):
    monkeypatch.setattr(http_protocol, bound, value)
    serve_tools(repeat)
    unread = []
    for _ in range(2):
        unread.append(over_mcp(url, new_key(), "repeat", times=7 << 20))
        first_answered(unread, len(unread))
    time.sleep(0 if bound == "MOST_UNREAD_BYTES" else 2.2)
    with pytest.raises((ConnectionError, IncompleteRead)):
        unread[0].reply()
    unread[1].close()


def test_a_tool_that_exits_ends_only_its_call(serve_tools, mcp):
    @tool()
    def leave(caller: Caller) -> str:
        """End the process."""
        raise SystemExit(3)

    serve_tools(leave, count_people)
    assert "leave" in mcp.error("leave")
    assert mcp.call("count_people") == {"result": 1}


@pytest.mark.parametrize("timeout", [0, -1, float("inf"), float("nan")])
def test_a_timeout_has_to_be_a_real_time(timeout):
    with pytest.raises(ValueError, match="positive number of seconds"):
        tool(timeout=timeout)
