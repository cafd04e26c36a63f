"""A light, steady load, by clients that behave as real ones do.

They try again after a 503 or a broken connection. Any other refusal ends their work and fails the test, above all
`invalid_grant` and a 401 for a fresh token, on which a real client signs its person out.
"""

import secrets
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from time import monotonic, sleep

import httpx

from tests.support.installation import eventually

PAUSE_SECONDS = 0.2
PATIENCE_SECONDS = 180


class Assistant:
    def __init__(self, app, browser):
        self.app, self.tokens = app, app.connect(browser)
        self.mcp = app.mcp(self.tokens)

    def refresh(self, load):
        self.tokens |= load.insist(self.app.refresh, self.tokens["refresh_token"]).json()
        self.mcp.token = self.tokens["access_token"]

    def call(self, load, tool, **arguments):
        return load.insist(self.mcp.try_call, tool, **arguments).json()["result"]

    def start_job(self, tool, **arguments):
        """A stream begins once its job is stored. This hangs up then."""
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        headers = {"Authorization": f"Bearer {self.mcp.token}", "Accept": "text/event-stream"}
        with self.mcp.http.stream("POST", self.mcp.url, json=message, headers=headers) as response:
            if response.headers["content-type"] != "text/event-stream":
                response.read()
            return response


class Load:
    def __init__(self, assistants, customer, over_the_limit, browser, rest):
        self._rounds_of = [
            *(partial(self._refresh_and_call, assistant) for assistant in assistants),
            partial(self._order, customer),
            partial(self._be_refused, over_the_limit),
            partial(self._use_rest_and_a_page, rest, browser),
        ]
        self._stopping = threading.Event()
        self.admitted, self.retried, self.jobs, self.recipients = [], [], set(), set()

    @contextmanager
    def running(self):
        self._stopping.clear()
        self.retried.clear()
        self._rounds = Counter()
        with ThreadPoolExecutor(len(self._rounds_of)) as threads:
            self._clients = [threads.submit(self._repeat, one_round) for one_round in self._rounds_of]
            try:
                self.goes_on()
                yield self
                self.goes_on()
            finally:
                self._stopping.set()
        for client in self._clients:
            client.result()

    def goes_on(self):
        """Waits until every client has done a whole round that began after now."""
        before = self._rounds.copy()

        def everyone_has_moved():
            for client in self._clients:
                assert not client.done(), client.result()
            return all(self._rounds[each] >= before[each] + 2 for each in self._rounds_of)

        eventually(everyone_has_moved, PATIENCE_SECONDS)

    def insist(self, send, /, *arguments, **options):
        deadline = monotonic() + PATIENCE_SECONDS
        while monotonic() < deadline:
            try:
                response = send(*arguments, **options)
            except httpx.TransportError as error:
                self.retried.append(error)
            else:
                if response.status_code != 503:
                    assert response.status_code == 200, f"{response.url}: {response.status_code} {response.text}"
                    return response
                assert "retry-after" in response.headers, response.url
                self.retried.append(response)
            sleep(PAUSE_SECONDS)
        raise AssertionError(f"the service did not come back: {self.retried[-1]!r}")

    def _repeat(self, one_round):
        while not self._stopping.wait(PAUSE_SECONDS):
            one_round()
            self._rounds[one_round] += 1

    def _admit(self, result):
        assert not result["isError"], result
        self.admitted.append(result)

    def _refresh_and_call(self, assistant):
        assistant.refresh(self)
        self._admit(assistant.call(self, "taste"))

    def _order(self, assistant):
        name = secrets.token_hex(4)
        self.insist(assistant.start_job, "deliver", kind=name)
        self.jobs.add(name)
        self._admit(assistant.call(self, "send_receipt", to=f"{name}@example.com"))
        self.recipients.add(f"{name}@example.com")
        sleep(2 * PAUSE_SECONDS)

    def _be_refused(self, assistant):
        assistant.refresh(self)
        result = assistant.call(self, "taste")
        assert result["isError"], "a call was admitted over the limit"
        assert '"day"' in result["content"][0]["text"], result

    def _use_rest_and_a_page(self, rest, browser):
        self.admitted.append(self.insist(rest.post, "taste"))
        self.insist(browser.http.get, "/settings/apps/")
