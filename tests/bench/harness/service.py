"""Satelit under load: `serve` with one worker and its defaults, and one person on a plan with high, finite limits."""

from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench.harness import load
from tests.support import scratch
from tests.support.app import App
from tests.support.installation import Installation

SQLITE, POSTGRESQL = "SQLite", "PostgreSQL"
DATABASES = [SQLITE, POSTGRESQL] if scratch.POSTGRESQL else [SQLITE]
EMAIL = "shopper@example.com"
HIGH_LIMITS = [f"{limit}=1000000000" for limit in ("minute", "day", "pool")]


@contextmanager
def installed(database):
    name = scratch.database_name()
    with TemporaryDirectory() as folder, scratch.database(name) if database == POSTGRESQL else nullcontext():
        installation = Installation(Path(folder), name)
        if database == SQLITE:
            installation.environment.pop("DATABASE_URL", None)
        installation.run("migrate")  # On a busy machine, it takes longer than a server is given to start.
        yield installation


@contextmanager
def serving(database, **variables):
    with installed(database) as installation, installation.serving(**variables) as process:
        yield Service(installation, process)


class Service:
    def __init__(self, installation, process):
        self.installation, self.process = installation, process
        installation.run("set_plan", "free", *HIGH_LIMITS)
        self.browser = installation.signed_in(EMAIL)
        self.app = App(installation.url).register()

    def connect(self):
        return self.app.connect(self.browser)

    @cached_property
    def tokens(self):
        return self.connect()

    def calls(self, tool, expected, **options):
        return load.tool_calls(self.app.resource, [self.tokens["access_token"]], tool, expected, **options)

    def account_calls(self, **options):
        return self.calls("get_account", f'"email":"{EMAIL}"', **options)

    def calls_of_many(self):
        """So that the calls of one turn have neither token nor account in common."""
        browsers = [self.installation.signed_in(f"{number}.{EMAIL}") for number in range(load.CONNECTIONS)]
        tokens = [self.app.connect(browser)["access_token"] for browser in browsers]
        return load.tool_calls(self.app.resource, tokens, "get_account", f'.{EMAIL}"')

    def searches(self, queries, **options):
        """Of those queries that find something, so that every reply can be checked for products."""
        mcp = self.app.mcp(self.tokens)
        arguments = [{"query": query} for query in queries if mcp.call("search_prices", query=query)["products"]]
        print(f"Searching for the {len(arguments)} of {len(queries)} queries that find a product.", flush=True)
        return self.calls("search_prices", '"products":[{', arguments=arguments, **options)

    def refreshes(self, connections=load.CONNECTIONS, **options):
        tokens = [self.connect()["refresh_token"] for _ in range(connections)]
        return load.refreshes(f"{self.installation.url}/api/oauth/token", self.app.client_id, tokens, **options)
