from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from mcp import Caller, ToolError, tool
from satelit.plans.tools import get_account


@tool(read_only=True, trial=True)
def look(caller: Caller, at: int = 0) -> dict[str, int]:
    """Succeed, unless asked to look at nothing."""
    if at < 0:
        raise ToolError("There is nothing there.")
    return {"at": at}


@pytest.fixture(autouse=True)
def _tools_at_noon(serve_tools, clock):
    serve_tools(look, get_account)


def used(mcp):
    counts = mcp.call("get_account")["used"]
    return counts["minute"], counts["day"]


def from_address(stranger, forwarded):
    return stranger.send("tools/call", {"name": "look"}, headers={"X-Forwarded-For": forwarded}).status_code


def test_get_account_shows_the_plan_and_counts_only_toward_the_minute(mcp, user):
    mcp.call("look")
    account = mcp.call("get_account")
    assert (account["email"], account["plan"]) == (user.email, "Satelit Free")
    assert (account["limits"]["minute"], account["limits"]["day"]) == (20, 100)
    assert (account["used"]["minute"], account["used"]["day"]) == (2, 1)


def test_a_spent_minute_is_refused_until_the_next_one(mcp, set_limits, clock, url):
    set_limits("free", minute=2)
    clock.shift(timedelta(seconds=45))
    mcp.call("look")
    mcp.call("look")
    refusal = mcp.refusal("look")
    assert (refusal["status"], refusal["limit"], refusal["retry_after_s"]) == ("limit_reached", "minute", 15)
    assert (refusal["next_plan"], refusal["plans_page"]) == ("Satelit Family", f"{url}/plans/")
    assert "60 calls a minute" in refusal["adds"]
    clock.shift(timedelta(seconds=15))
    assert used(mcp) == (1, 2)


def test_a_spent_day_is_refused_until_local_midnight(app, browser, mcp, set_limits, clock):
    set_limits("free", day=1)
    mcp.call("look")
    refusal = mcp.refusal("look")
    assert (refusal["limit"], refusal["retry_after_s"]) == ("day", 12 * 3600)
    assert used(mcp) == (3, 1)
    clock.shift(timedelta(hours=12, seconds=-1))
    later = app.mcp(app.connect(browser))
    assert later.refusal("look")["retry_after_s"] == 1
    clock.shift(timedelta(seconds=1))
    later.call("look")


@pytest.mark.parametrize("limit", ["minute", "day"])
def test_a_limit_of_zero_admits_nothing_and_none_admits_everything(mcp, set_limits, limit):
    set_limits("free", **{limit: 0})
    assert mcp.refusal("look")["limit"] == limit
    set_limits("free", **{limit: None})
    mcp.call("look")


def test_a_failed_call_counts_only_toward_the_minute(mcp):
    mcp.error("look", at=-1)
    mcp.error("look", at="the sky")
    assert used(mcp) == (3, 0)


@pytest.mark.parametrize("limit", ["minute", "day"])
def test_parallel_calls_from_two_apps_share_one_exact_limit(user, mcp_of, set_limits, limit):
    set_limits("free", **{"minute": None, limit: 12})
    with ThreadPoolExecutor(30) as pool:
        results = pool.map(lambda mcp: mcp.result("tools/call", {"name": "look"}), [mcp_of(user), mcp_of(user)] * 15)
    assert sum(not result["isError"] for result in results) == 12


def test_an_unconfirmed_account_can_only_look_at_itself(make_user, mcp_of, url):
    mcp = mcp_of(make_user(confirmed=False))
    refusal = mcp.refusal("look")
    assert (refusal["status"], refusal["confirm_page"]) == ("confirm_email", f"{url}/accounts/email/")
    assert used(mcp) == (2, 0)


def test_the_trial_is_five_calls_a_day_and_then_a_challenge(stranger, clock):
    stranger.error("look", at=-1)
    assert [stranger.try_call("look").status_code for _ in range(6)] == [200] * 5 + [401]
    assert "error=" not in stranger.try_call("look").headers["www-authenticate"]
    assert stranger.send("tools/list").status_code == 200
    clock.shift(timedelta(hours=12))
    stranger.call("look")


def test_a_forged_forwarded_address_buys_no_new_trial(stranger, settings):
    settings.TRIAL_CALLS = 1
    assert [from_address(stranger, f"203.0.113.{n}") for n in (1, 2)] == [200, 401]


def test_behind_a_proxy_only_the_address_that_it_appended_counts(stranger, settings):
    settings.TRIAL_CALLS, settings.PROXY_HOPS = 1, 1
    assert from_address(stranger, "198.51.100.1, 203.0.113.1") == 200
    assert from_address(stranger, "198.51.100.2, 203.0.113.1:50123") == 401
    assert from_address(stranger, "::ffff:203.0.113.1") == 401
    assert from_address(stranger, "203.0.113.2") == 200


def test_one_ipv6_network_is_one_visitor(stranger, settings):
    settings.TRIAL_CALLS, settings.PROXY_HOPS = 1, 1
    addresses = ("2001:db8:0:1::1", "[2001:db8:0:1::2]:443", "2001:db8:0:2::1")
    assert [from_address(stranger, address) for address in addresses] == [200, 401, 200]


def test_a_hosted_assistants_address_has_a_hundred_trials(stranger, settings):
    settings.TRIAL_CALLS, settings.PROXY_HOPS = 1, 1
    assert [from_address(stranger, "160.79.104.9") for _ in range(101)] == [200] * 100 + [401]
