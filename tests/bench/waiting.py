"""Whether calls wait in line: behind a tool that takes two seconds, or for a distant PostgreSQL.

python -m tests.bench.waiting [--cases slow-tool distant] [--slow-calls 1 8]
"""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.bench.harness import relay, rounds, service
from tests.bench.harness.service import POSTGRESQL, Service

CASES = ["slow-tool", "distant"]
DISTANCE = 0.002
TIME_TO_ARRIVE = 0.2


def beside_slow_calls(satelit, count, seconds):
    over = threading.Event()

    def keep_calling(mcp):
        while not over.is_set():
            assert mcp.call("wait") == {"waited": 2}

    with ThreadPoolExecutor(count or 1) as threads:
        callers = [threads.submit(keep_calling, satelit.app.mcp(satelit.tokens)) for _ in range(count)]
        try:
            time.sleep(TIME_TO_ARRIVE)
            measured = rounds.measure(satelit.process, satelit.account_calls(), seconds)
        finally:
            over.set()
    for caller in callers:
        caller.result()
    return measured


def slow_tool(database, options):
    with service.serving(database, SATELIT_APPS="satelit.prices,tests.bench.slow_app") as satelit:
        counts = [0, *options.slow_calls]
        results = rounds.interleave({count: partial(beside_slow_calls, satelit, count) for count in counts}, options)
    rows = [[count, *rounds.figures(measured, results[0])] for count, measured in results.items()]
    print(f"\n`get_account` on {database}, while other calls take two seconds each:")
    rounds.print_table(["Slow calls", *rounds.COLUMNS], rows)


def distant(options):
    with (
        service.installed(POSTGRESQL) as installation,
        relay.distant(installation.environment["DATABASE_URL"], DISTANCE) as far_url,
        installation.serving(DATABASE_URL=far_url) as process,
    ):
        satelit = Service(installation, process)
        away = relay.round_trip(far_url)
        loads = {count: satelit.account_calls(connections=count) for count in (1, 16)}
        results = rounds.interleave({count: partial(rounds.measure, process, loads[count]) for count in loads}, options)
    print(f"\n`get_account` with PostgreSQL {away * 1e3:.1f} ms away, there and back:")
    rows = [[1, *rounds.figures(results[1])], [16, *rounds.figures(results[16], results[1], target=4)]]
    rounds.print_table(["Connections", *rounds.COLUMNS], rows)


def main():
    parser = rounds.parser(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--slow-calls", type=int, nargs="+", default=[1, 8], help="how many run at once")
    options = parser.parse_args()
    rounds.print_conditions()
    if "slow-tool" in options.cases:
        for database in service.DATABASES:
            slow_tool(database, options)
    if "distant" in options.cases and POSTGRESQL in service.DATABASES:
        distant(options)


if __name__ == "__main__":
    main()
