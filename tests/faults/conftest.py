"""Each test has an installation of its own on PostgreSQL, because it may break it."""

import pytest

from tests.support.installation import on_postgresql
from tests.support.redis_server import RedisServer


@pytest.fixture
def installation(tmp_path):
    with on_postgresql(tmp_path) as own:
        yield own


@pytest.fixture
def redis(installation, tmp_path):
    """Whatever the installation starts from now on uses it."""
    with RedisServer(tmp_path) as server:
        installation.environment["REDIS_URL"] = server.url
        yield server
