"""What commands share: options, opening the store, and printing. Nothing slow is imported here."""

import json
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gateway.cli.config import current_settings
from gateway.cli.remote import open_remote
from gateway.domain.principal import Principal
from gateway.domain.records import Memory, Status
from gateway.domain.times import format_time
from gateway.domain.zones import local, switch_zone
from gateway.system import extras

if TYPE_CHECKING:
    from gateway.accounts.clients import Clients
    from gateway.app import Services
    from gateway.runtime.core import Core

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first at a terminal.")]
UserOption = Annotated[
    str | None, typer.Option("--user", metavar="NAME", help="Whose. The default is owner.")
]


def group(help: str) -> typer.Typer:
    """A command with subcommands."""
    return typer.Typer(help=help, no_args_is_help=True, add_completion=False, rich_markup_mode=None)


@contextmanager
def opened(*, alone: str | None = None) -> Iterator["Core"]:
    """The local store. On the way out, says so if a change has not reached the replica."""
    from gateway.startup import open_core

    with open_core(current_settings(), alone=alone, notify=warn) as core:
        yield core
        if warning := core.unreplicated:
            warn(warning)


@contextmanager
def as_person(user: str | None, source: str = "cli") -> Iterator[tuple["Services", Principal]]:
    from gateway.app import Services

    with opened() as core:
        services = Services(core)
        yield services, _in_their_zone(services.clients.person(user, source))


@contextmanager
def managing_clients(user: str | None) -> Iterator[tuple["Core", "Clients", Principal]]:
    """As `as_person`, without the other services, whose imports would double the command's time."""
    from gateway.accounts.clients import Clients

    with opened() as core:
        clients = Clients(core)
        yield core, clients, _in_their_zone(clients.person(user))


def _in_their_zone(person: Principal) -> Principal:
    """Commands print after they have closed the store, so the zone holds until the command ends."""
    switch_zone(person.zone)
    return person


def call_remote(url: str, tool: str, arguments: dict[str, Any], as_json: bool) -> None:
    """Call a tool of the gateway that --url names, and print its reply."""
    with open_remote(url) as remote:
        reply = remote.call(tool, arguments)
    if as_json:
        print_json({"reply": reply})
    else:
        say(reply)


def say(text: str = "") -> None:
    """Print to standard output. Stored text cannot drive the terminal."""
    print(_printable(text), flush=True)


def warn(text: str) -> None:
    """Print to standard error. A `memory-gateway …` in backticks is made to work as printed."""
    print(_printable(extras.runnable(text)), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=format_time))


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [[name.upper() for name in header], *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def print_memory(memory: Memory, content: str | None = None) -> None:
    facts = [memory.id, memory.scope, memory.type, memory.attribution, str(local(memory.updated).date())]
    facts += [memory.status] * (memory.status is not Status.ACTIVE) + ["pinned"] * memory.pinned
    facts += [f"until {local(memory.valid_until).date()}"] if memory.valid_until else []
    facts += ["expired"] * memory.expired + ["overdue"] * memory.overdue
    facts += [f"maybe replaced by {memory.maybe_replaced_by}"] if memory.maybe_replaced_by else []
    say("  ".join([*facts, *(f"#{tag}" for tag in memory.tags)]))
    for line in [*filter(None, [memory.title]), *(content or memory.content).splitlines()]:
        say(f"    {line}")


def memory_json(memory: Memory) -> dict[str, Any]:
    internal = ("seq", "user_id", "source_id", "approved")
    return {name: value for name, value in asdict(memory).items() if name not in internal}


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{local(value):%Y-%m-%d %H:%M}"
    return "-" if value is None else " ".join(str(value).split())


def _printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(
        "?" if unicodedata.category(one) in ("Cc", "Cs") and one not in "\n\t" else one for one in text
    )
