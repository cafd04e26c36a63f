import re
import time
from datetime import timedelta
from types import ModuleType, SimpleNamespace
from unittest import mock

import pytest
from allauth.mfa.models import Authenticator
from django.contrib.auth.hashers import get_hasher
from django.core.management import CommandError
from django.db import OperationalError
from django.urls import path
from ninja import Router

from consent import activity as activity_page
from oauth import activity, pruning
from oauth.audit import reading
from oauth.models import AuditEntry, Connection
from oauth.models.audit import AuditManager, NewEntry
from satelit import tool_apps
from satelit.rest import api
from satelit_mcp import Caller, Refusal, ToolError, tool
from tests.admin.pages import act
from tests.support.browser import PASSWORD, Page
from tests.support.mcp_client import McpClient

pytestmark = pytest.mark.usefixtures("ran")

ACTIVITY = "/settings/activity/"


def test_each_call_is_there_with_who_how_and_its_outcome_but_no_argument(
    url, clock, app, connect, make_key, user, rest_of, job_threads, trail
):
    mcp, by_key = (
        app.mcp(connect(access="chosen", tools=["look", "write", "rebuild"])),
        McpClient(f"{url}/mcp", make_key()),
    )
    rest = rest_of(user)
    for step in (
        lambda: mcp.call("look", note="a secret"),
        lambda: mcp.call("write", note="a secret"),
        lambda: mcp.error("write", note=["a secret"]),
        lambda: mcp.refusal("erase"),
        lambda: mcp.call("rebuild"),
        lambda: by_key.result("resources/read", {"uri": "notes://secret"}),
        lambda: rest.post("look"),
        lambda: rest.get("export"),
    ):
        clock.shift(timedelta(seconds=1))
        step()
    entries = [entry for entry in trail() if entry["event"] == "call"]
    assert [(entry["via"], entry["tool"], entry["outcome"]) for entry in entries] == [
        ("Shopping Assistant", "look", "ok"),
        ("Shopping Assistant", "write", "ok"),
        ("Shopping Assistant", "write", "error"),
        ("Shopping Assistant", "erase", "not_allowed"),
        ("Shopping Assistant", "rebuild", "ok"),
        ("Till", "notes", "ok"),
        ("Tests", "look", "ok"),
        ("Tests", "export", "bulk_access_required"),
    ]
    assert all(entry["email"] == user.email and entry["duration_ms"] >= 0 for entry in entries)
    assert entries[0]["time"].endswith(":00:01.000+00:00")
    assert "secret" not in str(list(AuditEntry.objects.values()))


def test_a_change_is_committed_as_started_before_it_runs_or_does_not_run(serve_tools, mcp, trail, monkeypatch):
    seen = []

    @tool()
    def write(caller: Caller) -> str:
        """Look at the trail."""
        seen.extend(AuditEntry.objects.filter(tool="write").values_list("outcome", flat=True))
        raise ToolError("No.")

    async def is_away(manager, entry):
        raise OperationalError

    serve_tools(write)
    mcp.error("write")
    assert (seen, trail(fields="tool outcome")[-1]) == (["started"], ("write", "error"))
    monkeypatch.setattr(AuditManager, "ainsert_one", is_away)
    assert (mcp.try_call("write").status_code, seen) == (503, ["started"])


def test_an_outage_at_the_flush_loses_nothing(mcp, trail):
    mcp.call("look")
    with mock.patch.object(AuditManager, "insert", side_effect=OperationalError), pytest.raises(OperationalError):
        activity.flush()
    assert trail(fields="tool") == [(None,), ("look",)]


