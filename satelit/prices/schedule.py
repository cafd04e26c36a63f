from datetime import timedelta

from satelit.prices import shown, watches
from satelit.prices.importing import refreshing, waiting
from satelit.schedule import TICK_SECONDS, Chore

CHORES = [
    Chore(waiting.import_queued, timedelta(seconds=TICK_SECONDS)),
    Chore(refreshing.refresh_due, timedelta(minutes=1)),
    Chore(waiting.prune, timedelta(hours=1)),
    Chore(watches.review, timedelta(minutes=10)),
    Chore(shown.forget_past_days, timedelta(hours=1)),
]
