import io
import re
import signal
import socket
import stat

import pytest
from django.core.management import CommandError, call_command

from satelit.accounts.models import User
from satelit.plans.models import Plan
from tests.support import scratch
from tests.support.app import App
from tests.support.browser import PASSWORD, Browser


def one_line(done):
    assert done.returncode != 0
    [line] = done.stderr.splitlines()
    return line


@pytest.fixture
def add_user(monkeypatch):
    def add(*arguments, password=PASSWORD):
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{password}\n"))
        call_command("add_user", *arguments)

    return add


def test_with_no_settings_it_serves_and_keeps_connections_and_counts_across_a_restart(new_installation):
    with new_installation.serving() as server:
        password = re.search(r"password: (\w+)", new_installation.run("demo"))[1]
        browser, app = Browser(new_installation.url), App(new_installation.url).register()
        browser.sign_in("demo@example.com", password)
        tokens = app.connect(browser)
        app.mcp(tokens).call("search_prices", query="lapte")
    assert server.returncode in (0, -signal.SIGTERM)
    assert f"claude mcp add --transport http satelit {new_installation.url}/mcp" in new_installation.log.read_text()
    with new_installation.serving():
        assert app.mcp(tokens).call("get_account")["used"]["day"] == 1
        assert "search_prices" in browser.open("/settings/apps/").text
    data = new_installation.folder / "data"
    if not scratch.POSTGRESQL:
        assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (data, *data.iterdir())} == {0}


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        (["srve"], {}, "no command 'srve'"),
        (["test"], {}, "run the tests with `pytest`"),
        (["serve", "--workers", "many"], {}, "serve --help"),
        (["serve", "--reload", "--workers", "2"], {}, "--reload goes only with"),
        (["serve", "--port", "eighty"], {}, "SATELIT_PORT"),
        (["migrate"], {"SATELIT_APP_URL": "http://app.example"}, "SATELIT_APP_URL: use https"),
        (["migrate"], {"SATELIT_APP_URL": "https://app.example"}, "SATELIT_EMAIL_URL to smtp://…, or"),
        (["migrate"], {"SATELIT_APP_URL": "https://app.example"}, "SATELIT_PROXY_HOPS"),
        (["migrate"], {"SATELIT_TIME_ZONE": "Mars/Olympus"}, "SATELIT_TIME_ZONE"),
        (["migrate"], {"SATELIT_EMAIL_URL": "pigeon:"}, "SATELIT_EMAIL_URL"),
        (["migrate"], {"SATELIT_APPS": "no.such_app"}, "no app 'no.such_app'"),
        (["migrate"], {"DATABASE_URL": "postgres://localhost/x", "SATELIT_SECRET_KEY": ""}, "SATELIT_SECRET_KEY"),
        (["migrate"], {"DATABASE_URL": "mysql://localhost/x", "SATELIT_SECRET_KEY": "k" * 50}, "DATABASE_URL"),
        (["migrate"], {"AUTHLIB_INSECURE_TRANSPORT": "1"}, "AUTHLIB_INSECURE_TRANSPORT"),
    ],
)
def test_a_mistake_ends_in_one_line_that_names_it(new_installation, arguments, variables, cause):
    assert cause in one_line(new_installation.attempt(*arguments, **variables))


def test_a_port_in_use_ends_in_one_line(new_installation):
    with socket.create_server(("127.0.0.1", new_installation.port)):
        assert "cannot listen" in one_line(new_installation.attempt("serve", "--port", new_installation.port))


def test_add_user_makes_an_account_that_can_connect_an_app(add_user, mcp_of):
    add_user("Buyer@Example.com", "--plan", "family")
    account = mcp_of(User.objects.get(email="buyer@example.com")).call("get_account")
    assert (account["plan"], account["email_confirmed"]) == ("Satelit Family", True)


def test_add_user_can_make_an_admin_or_leave_the_address_unconfirmed(add_user, mcp_of):
    add_user("staff@example.com", "--admin", "--unconfirmed")
    user = User.objects.get()
    assert (user.is_staff, user.is_superuser) == (True, True)
    assert mcp_of(user).call("get_account")["email_confirmed"] is False


@pytest.mark.parametrize(
    ("arguments", "password", "cause"),
    [
        (["nobody"], PASSWORD, "valid email"),
        (["PERSON1@example.com"], PASSWORD, "already exists"),
        (["new@example.com", "--plan", "gold"], PASSWORD, "free, family, pro"),
        (["new@example.com"], "", "too short"),
    ],
)
def test_add_user_refuses_and_stores_nothing(add_user, user, arguments, password, cause):
    with pytest.raises(CommandError, match=cause):
        add_user(*arguments, password=password)
    assert list(User.objects.all()) == [user]


def test_set_plan_applies_from_the_next_call(mcp):
    mcp.call("get_account")
    call_command("set_plan", "free", "minute=7", "day=none")
    limits = mcp.call("get_account")["limits"]
    assert (limits["minute"], limits["day"]) == (7, None)


@pytest.mark.parametrize("change", ["hour=1", "day=-1", "day=1.5", "day", "day=99999999999", "results=0"])
def test_set_plan_refuses_a_bad_change_and_makes_none_of_the_others(change):
    with pytest.raises(CommandError):
        call_command("set_plan", "free", "minute=7", change)
    assert Plan.objects.get(slug="free").limits["minute"] == 20


def test_the_demo_account_is_only_for_a_loopback_install(settings):
    settings.ON_LOOPBACK = False
    call_command("demo")
    assert not User.objects.exists()


def test_an_app_that_lacks_a_migration_stops_the_start(installation):
    app = installation.folder / "diary"
    app.mkdir()
    (app / "models.py").write_text("from django.db import models\nclass Note(models.Model): pass")
    assert "makemigrations diary" in one_line(
        installation.attempt("serve", "--port", installation.port, SATELIT_APPS="diary")
    )
