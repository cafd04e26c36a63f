"""Faults of a service with Redis, whose schedule and jobs are Celery's."""

import re

import pytest

from tests.faults.service import running_service
from tests.support.browser import Browser
from tests.support.installation import eventually
from tests.support.workers import kill_with_its_children

pytestmark = pytest.mark.faults


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with running_service(tmp_path_factory.mktemp("service"), with_celery=True) as shared:
        yield shared


def a_job_is(service, status):
    return lambda: service.sql("SELECT 1 FROM mcp_job WHERE status = %s", status)


def test_while_redis_is_away_nobody_notices_and_celery_finds_it_again(service):
    with service.under_load() as load:
        eventually(a_job_is(service, "running"))
        service.redis.stop()
        try:
            browser = Browser(service.url)
            browser.sign_in("regular@example.com")
            assert browser.http.get("/settings/apps/").status_code == 200
            service.connect().mcp.call("taste")
            load.goes_on()
            # Beat has to meet the outage too.
            eventually(lambda: re.search("beat: Connection error|Message Error", service.installation.log.read_text()))
        finally:
            service.redis.start()
    assert load.retried == []


def test_the_jobs_of_a_killed_celery_worker_are_done_by_the_next(service):
    with service.under_load() as load:
        eventually(a_job_is(service, "running"))
        kill_with_its_children(service.celery_worker)
        load.goes_on()
        eventually(a_job_is(service, "queued"))
        service.start_celery_worker()
    assert load.retried == []


def test_celery_carries_on_after_postgresql_has_crashed(service):
    with service.under_load() as load:
        eventually(a_job_is(service, "running"))
        with service.postgresql.crashed():
            eventually(lambda: load.retried and "Task tick[" in service.installation.log.read_text())
