"""Calls and refreshes among a million connections against among few, and their longest wait while those are pruned.

    python -m tests.bench.scale [--rows 1000000] [--databases SQLite PostgreSQL] [--cases rates prune]

The other connections are copies of a real one, ten to a person. `prune` then finds that they all ended long ago.
"""

import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing
from functools import partial

import psycopg

from tests.bench.harness import rounds, service
from tests.bench.harness.service import EMAIL, POSTGRESQL, SQLITE

CASES = ["rates", "prune"]
EACH_PERSON = 10
RANDOM_ID = {SQLITE: "lower(hex(randomblob(16)))", POSTGRESQL: "gen_random_uuid()"}
LONGEST_WAIT = 1


def opened(installation):
    if url := installation.environment.get("DATABASE_URL"):
        return psycopg.connect(url, autocommit=True)
    connection = sqlite3.connect(installation.folder / "data/satelit.sqlite3", timeout=60, isolation_level=None)
    connection.execute("PRAGMA cache_size = -500000")
    return closing(connection)


def copy_first_row(connection, table, count, **changes):
    """`changes` are SQL, in which `n` counts from 0."""
    columns = [column[0] for column in connection.execute(f"SELECT * FROM {table} LIMIT 0").description]
    connection.execute(f"""
        WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {count})
        INSERT INTO {table} ({", ".join(columns)})
        SELECT {", ".join(changes.get(column, column) for column in columns)}
        FROM (SELECT * FROM {table} LIMIT 1) original, numbers
    """)


def fill(satelit, database, rows):
    satelit.connect()
    with opened(satelit.installation) as connection:
        [first] = connection.execute("SELECT max(id) + 1 FROM accounts_user").fetchone()
        people = rows // EACH_PERSON + 1
        copy_first_row(connection, "accounts_user", people, id=f"{first} + n", email="'person' || n || '@example.com'")
        owner = f"{first} + n / {EACH_PERSON}"
        copy_first_row(connection, "oauth_connection", rows, id=RANDOM_ID[database], user_id=owner)
        settle(connection, database)


def settle(connection, database):
    """What the database would long have done, had the rows come one by one."""
    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)" if database == SQLITE else "VACUUM ANALYZE")


def compare_rates(crowded, database, options):
    def calls(satelit, seconds):
        return rounds.measure(satelit.process, satelit.account_calls(), seconds)

    def refreshes(satelit, seconds):
        return rounds.measure(satelit.process, satelit.refreshes(), seconds)

    works, many = {"`get_account`": calls, "Refresh": refreshes}, f"{options.rows:,}"
    with service.serving(database) as empty:
        sizes = {"few": empty, many: crowded}
        contenders = {(work, size): partial(works[work], sizes[size]) for work in works for size in sizes}
        results = rounds.interleave(contenders, options)
    rows = [
        [work, size, *rounds.figures(measured, results[work, "few"], 0.8 if size == many else None)]
        for (work, size), measured in results.items()
    ]
    print(f"\nOn {database}:")
    rounds.print_table(["Work", "Connections", *rounds.COLUMNS], rows)


def prune(satelit, database, rows):
    installation = satelit.installation
    with opened(installation) as connection:
        connection.execute(f"""
            UPDATE oauth_connection SET ended_at = '2020-01-01 00:00:00', end_cause = 'disconnected'
            WHERE user_id <> (SELECT id FROM accounts_user WHERE email = '{EMAIL}')
        """)
        settle(connection, database)
    loads = {
        "`get_account`": satelit.account_calls(connections=2, pause_ms=10),
        "Refresh": satelit.refreshes(connections=1, pause_ms=50),
    }
    with ExitStack() as stack:
        stops = {work: stack.enter_context(load.running()) for work, load in loads.items()}
        began = time.monotonic()
        command = [*installation.program, "prune"]
        report = subprocess.check_output(command, cwd=installation.folder, env=installation.environment, text=True)
        seconds = time.monotonic() - began
        time.sleep(2 * LONGEST_WAIT)  # wrk knows of a wait only once it is over.
        outcomes = {work: stop().checked() for work, stop in stops.items()}
    assert f"ended connections: {rows}" in report, report
    print(f"\nOn {database}, during the {seconds:.0f} s in which `prune` removed {rows:,} connections:")
    table = [
        [
            work,
            f"{outcome.requests:,}",
            *(f"{wait * 1e3:,.1f}" for wait in (outcome.p50, outcome.p99, outcome.longest)),
            f"{LONGEST_WAIT} s, {'met' if outcome.longest <= LONGEST_WAIT else 'missed'}",
        ]
        for work, outcome in outcomes.items()
    ]
    rounds.print_table(["Work", "Requests", "p50 ms", "p99 ms", "Longest ms", "Target"], table)


def main():
    parser = rounds.parser(__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--databases", nargs="+", choices=service.DATABASES, default=service.DATABASES)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    options = parser.parse_args()
    rounds.print_conditions()
    for database in options.databases:
        with service.serving(database) as satelit:
            fill(satelit, database, options.rows)
            if "rates" in options.cases:
                compare_rates(satelit, database, options)
            if "prune" in options.cases:
                prune(satelit, database, options.rows)


if __name__ == "__main__":
    main()
