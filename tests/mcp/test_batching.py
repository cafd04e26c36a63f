"""Calls that arrive together share their statements, and nothing else."""

import asyncio
import threading
import time
from collections import Counter

import pytest
from django.db import connection, transaction
from django.utils import translation
from hypothesis import given, settings
from hypothesis import strategies as st

from oauth.models import Connection
from plumbing import counters
from plumbing.db import batching
from plumbing.db.statements import Statement
from plumbing.threads import ThreadPool, run_on_loop
from satelit.accounts import api_keys
from satelit.plans import allowances
from satelit.plans.models import Usage
from satelit.plans.snapshots import PlanSnapshot
from satelit_mcp import Caller, tool
from satelit_mcp.endpoint import Endpoint
from tests.support.pending import arriving_together, first_answered

on_postgresql = pytest.mark.skipif(connection.vendor != "postgresql", reason="It needs a database server.")


@tool(read_only=True)
def whose(caller: Caller) -> dict[str, str]:
    """Say who is calling, and in which language."""
    return {"email": caller.email, "language": translation.get_language()}


@pytest.fixture
def together(url):
    return lambda tokens, name="whose": arriving_together(url, tokens, name)


def key_of(user):
    return api_keys.create(user, "Tests")


def test_each_gets_its_own_account_and_a_disconnected_one_gets_none(serve_tools, make_user, mcp_of, together):
    serve_tools(whose)
    people = [make_user(language=language) for language in ("uk", "en", "ro")]
    tokens = [mcp_of(person).token for person in people]
    Connection.objects.get(user=people[1]).end(Connection.Cause.DISCONNECTED)

    for person, call in zip(people * 2, together(tokens * 2), strict=True):
        if person is people[1]:
            assert call.reply()[0] == 401
        else:
            assert call.data() == {"email": person.email, "language": person.language}


def test_twenty_calls_at_once_share_their_read_and_their_write(clock, new_key, together, monkeypatch):
    keys, sent, arows = [new_key() for _ in range(20)], [], Statement.arows
    for call in together(keys, "get_account"):
        call.reply()  # A key's first use is also recorded.
    monkeypatch.setattr(Statement, "arows", lambda self, **values: sent.append(self) or arows(self, **values))
    assert [call.data()["used"]["minute"] for call in together(keys, "get_account")] == [2] * 20
    # PostgreSQL may get the first call's read or write by itself.
    assert len(sent) in ([2] if connection.vendor == "sqlite" else [2, 3, 4])


@pytest.mark.parametrize("limit", ["day", "minute"])
def test_a_limit_that_ends_within_a_batch_is_exact(clock, serve_tools, make_user, set_limits, together, limit):
    serve_tools(whose)
    set_limits("free", **{"day": 100, "minute": 100, limit: 3})
    eager, modest = key_of(make_user()), key_of(make_user())

    replies = [call.data() for call in together([eager, modest] * 2 + [eager] * 4)]

    assert [reply.get("limit") for reply in replies].count(limit) == 3
    assert all("email" in reply for reply in replies[1:4:2])
    assert sorted(Usage.objects.values_list("day_calls", flat=True)) == [2, 3]


@settings(max_examples=60)
@given(
    minute_limit=st.integers(0, 8),
    day_limit=st.integers(0, 8),
    groups=st.lists(st.tuples(st.integers(0, 2), st.integers(1, 5)), min_size=1, max_size=5),
)
def test_a_batch_is_counted_as_its_calls_would_be_one_by_one(make_user, minute_limit, day_limit, groups):
    plan, midnight = PlanSnapshot("any", "Any", 0, {"minute": minute_limit, "day": day_limit}), counters.today().start
    batched, single, other = make_user(), make_user(), make_user()

    async def compare():
        for nth, size in groups:
            minute = counters.Window(midnight + 60 * nth, midnight + 60 * (nth + 1))
            users = [other, *[batched] * size, other]
            _, *at_once, _ = await asyncio.gather(*(allowances.spend_call(user.pk, plan, minute) for user in users))
            one_by_one = [await allowances.spend_call(single.pk, plan, minute) for _ in range(size)]
            assert Counter(at_once) == Counter(one_by_one)

    run_on_loop(compare()).result()
    usage = Usage.objects.values_list("minute", "minute_calls", "day_calls")
    assert list(usage.filter(user=batched)) == list(usage.filter(user=single))


