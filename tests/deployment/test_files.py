import json
import re
import tomllib

import pytest

from satelit import front, machine_views
from satelit.management.commands.serve import SHUTDOWN_SECONDS
from tests.deployment.stack import answers, compose_config, seconds
from tests.support.installation import ROOT

pytestmark = pytest.mark.deployment


@pytest.fixture
def services(tmp_path):
    done = compose_config(tmp_path, **answers())
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("variable", answers())
def test_nothing_starts_on_a_default_secret_or_address(tmp_path, variable):
    done = compose_config(tmp_path, **{name: value for name, value in answers().items() if name != variable})
    assert done.returncode != 0
    assert variable in done.stderr


def test_only_the_proxy_is_published_and_every_service_is_watched(services):
    assert [name for name, service in services.items() if "ports" in service] == ["proxy"]
    assert all(service["healthcheck"]["test"] and service["restart"] for service in services.values())


def test_running_requests_can_end_within_the_grace(services):
    assert all(seconds(services[name]["stop_grace_period"]) > SHUTDOWN_SECONDS for name in ("web", "proxy"))


def test_postgresql_has_a_connection_for_every_thread_of_as_many_workers_as_the_example_allows(services):
    workers = int(re.search(r"at most (\d+)", (ROOT / ".env.example").read_text())[1])
    allowed = int(services["postgres"]["command"][-1].removeprefix("max_connections="))
    probe_and_background, celery_and_commands = 5, 30
    threads = front.PAGE_THREADS + front.CALL_THREADS + machine_views.THREADS + probe_and_background
    assert workers * threads + celery_and_commands <= allowed


def test_a_build_is_given_all_that_the_package_needs_and_nothing_else():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {*wheel["packages"], *wheel["force-include"], project["project"]["readme"]}
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    assert "*" in rules
    assert {rule[1:] for rule in rules if rule.startswith("!")} == needed | {"pyproject.toml", "requirements.txt"}
