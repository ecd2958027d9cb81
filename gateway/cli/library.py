"""`library`"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.common import (
    JsonOption,
    UserOption,
    as_person,
    call_remote,
    memory_json,
    print_json,
    print_memory,
    print_table,
    say,
)
from gateway.cli.remote import UrlOption
from gateway.domain.errors import Invalid
from gateway.learning.review.topics import Topic
from gateway.system import extras

if TYPE_CHECKING:
    from gateway.learning.review.reports import Table
    from gateway.learning.suggestions.upkeep import Response, Suggestion
    from gateway.memories.conflicts.resolution import Conflict

_ROWS = 20
_PREVIEW = 300


def command(
    topic: Annotated[
        Topic, typer.Argument(case_sensitive=False, help="library is all of them.")
    ] = Topic.LIBRARY,
    scope: Annotated[str | None, typer.Option(help="Report on this scope and those below it.")] = None,
    accept: Annotated[str | None, typer.Option(metavar="ID", help="Carry out a suggestion.")] = None,
    dismiss: Annotated[str | None, typer.Option(metavar="ID", help="Dismiss a suggestion for good.")] = None,
    user: UserOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Report on the memory: stats, an audit, conflicts, projects, sessions and suggestions."""
    if accept and dismiss:
        raise Invalid("Give --accept or --dismiss, not both.")
    answered = accept or dismiss
    if url and answered:
        return call_remote(url, "suggestion_respond", {"id": answered, "accept": bool(accept)}, as_json)
    if url:
        return call_remote(url, "review", {"topic": topic, "scope": scope}, as_json)
    with as_person(user) as (services, person):
        if answered:
            response = services.suggestions.respond(person, answered, bool(accept))
            return _print_response(response, as_json)
        person = services.review.narrowed(person, scope)
        tables = services.review.tables(person, topic)
        conflicts = services.conflicts.scan(person) if topic in (Topic.CONFLICTS, Topic.LIBRARY) else None
        suggestions = (
            services.suggestions.list(person, 20) if topic in (Topic.SUGGESTIONS, Topic.LIBRARY) else None
        )
    if as_json:
        return print_json(_as_json(tables, conflicts, suggestions))
    for table in tables:
        _print_table(table)
    if conflicts is not None:
        _print_conflicts(conflicts)
    if suggestions is not None:
        _print_suggestions(suggestions, ["--user", user] if user else [])
    return None


def _as_json(
    tables: "Sequence[Table]",
    conflicts: "Sequence[Conflict] | None",
    suggestions: "Sequence[Suggestion] | None",
) -> dict[str, object]:
    report: dict[str, object] = {table.name: table.rows for table in tables}
    if conflicts is not None:
        report["conflicts"] = [
            vars(one) | {"old": memory_json(one.old), "new": memory_json(one.new)} for one in conflicts
        ]
    if suggestions is not None:
        report["suggestions"] = [
            vars(one) | {"memories": list(map(memory_json, one.memories))} for one in suggestions
        ]
    return report


def _print_response(response: "Response", as_json: bool) -> None:
    if as_json:
        print_json({"message": response.message, "memories": list(map(memory_json, response.memories))})
        return
    say(response.message)
    for memory in response.memories:
        print_memory(memory)


def _print_table(table: "Table") -> None:
    _heading(table.name.replace("_", " ").capitalize(), len(table.rows))
    if table.rows:
        print_table(list(table.rows[0]), [list(row.values()) for row in table.rows[:_ROWS]])
    say()


def _print_conflicts(conflicts: "Sequence[Conflict]") -> None:
    _heading("Conflicts", len(conflicts))
    for one in conflicts[:_ROWS]:
        say(f"{(one.reason or 'linked by a client').capitalize()}, newer first:")
        for memory in (one.new, one.old):
            print_memory(memory, memory.content[:_PREVIEW])
        say()
    say(f"Settle them in the dashboard: {extras.command('dashboard')}\n" if conflicts else "")


def _print_suggestions(suggestions: "Sequence[Suggestion]", flags: list[str]) -> None:
    _heading("Suggestions", len(suggestions))
    for one in suggestions:
        say(f"{one.id}: {one.message} {one.action}")
        for memory in one.memories:
            print_memory(memory, memory.content[:_PREVIEW])
        say()
    if suggestions:
        accept = extras.command("library", *flags, "--accept", suggestions[0].id)
        say(f"To carry one out (--dismiss turns it down): {accept}")


def _heading(name: str, rows: int) -> None:
    say(
        f"{name}: none"
        if not rows
        else f"{name} (first {_ROWS} of {rows}; --json gives all)"
        if rows > _ROWS
        else name
    )
