"""What a server process does between requests: it writes activity, frees memory, and may run chores and jobs."""

import asyncio
import logging
import threading
from collections.abc import Callable
from functools import partial
from time import monotonic

from django.conf import settings
from django.db import connections

from oauth import activity
from plumbing.asgi import Receive, Send
from plumbing.db.quotas import ConnectionScope
from satelit import schedule, wake_up
from satelit.ops import memory
from satelit_mcp.jobs import queue
from satelit_mcp.jobs.running import JobRun

log = logging.getLogger(__name__)

JOBS_AT_ONCE = 20
JOB_POLL_SECONDS = 1
JOB_GRACE_SECONDS = 20
TRIM_SECONDS = 2


async def serve(receive: Receive, send: Send) -> None:
    await receive()
    background = Background()
    await send({"type": "lifespan.startup.complete"})
    await receive()
    await asyncio.to_thread(background.stop)
    await send({"type": "lifespan.shutdown.complete"})


class Background:
    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._loops = [
            self._repeat(activity.flush, activity.FLUSH_SECONDS),
            self._repeat(memory.return_free_memory, TRIM_SECONDS),
        ]
        self._jobs = None if settings.REDIS_URL else JobThreads()
        if not settings.REDIS_URL:
            self._loops.append(self._repeat(_start_due_chores, schedule.TICK_SECONDS))

    def stop(self) -> None:
        """A chore under way is not waited for: it is repeatable."""
        self._stopping.set()
        if self._jobs:
            self._jobs.stop()
        for loop in self._loops:
            loop.join()
        _attempt(partial(activity.flush, is_last=True))

    def _repeat(self, work: Callable[[], object], seconds: float) -> threading.Thread:
        def loop() -> None:
            _attempt(work)
            while not self._stopping.wait(seconds):
                _attempt(work)

        return _in_thread(loop)


class JobThreads:
    """Takes jobs when this process has added one, and looks now and then for those that others left."""

    def __init__(self) -> None:
        self._stopping = False
        self._runs: dict[JobRun, threading.Thread] = {}
        self._loop = _in_thread(self._watch)

    def stop(self) -> None:
        """Jobs get a while to end. What is left then counts as interrupted."""
        self._stopping = True
        wake_up.job_threads.set()
        self._loop.join()
        deadline = monotonic() + JOB_GRACE_SECONDS
        for thread in self._runs.values():
            thread.join(max(0, deadline - monotonic()))

    def _watch(self) -> None:
        while not self._stopping:
            wake_up.job_threads.clear()
            _attempt(self._take_jobs)
            wake_up.job_threads.wait(0 if self._stopping else JOB_POLL_SECONDS)

    def _take_jobs(self) -> None:
        queue.recover()
        self._runs = {run: thread for run, thread in self._runs.items() if not run.is_over or run.is_stuck}
        while sum(not run.is_over for run in self._runs) < JOBS_AT_ONCE and (
            job := queue.claim_next(self._has_room_for, [run.job.pk for run in self._runs])
        ):
            run = schedule.job_run(job)
            self._runs[run] = _in_thread(partial(self._supervise, run))

    def _has_room_for(self, tool: str) -> bool:
        """A stuck job no longer counts toward the worker's limit, but still counts toward its tool's half."""
        return sum(run.job.tool == tool for run in self._runs) < JOBS_AT_ONCE // 2

    def _supervise(self, run: JobRun) -> None:
        _attempt(run.supervise)
        wake_up.job_threads.set()


def _start_due_chores() -> None:
    for name in schedule.claim_due():
        _in_thread(partial(_attempt, partial(schedule.run, name)))


def _in_thread(work: Callable[[], object]) -> threading.Thread:
    def run() -> None:
        try:
            work()
        finally:
            connections.close_all()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread


def _attempt(work: Callable[[], object]) -> None:
    try:
        with ConnectionScope():
            work()
    except Exception:
        log.exception("Background work failed, and will be tried again")
