"""`recall`"""

from typing import Annotated, Any

import typer

from gateway.cli.common import (
    JsonOption,
    UserOption,
    as_person,
    call_remote,
    memory_json,
    print_json,
    print_memory,
    warn,
)
from gateway.cli.remote import UrlOption
from gateway.domain.records import MemoryType
from gateway.domain.times import parse_time
from gateway.memories.queries import Follow, Mode, Query

Date = Annotated[str | None, typer.Option(metavar="DATE")]


def command(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[QUERY]", help="Leave out for the newest.")
    ] = None,
    scope: str | None = None,
    type: Annotated[MemoryType | None, typer.Option(case_sensitive=False, metavar="TYPE")] = None,
    tags: Annotated[
        list[str] | None, typer.Option("--tag", "--tags", help="Repeatable, or with commas.")
    ] = None,
    after: Date = None,
    before: Date = None,
    as_of: Date = None,
    follow: Follow | None = None,
    mode: Mode = Mode.HYBRID,
    limit: Annotated[int | None, typer.Option(help="Default: up to 10, without the weak ones.")] = None,
    cursor: Annotated[str | None, typer.Option(help="Continue an earlier list.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Print whole memories.")] = False,
    user: UserOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Search the memories."""
    from gateway.safety.blocks import preview_span

    text = " ".join(words or ())
    dates = {"after": after, "before": before, "as_of": as_of}
    given: dict[str, Any] = {
        "scope": scope,
        "type": type,
        "follow": follow,
        "mode": mode,
        "limit": limit,
        "cursor": cursor,
    }
    given["tags"] = tuple(word for tag in tags or () for word in tag.split(","))
    if url:
        return call_remote(
            url, "recall", given | dates | {"query": text, "detail": "full" if full else None}, as_json
        )
    with as_person(user) as (services, person):
        given |= {
            name: parse_time(date, person.zone, end=name == "as_of") for name, date in dates.items() if date
        }
        given |= {"limit": Query.limit, "trim": True} if limit is None else {}
        page = services.reader.recall(person, Query(text=text, **given))
    if page.found and not page.close:
        warn("No close match. These are only the nearest.")
    if as_json:
        print_json([memory_json(memory) for memory in page.memories])
    else:
        for found in page.found:
            content = found.memory.content
            span = range(len(content)) if full else preview_span(content, found.offset)
            excerpt = (
                "…" * (span.start > 0) + content[span.start : span.stop] + "…" * (span.stop < len(content))
            )
            print_memory(found.memory, excerpt)
    if page.more or not page.found:
        warn(f"There are more: add --cursor {page.cursor}" if page.more else "No memories match.")
    if page.closer_in_global:
        warn("There is a closer match in global: use --scope global.")
    if page.similar_scopes:
        warn(f"That scope holds no memories. Did you mean {' or '.join(page.similar_scopes)}?")
    return None