def test_approvals_endings_keys_and_changes_to_sign_in_are_there(connect, make_key, browser, user, trail):
    connect(access="read")
    for _ in range(2):
        browser.submit(browser.open("/settings/apps/"), action="/access/", access="chosen", tools=["look"])
    browser.submit(browser.open("/settings/apps/"), action="/disconnect/")
    make_key()
    browser.submit(browser.open("/settings/keys/"), action="/revoke/")
    new = "a longer walk by the river"
    browser.submit(browser.open("/accounts/password/change/"), oldpassword=PASSWORD, password1=new, password2=new)
    Authenticator.objects.create(user=user, type="totp", data={}).delete()
    user.refresh_from_db()
    user.email, old = "new@example.com", user.email
    user.save()
    assert trail(fields="event via detail") == [
        ("approved", "Shopping Assistant", "read"),
        ("access_changed", "Shopping Assistant", "chosen look"),
        ("connection_ended", "Shopping Assistant", "disconnected"),
        ("key_created", "Till", "all"),
        ("key_revoked", "Till", "all"),
        ("password_changed", None, None),
        ("second_factor_added", None, "totp"),
        ("second_factor_removed", None, "totp"),
        ("email_changed", None, f"{old} → new@example.com"),
    ]
    text = Page(browser.open(ACTIVITY)).text
    for shown in ("App approved Shopping Assistant · Only look", "1 chosen tool", "You disconnected it.", old):
        assert shown in text


def test_an_admins_disabling_and_enabling_are_there(user, admin, trail):
    people = "/admin/accounts/user/"
    for action in ("disable", "disable", "enable"):
        act(admin, people, action, user)
    admin.post(Page(admin.open(f"{people}{user.pk}/change/")).form("plan"), plan="free", is_active="")
    events = trail("--email", user.email, fields="event")
    assert events == [("account_disabled",), ("account_enabled",), ("account_disabled",)]


def test_a_new_password_is_there_even_if_the_old_hash_was_outdated_but_a_new_hash_is_not(user, settings, trail):
    md5, other = "django.contrib.auth.hashers.MD5PasswordHasher", type(user).objects.filter(pk=user.pk)
    settings.PASSWORD_HASHERS = [md5]
    outdated = get_hasher().encode(PASSWORD, "a")
    other.update(password=outdated)
    assert (other.get().check_password(PASSWORD), other.get().password != outdated, trail()) == (True, True, [])
    other.update(password=outdated)
    user.set_password("a longer walk by the river")
    user.save(update_fields=["password"])
    assert trail(fields="event") == [("password_changed",)]


def test_the_page_names_the_second_factor_and_has_a_sentence_for_every_ending(user, browser):
    Authenticator.objects.create(user=user, type="recovery_codes", data={}).delete()
    for cause in Connection.Cause:
        AuditEntry.objects.record(user.pk, "connection_ended", detail=cause)
    text = Page(browser.open(ACTIVITY)).text
    assert "Second factor removed Recovery codes" in text
    assert (len(re.findall(r"Connection ended [A-Z]", text)), text.count("used twice")) == (len(Connection.Cause), 2)


def test_a_job_that_refuses_is_there_with_its_status(serve_tools, mcp, job_threads, trail):
    @tool(long=True)
    def ship(caller: Caller) -> str:
        """Ship it."""
        raise Refusal("out_of_stock", "None is left.")

    serve_tools(ship)
    mcp.error("ship")
    assert trail(fields="tool outcome")[-1] == ("ship", "out_of_stock")


def test_rest_operations_at_one_address_are_told_apart(user, rest_of, settings, monkeypatch, trail):
    router, urls, rest = Router(), ModuleType("urls"), rest_of(user)

    @router.get("/notes")
    def list_notes(request):
        return []

    @router.delete("/notes")
    def delete_notes(request):
        return []

    monkeypatch.setattr(tool_apps, "app_modules", lambda name: [SimpleNamespace(router=router)])
    urls.urlpatterns = [path("api/v1/", api.build().urls)]
    settings.ROOT_URLCONF = urls
    assert [rest.request(method, "notes").json() for method in ("GET", "DELETE")] == [[], []]
    assert set(trail(fields="tool outcome")[1:]) == {("list_notes", "ok"), ("delete_notes", "ok")}


def test_a_keys_name_is_one_line_of_visible_text(browser, trail):
    for name in ("Till\n\u2028two\x9b\u202e", "\u202e"):
        page = browser.submit(browser.open("/settings/keys/"), name=name)
    assert (trail(fields="via"), "field-error" in page.text) == ([("Till two",)], True)


