from satelit import schedule


def tick():
    """What a server's background thread does every few seconds, done here and now."""
    for name in schedule.claim_due():
        schedule.run(name)
