"""What a tool is: a function, its arguments, and what it takes to be allowed to call it."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any, TypeVar, TypeVarTuple

import mcp_types as types

from gateway.accounts import policy
from gateway.app import Services
from gateway.domain.errors import Denied
from gateway.domain.principal import Principal, ToolSet
from gateway.mcp.arguments import Arguments

A = TypeVar("A", bound=Arguments)
Used = TypeVarTuple("Used")

# Text from `blocks.reply`, or for a tool with an output schema, an object.
Answer = str | dict[str, Any]


class Effect(Enum):
    READ = auto()
    PROPOSE = auto()
    """A write that a client under review may make."""
    CHANGE = auto()


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    tool_set: ToolSet
    effect: Effect
    arguments: type[Arguments]
    run: Callable[[Services, Principal, Any], Answer]
    destructive: bool
    idempotent: bool
    scans: bool
    """It reads every memory, which takes seconds in a large store."""
    output_schema: dict[str, Any] | None
    describe: Callable[[Services, Principal], str] | None
    """Gives what to add to the description for one client."""

    def check(self, principal: Principal) -> None:
        policy.require_tool_set(principal, self.tool_set)
        if self.effect is Effect.PROPOSE:
            policy.require_write(principal)
        elif self.effect is Effect.CHANGE:
            policy.require_change(principal)

    def allows(self, principal: Principal) -> bool:
        with suppress(Denied):
            self.check(principal)
            return True
        return False

    @cached_property
    def input_schema(self) -> dict[str, Any]:
        return self.arguments.input_schema()

    def definition(self, services: Services, principal: Principal) -> types.Tool:
        addition = self.describe(services, principal) if self.describe else ""
        return types.Tool(
            name=self.name,
            description=f"{self.description}\n{addition}".strip(),
            input_schema=self.input_schema,
            output_schema=self.output_schema,
            annotations=types.ToolAnnotations(
                read_only_hint=self.effect is Effect.READ,
                destructive_hint=self.destructive,
                idempotent_hint=self.idempotent,
                open_world_hint=False,
            ),
        )


def tool(
    tool_set: ToolSet,
    effect: Effect,
    arguments: type[A],
    *,
    uses: Callable[[Services], tuple[*Used]],
    destructive: bool = False,
    idempotent: bool = True,
    scans: bool = False,
    output_schema: dict[str, Any] | None = None,
    describe: Callable[[Services, Principal], str] | None = None,
) -> Callable[[Callable[[*Used, Principal, A], Answer]], Tool]:
    """The function's name and docstring become the tool's name and description.

    `uses` picks the services that the function is given, ahead of the caller and the arguments.
    """

    def define(run: Callable[[*Used, Principal, A], Answer]) -> Tool:
        description = " ".join((inspect.getdoc(run) or "").split())
        return Tool(
            run.__name__,
            description,
            tool_set,
            effect,
            arguments,
            lambda services, principal, args: run(*uses(services), principal, args),
            destructive,
            idempotent,
            scans,
            output_schema,
            describe,
        )

    return define
