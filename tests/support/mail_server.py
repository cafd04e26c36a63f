"""A mail server on loopback, which a test can make hang or refuse."""

import asyncio
from contextlib import contextmanager
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from tests.support import scratch


class MailServer:
    def __init__(self):
        self.port = scratch.free_port()
        self.received = []
        self.refusal = None
        self.hangs = False

    async def handle_RCPT(self, server, session, envelope, address, options):
        while self.hangs:
            await asyncio.sleep(0.02)
        envelope.rcpt_tos.append(address)
        return self.refusal or "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.received.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    @contextmanager
    def running(self):
        controller = Controller(self, hostname="127.0.0.1", port=self.port, server_hostname="localhost")
        controller.start()
        try:
            yield self
        finally:
            self.hangs = False
            controller.stop()
