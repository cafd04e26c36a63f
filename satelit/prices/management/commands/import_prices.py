import json
import stat
from argparse import ArgumentParser
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from datetime import date
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from django.utils import timezone

from satelit.management.base import SatelitCommand
from satelit.prices.catalogue.draft_editions import catalogue_lock
from satelit.prices.feeds import cells, columns, dates, download, encodings
from satelit.prices.feeds.feed import Unreadable
from satelit.prices.feeds.headers import FIELDS
from satelit.prices.importing import queue, runs
from satelit.prices.importing.report import Report
from satelit.prices.importing.rows import Row
from satelit.prices.management.progress_bar import on_a_terminal
from satelit.prices.models import ImportRun


class Command(SatelitCommand):
    help = "Import a shop's prices from CSV, a workbook, JSON or XML: all or nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("source", metavar="FILE_OR_URL")
        parser.add_argument("--shop", default="", metavar="NAME", help="needed unless the file has a shop column")
        parser.add_argument(
            "--date", metavar="YYYY-MM-DD", help="of the prices (default: each row's, else the file's, else today)"
        )
        parser.add_argument(
            "--column",
            action="append",
            default=[],
            metavar="FIELD=HEADER_OR_NUMBER",
            help=f"columns count from 1; FIELD= alone ignores the field. Fields: {', '.join(FIELDS)}",
        )
        parser.add_argument("--sheet", default="", metavar="NAME_OR_NUMBER", help="default: all that have prices")
        parser.add_argument("--encoding", default="", metavar="NAME", help="such as windows-1251 (default: guessed)")
        parser.add_argument("--accept", action="store_true", help="publish even if most prices move by over half")
        parser.add_argument("--dry-run", action="store_true", help="store nothing; print each row as JSON")

    def handle(self, *args: Any, source: str, shop: str, column: list[str], dry_run: bool, **options: Any) -> None:
        report = Report()
        name = download.without_secrets(source) if download.is_address(source) else Path(source).name
        try:
            chosen = dict(map(columns.read_choice, column))
            run = ImportRun(
                source=cells.text(name),
                shop_name=cells.text(shop),
                date=_day(options["date"]),
                columns=chosen,
                accepted=options["accept"],
            )
            run.sheet, run.encoding = cells.text(options["sheet"]), encodings.checked(options["encoding"])
            with _file(source) as path:
                rows = runs.rows_in(path, run, report, on_a_terminal)
                if dry_run:
                    self._print(runs.dry_run(rows, report))
                else:
                    with path.open("rb") as file, catalogue_lock():
                        runs.import_rows(rows, report, run, on_a_terminal, lambda: queue.store_file(run, file))
        except Unreadable as fault:
            raise CommandError(fault) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise CommandError(f"cannot read {name}: {error.strerror}.") from None
        finally:
            for remark in report.details():
                self.stderr.write(remark, style_func=str)
        if dry_run:
            self.stderr.write(f"{report.summary()} Nothing was stored.", style_func=str)
            return
        *examples, outcome = run.report.split("\n")[len(report.details()) :]
        for example in examples:
            self.stderr.write(example, style_func=str)
        if run.status == ImportRun.Status.HELD:
            raise CommandError(f"{outcome} If the prices are right, run it again with --accept.")
        self.stdout.write(outcome)

    def _print(self, rows: Iterable[Row]) -> None:
        in_utf8 = (self.stdout.encoding or "utf-8").lower() == "utf-8"
        for row in rows:
            self.stdout.write(json.dumps(row.as_json(), ensure_ascii=not in_utf8))


def _file(source: str) -> AbstractContextManager[Path]:
    if download.is_address(source):
        return runs.on_disk(on_a_terminal(download.pieces(source), "Downloading", None))
    if not stat.S_ISREG(Path(source).stat().st_mode):
        raise Unreadable(f"{source} is not a regular file.")
    return nullcontext(Path(source))


def _day(raw: str | None) -> date | None:
    try:
        return None if raw is None else dates.check(date.fromisoformat(raw), timezone.localdate())
    except ValueError:
        raise CommandError(f"--date {raw!r}: write it as YYYY-MM-DD.") from None
    except cells.BadRow as fault:
        raise CommandError(f"--date: {fault}") from None
