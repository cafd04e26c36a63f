"""One statement for all the requests that wait for it. A round trip costs as much as the rest of a call."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from itertools import islice
from time import monotonic
from typing import Any

from django.db import DatabaseError

from plumbing.db import outages, quotas
from plumbing.db.statements import Statement, is_sqlite
from plumbing.threads import is_on_the_loop, run_on_loop, settle

Batch = dict[Any, list["asyncio.Future[Any]"]]
"""For each key, the futures that wait for its result."""

# A larger batch saves nothing more, and its answers would hold up the event loop.
MOST_KEYS = 64
_RETRY_SECONDS = 0.3
# Yield to the event loop this many times before sending, so that requests that are being parsed join the batch.
_GATHERING_ROUNDS = 6
# With this many keys, a batch is worth its round trip to PostgreSQL.
_ENOUGH_KEYS = 16


class BatchedFunction:
    """Calls `fetch` once for all the requests that wait, while the next batch gathers.

    `fetch` gets the number of requests for each key, and the parameters that they share. It returns the results by key.
    If it `counts` requests, it counts all of a key's or none, and then returns no result for that key.
    """

    def __init__(self, fetch: Callable[..., Awaitable[Mapping[Any, Any]]], *, counts: bool = False) -> None:
        self._fetch, self._counts, self._last_size = fetch, counts, 0
        self._waiting: dict[tuple[object, ...], Batch] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def result_for(self, key: object, **shared: object) -> Any:
        """`None` if the key has no result. Requests share a batch if their other parameters are equal."""
        if not is_on_the_loop():
            return await asyncio.wrap_future(run_on_loop(self.result_for(key, **shared)))
        group = tuple(shared.values())
        future: asyncio.Future[Any] = asyncio.Future()
        if (waiting := self._waiting.get(group)) is not None:
            waiting.setdefault(key, []).append(future)
            return await future
        self._waiting[group] = {key: [future]}
        if self._may_send_in_own_task():
            await self._send_waiting(group, shared, only_first=True)
        else:
            self._start(self._send_waiting(group, shared))
        return await future

    def _may_send_in_own_task(self) -> bool:
        """A tool's task may be cancelled, which would interrupt a connection that every request needs."""
        return False

    async def _send_waiting(
        self, group: tuple[object, ...], shared: dict[str, object], only_first: bool = False
    ) -> None:
        waiting = self._waiting[group]
        try:
            while waiting:
                # Writes need no gathering, since one batched read released their requests. Nor does a lone request.
                if self._last_size > 1 and not self._counts:
                    await _let_gather(waiting)
                batch = {key: waiting.pop(key) for key in list(islice(waiting, _size_of_batch(len(waiting))))}
                self._last_size = sum(map(len, batch.values()))
                await self._send(batch, shared)
                if only_first:
                    break
        except Exception as error:
            # Fail the requests that were queued meanwhile too. They would meet the same outage.
            for futures in (*batch.values(), *waiting.values()):
                _settle(futures, error)
            waiting.clear()
        finally:
            if waiting and only_first:
                self._start(self._send_waiting(group, shared))
            else:
                del self._waiting[group]

    async def _send(self, batch: Batch, shared: dict[str, object]) -> None:
        try:
            results = await self._fetch({key: len(futures) for key, futures in batch.items()}, **shared)
        except DatabaseError as error:
            if outages.is_outage(error) and not outages.is_contention(error):
                raise
            # One locked or deleted row must neither hold up nor fail the others.
            for key, futures in batch.items():
                self._start(self._send_one_by_one(key, futures, shared))
            return
        for key, futures in batch.items():
            if key not in results and self._counts and len(futures) > 1:
                self._start(self._send_one_by_one(key, futures, shared))
            else:
                _settle(futures, results.get(key))

    async def _send_one_by_one(
        self, key: object, futures: list["asyncio.Future[Any]"], shared: dict[str, object]
    ) -> None:
        """One request at a time, so that a limit which falls among them is exact."""
        deadline = monotonic() + quotas.WAIT_SECONDS
        while futures:
            try:
                result = (await self._fetch({key: 1}, **shared)).get(key)
            except Exception as error:
                if outages.is_contention(error) and monotonic() < deadline:
                    await asyncio.sleep(_RETRY_SECONDS)
                    continue
                result = error
            # A refusal or an error would also meet the later requests for this key, so they all get it.
            answered = 1 if self._counts and isinstance(result, tuple) else len(futures)
            _settle(futures[:answered], result)
            del futures[:answered]

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)


class BatchedStatement(BatchedFunction):
    """For authenticating and admitting a request, which nothing cancels. A tool's statements need `BatchedFunction`.

    Each row begins with the key that it answers, and the rest of it is that key's result.
    A read names its keys, which are texts, as `IN :keys`. A write takes `json_each(:counts)`, which says how many
    requests each key has.
    """

    def __init__(self, sql: str) -> None:
        super().__init__(self._rows_by_key, counts=":counts" in sql)
        self._for_many = Statement(sql)
        # Without the list, PostgreSQL takes a fifth less time. A worker that is not busy sends little else.
        one_count = "(SELECT CAST(:key AS TEXT) AS key, :count AS value) one_count"
        self._for_one = Statement(sql.replace("IN :keys", "= :key").replace("json_each(:counts)", one_count))

    def _may_send_in_own_task(self) -> bool:
        """That is quicker for a lone request. On SQLite a statement never yields, so no other could ever join it."""
        return self._last_size <= 1 and not is_sqlite()

    async def _rows_by_key(self, counts: dict[Any, int], **shared: object) -> dict[Any, Any]:
        if len(counts) == 1:
            [(key, count)] = counts.items()
            rows = await self._for_one.arows(key=str(key), count=count, **shared)
        else:
            rows = await self._for_many.arows(
                **{"counts": counts} if self._counts else {"keys": list(counts)}, **shared
            )
        return {row[0]: row[1:] for row in rows}


async def _let_gather(waiting: Batch) -> None:
    for _ in range(_GATHERING_ROUNDS):
        if len(waiting) >= _ENOUGH_KEYS and not is_sqlite():
            return
        await asyncio.sleep(0)


def _size_of_batch(keys_waiting: int) -> int:
    """PostgreSQL gets half of a large batch, so that it runs the second half while the worker serves the first."""
    is_halved = keys_waiting > _ENOUGH_KEYS * 5 // 4 and not is_sqlite()
    return min(keys_waiting // 2 if is_halved else keys_waiting, MOST_KEYS)


def _settle(futures: list["asyncio.Future[Any]"], answer: object) -> None:
    error = answer if isinstance(answer, Exception) else None
    for future in futures:
        settle(future, answer, error)
