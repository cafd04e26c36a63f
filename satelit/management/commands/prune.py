from typing import Any

from satelit import schedule
from satelit.management.base import SatelitCommand


class Command(SatelitCommand):
    help = "Run the hourly clean-up now."

    def handle(self, *args: Any, **options: Any) -> None:
        pruned = [f"{kind}: {count}" for kind, count in schedule.prune().items() if count]
        self.stdout.write(f"Pruned {', '.join(pruned)}." if pruned else "Nothing to prune.")
