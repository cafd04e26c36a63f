"""A tool: a typed function, what it says about itself, and the gate that its calls pass."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.utils import translation
from django_stubs_ext import StrOrPromise

from mcp.callers import Caller
from mcp.signatures import Signature

Gate = Callable[["Tool", Any], AbstractContextManager[object]]
"""Entered with the tool and the caller. It raises to refuse, and sees how the call ends."""

Guard = Callable[[Any, dict[str, Any]], object]


def no_gate(tool: "Tool", caller: Caller) -> AbstractContextManager[object]:
    return nullcontext()


@dataclass(frozen=True, slots=True)
class Tool:
    function: Callable[..., Any]
    signature: Signature
    name: str
    title: StrOrPromise
    description: str
    read_only: bool
    destructive: bool
    idempotent: bool
    open_world: bool
    trial: bool
    metered: bool
    needs: str | None
    guard: Guard | None
    gate: Gate = no_gate

    def call(self, caller: Caller, raw_arguments: Mapping[str, Any]) -> bytes:
        """The result as JSON."""
        with _speaking_to(caller, raw_arguments.get("lang")), self.gate(self, caller):
            arguments = self.signature.check(raw_arguments)
            if self.guard:
                self.guard(caller, arguments)
            if not self.read_only:
                caller.count_write()
            return self.signature.to_json(self.function(caller, **arguments))


def _speaking_to(caller: Caller, asked: object) -> AbstractContextManager[object]:
    if asked is not None and any(asked == code for code, _ in settings.LANGUAGES):
        caller.language = str(asked)
    return nullcontext() if caller.language == settings.LANGUAGE_CODE else translation.override(caller.language)


def tool(
    *,
    title: StrOrPromise | None = None,
    read_only: bool = False,
    destructive: bool = False,
    idempotent: bool = False,
    open_world: bool = False,
    trial: bool = False,
    metered: bool = True,
    needs: str | None = None,
    guard: Guard | None = None,
) -> Callable[[Callable[..., Any]], Tool]:
    """Declare a tool. Its name, description and schemas come from the function.

    `read_only`, `destructive`, `idempotent` and `open_world` are MCP's annotations. `trial` lets it be
    called without signing in. The gate reads the rest: a tool that is not `metered` works for every account
    and spends no daily allowance, and `needs` names the lowest tier that may call it. `guard` gets the caller
    and the checked arguments, and can refuse before the call is counted as a change.
    """

    def declare(function: Callable[..., Any]) -> Tool:
        description = inspect.getdoc(function)
        if not description:
            raise TypeError(f"{function.__name__} needs a docstring: it tells the model when to use the tool")
        return Tool(
            function=function,
            signature=Signature(function),
            name=function.__name__,
            title=title or function.__name__.replace("_", " ").capitalize(),
            description=" ".join(description.split()),
            read_only=read_only,
            destructive=destructive,
            idempotent=idempotent or read_only,
            open_world=open_world,
            trial=trial,
            metered=metered,
            needs=needs,
            guard=guard,
        )

    return declare
