"""Satelit and its peers side by side, with one worker each.

    make bench
    python -m tests.bench.speed --cases modern --databases SQLite --peers sdk --rounds 3 --seconds 1

Satelit checks an OAuth token, counts the call and keeps the audit trail. The MCP peers look their token up in memory
and run a trivial tool, to which searches and watches are compared too. For the ORM tool, the peer does the same work as
Satelit. CPU is the server's for each request, without PostgreSQL's.
"""

from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tests.bench import peers
from tests.bench.harness import catalogue, rounds, service
from tests.bench.harness.crowd import ACCOUNTS, Crowd
from tests.bench.harness.service import POSTGRESQL
from tests.support.installation import ROOT
from tests.support.mcp_client import LEGACY, MODERN

CASES = {
    "modern": (f"`get_account`, {MODERN}", 2),
    "dpop": ("The same, with DPoP", 0.5),
    "single": ("The same, from a single caller", None),
    "legacy": (f"`get_account`, {LEGACY}", 4),
    "watches": ("`list_watches`", 0.6),
    "search": ("`search_prices`", 0.6),
    "orm": ("An ORM tool", 3),
    "refresh": ("Refresh with rotation", 10),
    "client-credentials": ("Token by client credentials", 5),
}
"""Each one's title, and the ratio that it aims at."""
TOKEN_CASES = ("refresh", "client-credentials")
# While the others take their turns, a server closes its idle database connections, and it writes its audit trail up to
# two seconds late. So each round begins with this much load that is not counted.
LEAD_IN_SECONDS = 2


class Entry(NamedTuple):
    case: str
    server: str
    """A peer's name, or the database that Satelit runs on."""
    checkout: Path = ROOT

    @property
    def baseline(self):
        if self.case in TOKEN_CASES:
            return Entry(self.case, peers.TOOLKIT)
        if self.case == "orm":
            return Entry(self.case, peers.TOOLKIT_AND_SDK.get(self.server, self.server))
        if self.case == "dpop":
            return self._replace(case="modern")
        return Entry(self.case if self.case in ("single", "legacy") else "modern", "sdk")

    def rivals(self):
        others = ["fastmcp", "typescript"] if self.case in ("modern", "legacy") else []
        return [self.baseline, *(self.baseline._replace(server=name) for name in others)]


def chosen(options):
    ours = [Entry(case, database) for case in options.cases for database in options.databases]
    ours = [entry for entry in ours if entry.server == POSTGRESQL or entry.case not in TOKEN_CASES]
    theirs = [rival for entry in ours for rival in entry.rivals() if rival.server in (*options.peers, entry.server)]
    if options.against:
        ours += [entry._replace(checkout=options.against) for entry in ours if entry.case in options.against_cases]
    return sorted(dict.fromkeys(ours + theirs), key=lambda entry: list(CASES).index(entry.case))


def contender(server, case, options):
    """A function from seconds to a measured round."""
    load_for = {
        "refresh": lambda seconds: server.refreshes(ACCOUNTS),
        "dpop": lambda seconds: server.account_calls_with_dpop(ACCOUNTS, seconds),
    }.get(case)
    same_each_round = {
        "modern": lambda: server.account_calls(ACCOUNTS),
        "single": lambda: server.account_calls(1),
        "legacy": lambda: server.account_calls(ACCOUNTS, version=LEGACY),
        "watches": lambda: server.watch_lists(ACCOUNTS, server.service.stock(options)),
        "search": lambda: server.searches(ACCOUNTS, server.service.stock(options)),
        "orm": lambda: server.note_lists(ACCOUNTS),
        "client-credentials": lambda: server.service_tokens(ACCOUNTS),
    }
    load = None if load_for else same_each_round[case]()

    def measure(seconds):
        lead_in, measured = (load or load_for(each) for each in (LEAD_IN_SECONDS, seconds))
        lead_in.run(LEAD_IN_SECONDS)
        return rounds.measure(server.process, measured, seconds)

    return measure


def main():
    parser = rounds.parser(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--databases", nargs="+", choices=service.DATABASES, default=service.DATABASES)
    parser.add_argument("--peers", nargs="*", choices=peers.TITLES, default=peers.TITLES)
    parser.add_argument("--against", type=Path, help="another checkout of Satelit, to measure in the same run")
    parser.add_argument("--against-cases", nargs="+", choices=CASES, default=["modern", "single"])
    catalogue.add_options(parser)
    options = parser.parse_args()
    rounds.print_conditions()
    with ExitStack() as stack:

        @cache
        def started(name, checkout, has_notes):
            if name in peers.TITLES:
                return stack.enter_context(peers.serving(name))
            apps = {"SATELIT_APPS": "tests.bench.notes_app"} if has_notes else {}
            return Crowd(stack.enter_context(service.serving(name, checkout, **apps)))

        contenders = {
            entry: contender(started(entry.server, entry.checkout, entry.case == "orm"), entry.case, options)
            for entry in chosen(options)
        }
        results = rounds.interleave(contenders, options)
    rows = [
        [
            CASES[entry.case][0],
            peers.TITLES.get(entry.server, f"Satelit, {entry.server}"),
            *rounds.figures(
                measured, results.get(entry.baseline), None if entry.server in peers.TITLES else CASES[entry.case][1]
            ),
        ]
        for entry, measured in results.items()
        if entry.checkout == ROOT
    ]
    rounds.print_table(["Work", "Server", *rounds.COLUMNS], rows)
    if options.against:
        rows = [
            [
                CASES[entry.case][0],
                entry.server,
                *rounds.figures(results[entry._replace(checkout=ROOT)], measured)[:2],
                *(rounds.figures(measured)[column] for column in (0, 3, 5)),
            ]
            for entry, measured in results.items()
            if entry.checkout != ROOT
        ]
        rounds.print_table(
            ["Work", "Database", "Requests/s", "Ratio", "The other's requests/s", "p50 ms", "CPU µs"], rows
        )
    print(
        f"Medians of {options.rounds} rounds of {options.seconds} s, from {ACCOUNTS} accounts on as many connections."
    )
    print("Ratios are to the Python SDK; for tokens, to django-oauth-toolkit; and for DPoP, to the bearer call.")


if __name__ == "__main__":
    main()
