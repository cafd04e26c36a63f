"""Scores and times search and baskets on a catalogue, in a scratch database: SQLite, or on the server of DATABASE_URL.

    python -m tests.bench.search CATALOGUE QUERIES [--copies 10] [--shops 20] [--show]

QUERIES is JSON: {"queries": [{"query": ..., "expect": ..., "matches_in_catalogue": ...}]}. A query passes if `expect`,
a regular expression, is found in each of the first five names (or of all that match, if fewer), taken in lower case
and without diacritics. The digest covers every result in every sort, to compare the two databases by.
"""

import argparse
import csv
import hashlib
import json
import os
import re
import resource
import statistics
import string
import subprocess
import sys
import tempfile
import time
import unicodedata
from contextlib import suppress
from functools import cache
from pathlib import Path
from random import Random
from types import SimpleNamespace

import django

SORTS = ("relevance", "price", "unit_price")
PAGE = 20
VARIED = 2000
CYRILLIC = "абвгдежзиклмнопрстуфхцчшщыэюя"
LIMITS = {"results": PAGE}
ANONYMOUS = SimpleNamespace(user_id=None, open=lambda limit, ids: None, allowed=lambda limit: LIMITS.get(limit.name))


def search(query, sort="relevance"):
    from plumbing.threads import run_on_loop

    return run_on_loop(tool()(ANONYMOUS, query, sort=sort)).result()["products"]


@cache
def tool():
    from satelit.prices.tools.search import search_prices

    return search_prices.function


def load(catalogue, copies, shops, folder, environment):
    """In other processes, so that the memory measured here is the search's. Each copy is other products.

    Every further shop has a random half of the products, at prices within a tenth of the first shop's.
    """
    command, random = [sys.executable, "manage.py", "import_prices"], Random(0)
    understood, copied = folder / "understood", folder / "copies.csv"
    with understood.open("w") as out:
        subprocess.run([*command, catalogue, "--shop=Bench", "--dry-run"], env=environment, stdout=out, check=True)
    names = []
    with understood.open() as lines, copied.open("w", newline="") as out:
        file = csv.DictWriter(out, ["shop", "name", "price", "brand", "category", "quantity"], extrasaction="ignore")
        file.writeheader()
        for row in map(json.loads, lines):
            names.append(row["name"])
            file.writerows({**row, "name": row["name"] + f" #{9000 + copy}" * bool(copy)} for copy in range(copies))
            file.writerows(
                {**row, "shop": f"Shop {shop}", "price": f"{float(row['price']) * random.uniform(0.9, 1.1):.2f}"}
                for shop in range(1, shops)
                if random.random() < 0.5
            )
    subprocess.run([*command, copied], env=environment, check=True)
    return names


def varied(names):
    """Up to three words in a row from names picked at random."""
    random = Random(0)
    picked = (random.choice(names).split() for _ in range(VARIED))
    return [" ".join(words[random.randrange(len(words)) :][: random.randint(1, 3)]) for words in picked]


def plain(name):
    return "".join(each for each in unicodedata.normalize("NFD", name) if not unicodedata.combining(each)).lower()


def score(queries, show):
    passed, digest = 0, hashlib.sha256()
    for case in queries:
        needed = min(5, case["matches_in_catalogue"])
        names = [product["name"] for product in search(case["query"])[:needed]]
        good = len(names) == needed and all(re.search(case["expect"], plain(name)) for name in names)
        passed += good
        if show or not good:
            print("pass" if good else "FAIL", case["query"], names)
        digest.update(repr([search(case["query"], sort) for sort in SORTS]).encode())
    print(f"{passed} of {len(queries)} pass; digest {digest.hexdigest()[:12]}")


def microseconds(queries, sort):
    """Of this process's CPU: on PostgreSQL, the server's share is not in it."""
    from satelit_mcp import ToolError

    began = time.process_time()
    for query in queries:
        # A query picked from a name may be nothing but a price.
        with suppress(ToolError):
            search(query, sort)
    return (time.process_time() - began) / len(queries) * 1e6


