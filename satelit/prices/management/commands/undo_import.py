from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError
from django.utils import timezone

from satelit.management.base import SatelitCommand
from satelit.prices.catalogue import shops
from satelit.prices.catalogue.draft_editions import catalogue_lock
from satelit.prices.feeds import cells
from satelit.prices.importing.undo import restoring
from satelit.prices.management.progress_bar import on_a_terminal
from satelit.prices.models import ImportRun


class Command(SatelitCommand):
    help = "Undo a shop's latest import: its prices, its history and the watches that it used up."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--shop", required=True, metavar="NAME", help="other shops in the same file stay as they are"
        )

    def handle(self, *args: Any, shop: str, **options: Any) -> None:
        with catalogue_lock():
            if not (found := shops.named(cells.text(shop))):
                raise CommandError(f"there is no shop named {shop!r}.")
            if not (run := restoring.latest_of(found)):
                raise CommandError(f"{found} has no import that can be undone.")
            try:
                undone = restoring.undo(run, found, on_a_terminal)
            except restoring.CannotUndo as reason:
                raise CommandError(f"the latest import of {found} is {_describe(run)}. {reason}") from None
        self.stdout.write(f"Undone for {found}: {_describe(run)}. {undone}")
        if earlier := restoring.latest_of(found):
            self.stdout.write(f"Its latest import is now {_describe(earlier)}.")


def _describe(run: ImportRun) -> str:
    return f"{run.source} of {timezone.localtime(run.finished_at):%Y-%m-%d %H:%M}"
