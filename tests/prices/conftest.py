import io
import json
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone


class Importer:
    """The `import_prices` command, given a file's content."""

    def __init__(self, folder):
        self.path = folder / "prices"
        self.remarks = ""

    def __call__(self, content, *options, shop="Nuca"):
        self.path.write_bytes(content if isinstance(content, bytes) else content.encode())
        out, remarks = io.StringIO(), io.StringIO()
        try:
            call_command("import_prices", self.path, *options, f"--shop={shop}", stdout=out, stderr=remarks)
        finally:
            self.remarks = remarks.getvalue()
        return out.getvalue()

    def prices(self, prices, *options, **shop):
        rows = [{"name": name, "price": price} for name, price in prices.items()]
        return self(json.dumps(rows), *options, **shop)

    def understood(self, content, *options, **shop):
        return [json.loads(line) for line in self(content, "--dry-run", *options, **shop).splitlines()]

    def pairs(self, content, *options, **shop):
        return [(row["name"], row["price"]) for row in self.understood(content, *options, **shop)]

    def failure(self, content, *options, **shop):
        with pytest.raises(CommandError) as caught:
            self(content, *options, **shop)
        return str(caught.value)


@pytest.fixture
def importer(tmp_path):
    return Importer(tmp_path)


@pytest.fixture
def shopper(mcp_of, make_user):
    return mcp_of(make_user("pro"))


@pytest.fixture
def search(shopper):
    return lambda query, **arguments: shopper.call("search_prices", query=query, **arguments)["products"]


@pytest.fixture
def id_of(search):
    return lambda query: search(query)[0]["id"]


def days_ago(days):
    return f"--date={timezone.localdate() - timedelta(days=days)}"
