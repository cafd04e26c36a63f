from datetime import timedelta

from satelit.prices.importing import refreshing, waiting
from satelit.schedule import TICK_SECONDS, Chore

CHORES = [
    Chore(waiting.import_queued, timedelta(seconds=TICK_SECONDS)),
    Chore(refreshing.refresh_due, timedelta(minutes=1)),
    Chore(waiting.prune, timedelta(hours=1)),
]
