"""The ways in which a tool call ends without a result, each of which the assistant gets to read."""

import orjson


class ToolError(Exception):
    """The call cannot be done as asked. The message says why, and what to send instead."""


class BadArguments(ToolError):
    pass


class Refusal(ToolError):
    """A refusal that a program can act on: a `status`, a sentence to pass on, and further fields."""

    def __init__(self, status: str, message: str, **details: object) -> None:
        self.body = {"status": status, "message": message, **details}
        super().__init__(orjson.dumps(self.body).decode())


class SignInRequired(Exception):
    """Nobody is signed in, and the call needs an account."""