def test_an_account_that_vanishes_before_it_is_counted_fails_no_other_call(serve, make_user, together):
    people = [make_user() for _ in range(3)]

    def delete_the_second(caller):
        if caller.user_id == people[1].pk:
            people[1].delete()
        return True

    serve(Endpoint("/mcp", [whose], sign_in="always", may_use=delete_the_second))
    calls = together([key_of(person) for person in people])

    assert [call.reply()[2]["result"]["isError"] for call in calls] == [False, True, False]
    assert list(Usage.objects.values_list("day_calls", flat=True)) == [1, 1]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="Only SQLite has one lock for all writers.")
def test_a_call_waits_for_the_write_lock_while_the_event_loop_goes_on(mcp, together):
    with transaction.atomic():
        [call] = together([mcp.token], "get_account")
        assert mcp.result("tools/list")["tools"]
        assert not call.is_answered
    assert call.data()["used"]["minute"] == 1


def test_more_keys_than_a_batch_holds_are_all_answered(clock, new_key, together, monkeypatch):
    monkeypatch.setattr(batching, "MOST_KEYS", 2)
    calls = together([new_key() for _ in range(5)], "get_account")
    assert [call.data()["email"] for call in calls] == [f"person{number}@example.com" for number in range(1, 6)]


def test_a_cancelled_call_of_a_tool_interrupts_no_batch():
    async def cancel_the_first():
        has_begun, may_end, fetched = asyncio.Event(), asyncio.Event(), []

        @batching.BatchedFunction
        async def doubled(keys):
            has_begun.set()
            await may_end.wait()
            fetched.extend(keys)
            return {key: 2 * key for key in keys}

        first = asyncio.create_task(doubled.result_for(0))
        await has_begun.wait()
        others = asyncio.gather(*map(doubled.result_for, range(1, 100)))
        first.cancel()
        may_end.set()
        return await others, fetched

    assert run_on_loop(cancel_the_first()).result(20) == (list(range(2, 200, 2)), list(range(100)))


@on_postgresql
def test_an_account_whose_count_is_locked_holds_up_no_other(clock, serve_tools, make_user, together):
    serve_tools(whose)
    people = [make_user() for _ in range(3)]
    keys = [key_of(person) for person in people]
    together(keys[1:2])[0].data()

    with transaction.atomic():
        Usage.objects.select_for_update().get()
        calls = together(keys)
        assert first_answered(calls, 2) == calls[::2]
    assert [call.data()["email"] for call in calls] == [person.email for person in people]
    assert list(Usage.objects.order_by("user").values_list("day_calls", flat=True)) == [1, 2, 1]


def test_slow_calls_hold_up_none_that_came_with_them(serve_tools, new_key, together):
    all_running = threading.Barrier(4, timeout=20)

    @tool(read_only=True)
    def meet(caller: Caller) -> int:
        """Return once all the others are running too."""
        return all_running.wait()

    serve_tools(meet)
    assert sorted(call.data()["result"] for call in together([new_key()] * 4, "meet")) == [0, 1, 2, 3]


def test_a_function_waits_out_a_system_that_has_no_thread_to_give(monkeypatch):
    refusals, start = [RuntimeError()] * 2, threading.Thread.start

    def start_at_the_third_try(thread):
        if thread.name == "scarce" and refusals:
            raise refusals.pop()
        start(thread)

    async def run():
        return await ThreadPool("scarce", size=1).run(lambda: "ran")

    monkeypatch.setattr(threading.Thread, "start", start_at_the_third_try)
    assert (run_on_loop(run()).result(20), refusals) == ("ran", [])


@on_postgresql
def test_after_the_server_ended_its_connections_no_request_fails(app, tokens, serve_tools, together):
    @tool(read_only=True)
    def count(caller: Caller) -> int:
        """Read through the ORM."""
        time.sleep(0.02)
        return Connection.objects.count()

    serve_tools(count)
    assert [call.data() for call in together([tokens["access_token"]] * 4, "count")] == [{"result": 1}] * 4
    with connection.cursor() as cursor:
        cursor.execute("""
            SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
            WHERE datname = current_database() AND pid <> pg_backend_pid()
        """)
    assert app.http.get(app.authorize_url()).status_code == 302
    assert app.http.get("/api/oauth/jwks").status_code == 200
    assert [call.data() for call in together([tokens["access_token"]] * 4, "count")] == [{"result": 1}] * 4
