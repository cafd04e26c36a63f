from datetime import timedelta

from satelit.prices import shown, watches
from satelit.prices.importing import refreshing, waiting
from satelit.schedule import TICK_SECONDS, Chore

CHORES = [
    Chore(waiting.import_queued, timedelta(seconds=TICK_SECONDS)),
    Chore(refreshing.refresh_due, timedelta(minutes=1)),
    Chore(watches.review, timedelta(minutes=10)),
]


def prune() -> dict[str, int]:
    return {"search results": shown.forget_past_days(), **waiting.prune()}