def kinds_of_basket(given, names):
    """For each kind, a function that makes one query. All but the first three are meant to cost as much as they can."""
    from satelit.prices.search.language import vocabulary

    random, shipped = Random(0), vocabulary.shipped()
    listed, in_names = sorted(shipped.written), re.findall(r"[^\W\d_]+", " ".join(names).lower())
    rare, forms = sorted(set(in_names)), sorted({form for word in listed for form in shipped.forms(word)})

    things = [concept for concept in shipped.concepts if concept.is_thing]

    def many(word):
        return lambda: " ".join(word() for _ in range(20))[:200]

    def invented(letters, length, ending=""):
        return many(lambda: "".join(random.choices(letters, k=length)) + ending)

    return {
        "ordinary queries": lambda: random.choice(given),
        "things of the vocabulary": lambda: random.choice(random.choice(things).phrases).written,
        "whole product names": lambda: random.choice(names)[:200],
        "random Cyrillic words": invented(CYRILLIC, 9),
        "long words with many spellings": invented("иекчшяц", 20, "ами"),
        "mixed alphabets": invented(CYRILLIC + string.ascii_lowercase, 11),
        "numbers": invented(string.digits, 3),
        "characters that expand": lambda: "".join(random.choices("⑴½㎏⒛㏠ﷺ", k=200)),
        "one word repeated": lambda: f"{random.choice(listed)} " * 20,
        "common words": many(lambda: random.choice(in_names)),
        "rare words": many(lambda: random.choice(rare)),
        "typos": many(lambda: (word := random.choice(listed))[0] + word),
        "all forms of the vocabulary": many(lambda: random.choice(forms)),
    }


def time_baskets(given, names):
    """Each kind starts with a new edition, which empties the cache. Every basket has new queries."""
    from django.utils import timezone

    from satelit.prices.models import Edition
    from satelit.prices.tools.baskets import Item, compare_basket

    for kind, query in kinds_of_basket(given, names).items():
        Edition.objects.create(published_at=timezone.now())
        search("?")
        times = []
        for _ in range(10):
            items = [Item(query=query()[:200]) for _ in range(50)]
            began = time.process_time()
            compare_basket.function(ANONYMOUS, items)
            times.append((time.process_time() - began) * 1000)
        print(f"baskets of {kind}: the first {times[0]:.0f} ms, the slowest of the next nine {max(times[1:]):.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("catalogue", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--copies", type=int, default=1, help="Time a catalogue this many times as large.")
    parser.add_argument("--shops", type=int, default=1, help="Time the catalogue in this many shops.")
    parser.add_argument("--show", action="store_true", help="Print the results of the queries that pass too.")
    options = parser.parse_args()
    queries = json.loads(options.queries.read_text())["queries"]

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.conf import settings
    from django.db import connection

    from satelit.ops import startup
    from tests.support import scratch

    database = connection.settings_dict["NAME"]
    with scratch.database(database), tempfile.TemporaryDirectory() as folder:
        startup.prepare()
        environment = scratch.environment(settings.DATA_DIR, database) | {"SATELIT_SECRET_KEY": settings.SECRET_KEY}
        names = load(options.catalogue, options.copies, options.shops, Path(folder), environment)
        given = [case["query"] for case in queries]
        print(f"{connection.vendor}, a worker's first search: {microseconds(['?'], 'relevance'):.0f} µs")
        print(f"the queries, each for the first time: {microseconds(given, 'relevance'):.0f} µs")
        if options.copies == options.shops == 1:
            score(queries, options.show)
        for sort in SORTS:
            print(f"again, by {sort}: {statistics.median(microseconds(given, sort) for _ in range(25)):.0f} µs")
        for turn in ("for the first time", "again"):
            print(f"{VARIED} varied queries, {turn}: {microseconds(varied(names), 'relevance'):.0f} µs")
        print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
        time_baskets(given, names)


if __name__ == "__main__":
    main()
