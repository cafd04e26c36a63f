"""Scores and times search on a catalogue, in a scratch database: SQLite, or on the server of DATABASE_URL.

    python -m tests.bench.search CATALOGUE QUERIES [--copies 10] [--show]

QUERIES is JSON: {"queries": [{"query": ..., "expect": ..., "matches_in_catalogue": ...}]}. A query passes if `expect`,
a regular expression, is found in each of the first five names (or of all that match, if fewer), taken in lower case
and without diacritics. The digest covers every result in every sort, to compare the two databases by.
"""

import argparse
import hashlib
import io
import json
import multiprocessing
import os
import re
import resource
import statistics
import sys
import tempfile
import time
import unicodedata
from pathlib import Path

import django

SORTS = ("relevance", "price", "unit_price")
PAGE = 20


def search(query, sort="relevance"):
    from satelit.prices.products import summaries
    from satelit.prices.search.queries import wanted_words
    from satelit.prices.search.ranking import rank

    return summaries(rank(wanted_words(query), sort, None, PAGE).ids)


def load(catalogue, copies, folder):
    """In a process of its own, so that the memory measured here is the search's. Each copy is other products."""
    from django.core.management import call_command
    from django.db import connection

    def fill():
        understood = io.StringIO()
        call_command("import_prices", catalogue, "--shop=Bench", "--dry-run", stdout=understood, stderr=io.StringIO())
        rows = [json.loads(line) for line in understood.getvalue().splitlines()]
        kept = ("price", "brand", "category", "quantity", "date")
        copied = [
            {"name": row["name"] + f" {9000 + copy}" * bool(copy), **{field: row[field] for field in kept}}
            for copy in range(copies)
            for row in rows
        ]
        (path := folder / "copies.json").write_text(json.dumps(copied))
        call_command("import_prices", path, "--shop=Bench", stderr=io.StringIO())
        sys.stdout.flush()

    connection.close()
    (child := multiprocessing.get_context("fork").Process(target=fill)).start()
    child.join()
    if child.exitcode:
        sys.exit("The import failed.")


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
    began = time.process_time()
    for case in queries:
        search(case["query"], sort)
    return (time.process_time() - began) / len(queries) * 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("catalogue", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--copies", type=int, default=1, help="Time a catalogue this many times as large.")
    parser.add_argument("--show", action="store_true", help="Print the results of the queries that pass too.")
    options = parser.parse_args()
    queries = json.loads(options.queries.read_text())["queries"]

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.db import connection

    from satelit import preparation
    from satelit.prices.search import vocabulary
    from tests.support import scratch

    with scratch.database(connection.settings_dict["NAME"]), tempfile.TemporaryDirectory() as folder:
        preparation.prepare()
        load(options.catalogue, options.copies, Path(folder))
        vocabulary.current()
        print(f"{connection.vendor}, the first search for each query: {microseconds(queries, 'relevance'):.0f} µs")
        if options.copies == 1:
            score(queries, options.show)
        for sort in SORTS:
            print(f"by {sort}: {statistics.median(microseconds(queries, sort) for _ in range(25)):.0f} µs")
        print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
