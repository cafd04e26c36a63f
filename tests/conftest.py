"""Every test talks HTTP to the real application, which one thread of the test process serves on loopback."""

import itertools
import threading
from datetime import datetime, time, timedelta
from importlib import import_module

import httpx
import hypothesis
import pytest
import time_machine
import uvicorn
from django.conf import LazySettings, settings
from django.db import connection, transaction
from django.utils import timezone

from oauth import activity, resources
from satelit import endpoints
from satelit.accounts import api_keys
from satelit.accounts.models import User
from satelit.ops import startup
from satelit.plans.models import Plan
from satelit.plans.seeding import ensure_plans
from satelit.server.lifespan import JobThreads
from satelit_mcp.binding import BoundEndpoint
from satelit_mcp.endpoint import Endpoint
from tests.support import scratch, stored
from tests.support.app import App
from tests.support.browser import PASSWORD, Browser
from tests.support.installation import Installation, eventually
from tests.support.mcp_client import McpClient
from tests.support.template import of_this_database
from tests.support.web import Web

KEPT_TABLES = {"django_migrations", "django_content_type", "auth_permission", "oauth_signingkey"}

hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(hypothesis.HealthCheck)
)
hypothesis.settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Long tests that the alphabet puts last go first, or one core would finish them alone."""
    if mistaken := [item.nodeid for item in items if {"db", "transactional_db"} & {*item.fixturenames}]:
        raise pytest.UsageError(f"{mistaken[0]}: pytest-django's fixtures would swap the running service's database.")
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/test_strangers.py", "tests/upgrade/")))


@pytest.fixture(scope="session", autouse=True)
def _settings_change_in_one_step():
    """Django empties the settings object before it fills it again, and the server's thread may read it in between."""
    usual = LazySettings.__setattr__

    def set_attribute(self, name, value):
        if name == "_wrapped":
            object.__setattr__(self, "__dict__", {name: value})
        else:
            usual(self, name, value)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LazySettings, "__setattr__", set_attribute)
        yield


@pytest.fixture(scope="session")
def template(django_test_environment, django_db_blocker):
    """Migrates the service's database, and keeps a copy of it for other installations."""
    with scratch.database(connection.settings_dict["NAME"]), django_db_blocker.unblock():
        startup.migrate_forward()
        with of_this_database() as copied:
            yield copied


@pytest.fixture(scope="session")
def url(template):
    """The address of the running service."""
    startup.prepare()
    import_module(settings.ROOT_URLCONF)  # Before any test swaps the tools that REST is built from.
    server = uvicorn.Server(
        uvicorn.Config(
            "satelit.asgi:application",
            port=settings.ENV.port,
            lifespan="off",  # Or the schedule would prune behind a test's back.
            http="satelit.asgi:protocol",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            timeout_keep_alive=600,
        )
    )
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    eventually(lambda: server.started)
    httpx.get(f"{settings.APP_URL}/healthz", verify=False)  # The first request makes its event loop the process's.
    yield settings.APP_URL
    server.should_exit = True
    thread.join()


@pytest.fixture(scope="session")
def wiped_tables(url):
    return sorted({*connection.introspection.django_table_names(only_existing=True), "cache"} - KEPT_TABLES)


@pytest.fixture(autouse=True)
def _fresh_database(wiped_tables):
    """The server's threads see only what is committed, so a test is undone by deleting."""
    yield
    activity.flush(is_last=True)
    with transaction.atomic(), connection.cursor() as cursor:
        for table, count in stored.row_counts(wiped_tables).items():
            if count:
                cursor.execute(f"DELETE FROM {table}")
        ensure_plans()


@pytest.fixture
def clock():
    """Stands still at noon tomorrow, until `clock.shift(timedelta(...))`."""
    noon = datetime.combine(timezone.localdate() + timedelta(days=1), time(12), timezone.get_default_timezone())
    with time_machine.travel(noon.timestamp(), tick=False) as traveller:
        yield traveller


@pytest.fixture
def make_user():
    numbers = itertools.count(1)

    def make(plan="free", **fields):
        return User.objects.create_user(f"person{next(numbers)}@example.com", PASSWORD, plan_id=plan, **fields)

    return make


@pytest.fixture
def user(make_user):
    return make_user()


@pytest.fixture
def browser_of(url):
    def signed_in(user):
        browser = Browser(url)
        browser.sign_in_directly(user.email)
        return browser

    return signed_in


@pytest.fixture
def browser(browser_of, user):
    """Signed in as `user`."""
    return browser_of(user)


@pytest.fixture
def app(url):
    """A registered public client."""
    return App(url).register()


@pytest.fixture
def tokens(app, browser):
    return app.connect(browser)


@pytest.fixture
def mcp_of(app, browser_of):
    return lambda user: app.mcp(app.connect(browser_of(user)))


@pytest.fixture
def mcp(app, tokens):
    """An MCP client that acts for `user`."""
    return app.mcp(tokens)


@pytest.fixture
def rest_of(url):
    """An HTTP client for the REST API, with a new key of that user."""

    def client(user):
        headers = {"Authorization": f"Bearer {api_keys.create(user, 'Tests')}"}
        return httpx.Client(base_url=f"{url}/api/v1/", headers=headers, verify=False)

    return client


@pytest.fixture
def new_key(make_user):
    """An API key of a new account that no limit on calls stops."""
    return lambda **fields: api_keys.create(make_user("pro", **fields), "Tests")


@pytest.fixture
def stranger(url):
    """An MCP client without a token."""
    return McpClient(f"{url}/mcp")


@pytest.fixture
def serve(url, monkeypatch):
    """Serve an endpoint behind the usual sign-in and plans. Returns its address."""

    def mount(endpoint):
        served = BoundEndpoint(endpoint, endpoints.SERVICE)
        monkeypatch.setitem(endpoints.by_path, endpoint.path, served)
        monkeypatch.setitem(resources.by_url, served.url, served.as_resource())
        return served.url

    return mount


@pytest.fixture
def serve_tools(serve):
    """Put other tools on /mcp."""
    return lambda *tools, **options: serve(Endpoint("/mcp", tools, **options))


@pytest.fixture
def job_threads():
    threads = JobThreads()
    yield threads
    threads.stop()


@pytest.fixture
def set_limits():
    def change(slug, **limits):
        plan = Plan.objects.get(slug=slug)
        plan.limits |= limits
        plan.save()

    return change


@pytest.fixture
def web(monkeypatch):
    """What the service reaches when it fetches an address."""
    with Web().standing_in(monkeypatch) as stand_in:
        yield stand_in


@pytest.fixture
def admin(make_user, browser_of):
    """A browser signed in with every right in the admin."""
    return browser_of(make_user(is_staff=True, is_superuser=True))


@pytest.fixture
def installation(template, tmp_path):
    """A second Satelit, apart from the one at `url`, whose database is migrated."""
    with template.installation(tmp_path) as made:
        yield made


@pytest.fixture
def new_installation(tmp_path):
    """One that was never used, with the product's own settings. It costs seconds more."""
    name = scratch.database_name()
    with scratch.database(name):
        yield Installation(tmp_path, name)
