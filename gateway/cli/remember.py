"""`remember`"""

import sys
from typing import Annotated

import typer

from gateway.cli.common import (
    JsonOption,
    UserOption,
    as_person,
    call_remote,
    memory_json,
    print_json,
    print_memory,
    say,
    warn,
)
from gateway.cli.remote import UrlOption
from gateway.domain import limits
from gateway.domain.records import Draft, MemoryType
from gateway.domain.text import decode
from gateway.domain.times import parse_time


def command(
    content: Annotated[str, typer.Argument(help="The text, or - to read it from standard input.")],
    type: Annotated[MemoryType, typer.Option(case_sensitive=False, metavar="TYPE")] = MemoryType.FACT,
    scope: Annotated[str | None, typer.Option(help="Such as projects/heron. Default: global.")] = None,
    title: str | None = None,
    tags: Annotated[
        list[str] | None, typer.Option("--tag", "--tags", help="Repeatable, or with commas.")
    ] = None,
    occurred_at: Annotated[str | None, typer.Option(metavar="DATE", help="When it happened.")] = None,
    valid_until: Annotated[
        str | None, typer.Option(metavar="DATE", help="The last day that it holds, or when a todo is due.")
    ] = None,
    user: UserOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Store a memory."""
    if content == "-":
        # UTF-32 takes four bytes for one, and anything longer is over the limit in any encoding.
        data = sys.stdin.buffer.read(4 * limits.CONTENT_BYTES + 8)
        content = decode(data, "Standard input").removesuffix("\n")
    words = tuple(word for tag in tags or () for word in tag.split(","))
    if url:
        given = {"type": type, "scope": scope, "title": title, "tags": words, "occurred_at": occurred_at}
        return call_remote(url, "remember", {"content": content, "valid_until": valid_until} | given, as_json)
    with as_person(user) as (services, person):
        when = parse_time(occurred_at, person.zone) if occurred_at else None
        until = parse_time(valid_until, person.zone, end=True) if valid_until else None
        draft = Draft(
            content=content,
            type=type,
            scope=scope,
            title=title,
            tags=words,
            occurred_at=when,
            valid_until=until,
        )
        written = services.memories.remember(person, draft)
    if as_json:
        return print_json(
            memory_json(written.memory) | {"outcome": written.outcome, "redacted": written.redacted}
        )
    print_memory(written.memory)
    if written.outcome == "duplicate":
        say("Already stored, so no copy was made.")
    if written.redacted:
        warn(f"Redacted before storing: {', '.join(dict.fromkeys(written.redacted))}.")
    for other in written.similar:
        if reason := written.conflicts.get(other.id):
            say(f"It may contradict this one ({reason}):")
            print_memory(other)
        elif other.maybe_replaced_by == written.memory.id:
            say("It may replace this one, which the dashboard's inbox can settle:")
            print_memory(other)
    if written.similar_scopes:
        warn(f"This made a new scope. Did you mean {' or '.join(written.similar_scopes)}?")
    return None