def test_a_person_reads_only_their_own_page_by_page_as_text(
    url, mcp, mcp_of, make_user, make_key, browser, monkeypatch
):
    monkeypatch.setattr(activity_page, "PER_PAGE", 2)
    monkeypatch.setattr(reading, "BATCH", 2)
    mcp_of(make_user()).call("erase")
    for name in ("look", "write", "look"):
        mcp.call(name)
    browser.submit(browser.open("/settings/keys/"), name="<b>Till</b>")
    address, shown = ACTIVITY, []
    while address:
        response = browser.open(address)
        assert ("<b>Till" in response.text, "erase" in response.text) == (False, False)
        shown.append(response.text.count("<time"))
        address = next((ACTIVITY + link for link in Page(response).links if "before=" in link), None)
    assert shown == [2, 2, 1]
    assert len(browser.open(f"{ACTIVITY}download/").text.splitlines()) == 5
    assert {
        browser.open(f"{ACTIVITY}?{query}").status_code for query in ("before=x", "connection=1", f"before={2**70}")
    } == {400}


def test_an_admin_searches_all_of_it_and_other_staff_cannot(mcp, mcp_of, make_user, user, admin, browser_of):
    mcp.call("look")
    mcp_of(make_user()).call("write")

    def found(query):
        return admin.open(f"/admin/oauth/auditentry/?{query}").text.count('class="field-outcome"')

    queries = [f"q={user.email}", "q=write", "q=shopping", "q=person", "event=approved", "outcome=error", "q=nothing"]
    assert list(map(found, queries)) == [2, 1, 4, 4, 2, 0, 0]
    assert browser_of(make_user(is_staff=True)).open("/admin/oauth/auditentry/").status_code == 403


def test_entries_that_are_stored_together_keep_their_own_fields(user, make_user):
    other, gone = make_user().pk, 10**9
    written = [(1, 0.5, user.pk, "a"), (1, 0.5, user.pk, "a"), (2, None, user.pk, "a"), (3, 4, other, "a")]
    written += [(4, 1, gone, "a"), (5, 2, None, "a"), (6, 3, user.pk, '"b"'), (7.25, 5, user.pk, "a")]
    AuditEntry.objects.insert(NewEntry(at, duration, who, "call", tool=tool) for at, duration, who, tool in written)

    stored = AuditEntry.objects.filter(event="call").order_by("time").values_list("time", "duration_ms", "user", "tool")
    assert [(at.timestamp(), *rest) for at, *rest in stored] == [each for each in written if each[2] != gone]


def test_a_search_that_matches_in_several_ways_shows_them_all_and_the_newest_first(user, make_user, admin):
    now, other = time.time(), make_user()
    AuditEntry.objects.insert(NewEntry(now - 99 + age, 1, user.pk, "call", tool=f"t{age}") for age in range(60))
    AuditEntry.objects.insert([NewEntry(now, 1, other.pk, "call", via="t1", tool="erase")])

    def found(term):
        return re.findall(r'field-what">(\w+)', admin.open(f"/admin/oauth/auditentry/?q={term}").text)

    assert (found("person")[:2], found("t1")) == (["erase", "t59"], ["erase", "t1"])


def test_the_command_filters_and_names_a_mistake(clock, mcp, mcp_of, make_user, user, trail):
    mcp_of(make_user()).call("write")
    clock.shift(timedelta(minutes=5))
    mcp.call("look")
    assert trail("--email", user.email, fields="tool") == [(None,), ("look",)]
    assert trail("--since", trail()[-1]["time"], fields="tool") == [("look",)]
    assert (len(trail("--since", "2020-01-01")), trail("--since", "2999-01-01")) == (4, [])
    for options in (["--since", "yesterday"], ["--since", "0001-01-01"], ["--email", "nobody@example.com"]):
        with pytest.raises(CommandError):
            trail(*options)


def test_it_is_kept_for_its_days_and_goes_with_the_account(
    clock, mcp, mcp_of, make_user, make_key, user, trail, settings
):
    settings.AUDIT_DAYS = 10
    other = make_user()
    mcp_of(other).call("look")
    make_key()
    mcp.call("look")
    user.delete()
    assert trail(fields="email") == [(other.email,)] * 2
    assert AuditEntry.objects.count() == 2
    clock.shift(timedelta(days=10))
    assert (trail(), pruning.prune()["audit entries"]) == ([], 2)
