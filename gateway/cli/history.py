"""`history`"""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gateway.cli.common import (
    JsonOption,
    UserOption,
    YesOption,
    as_person,
    call_remote,
    group,
    print_json,
    print_table,
    say,
    warn,
)
from gateway.cli.progress import counted, progress
from gateway.cli.remote import UrlOption
from gateway.conversations.records import Conversation, Message
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal
from gateway.domain.times import parse_time
from gateway.domain.zones import local

if TYPE_CHECKING:
    from gateway.conversations.sql.rows import Selection

command = group("Search, read and forget the chat history that `import` brought in.")

Scope = Annotated[str | None, typer.Option(help="Only this scope and those below it.")]
Source = Annotated[
    str | None, typer.Option(help="Only this app: chatgpt, claude, claude-code, codex, gemini-cli or import.")
]
After = Annotated[str | None, typer.Option(metavar="DATE", help="Only from this time on.")]
Before = Annotated[str | None, typer.Option(metavar="DATE", help="Only before this time.")]

_TITLE = 60


@command.command("list")
def listing(
    scope: Scope = None,
    source: Source = None,
    after: After = None,
    before: Before = None,
    limit: Annotated[int, typer.Option(min=1, max=10**9)] = 50,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """List conversations, the latest first."""
    with as_person(user) as (services, person):
        selection = _selection(person, scope, source, after, before)
        found = services.conversations.newest(person, selection, limit)
        total = sum(count for count, _ in services.conversations.totals(person, selection).values())
        names = [
            one.title or services.conversations.messages(person, one, limit=1)[0].content for one in found
        ]
    if as_json:
        print_json([_conversation_json(one) for one in found])
    elif found:
        print_table(
            ("id", "ended", "source", "scope", "messages", "title"),
            [
                (c.id, c.ended, c.source, c.scope, c.messages, name[:_TITLE])
                for c, name in zip(found, names, strict=True)
            ],
        )
    if total > len(found):
        warn(f"These are {len(found):,} of {total:,}. Raise --limit for more.")
    elif not found:
        warn("There are no such conversations. Bring some in with `memory-gateway import PATH`.")


@command.command()
def search(
    words: Annotated[list[str], typer.Argument(metavar="QUERY")],
    scope: Scope = None,
    source: Source = None,
    after: After = None,
    before: Before = None,
    limit: int = 10,
    cursor: Annotated[str | None, typer.Option(help="Continue an earlier list.")] = None,
    user: UserOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Search the messages."""
    from gateway.conversations.blocks import excerpt_span

    query = " ".join(words)
    if url:
        if source:
            raise Invalid("--source works only on the gateway's own machine. Leave it out.")
        given = {
            "query": query,
            "scope": scope,
            "after": after,
            "before": before,
            "limit": limit,
            "cursor": cursor,
        }
        return call_remote(url, "search_conversations", given, as_json)
    with as_person(user) as (services, person):
        selection = _selection(person, scope, source, after, before)
        page = services.conversation_search.find(person, query, selection, limit, cursor)
    if as_json:
        print_json([_message_json(hit.message) | _place_json(hit.message.conversation) for hit in page.hits])
    else:
        for hit in page.hits:
            conversation, content = hit.message.conversation, hit.message.content
            span = excerpt_span(content, hit.offset)
            say("  ".join(filter(None, [conversation.id, conversation.source, conversation.title])))
            _print_message(
                hit.message,
                "…" * (span.start > 0) + content[span.start : span.stop] + "…" * (span.stop < len(content)),
            )
    if page.more or not page.hits:
        warn(f"There are more: add --cursor {page.hits[-1].cursor}" if page.more else "No messages match.")
    return None


@command.command()
def show(
    id: Annotated[str, typer.Argument(metavar="ID")],
    around: Annotated[
        int | None, typer.Option(min=1, max=10**9, help="Only the messages near this position.")
    ] = None,
    user: UserOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print a conversation."""
    if url:
        return call_remote(url, "get_conversation", {"id": id, "around": around}, as_json)
    with as_person(user) as (services, person):
        conversation, position = services.conversations.find(person, id)
        messages = services.conversations.messages(person, conversation)
    if around := around or position:
        messages = [message for message in messages if abs(message.position - around) <= 4]
    if as_json:
        print_json(_conversation_json(conversation) | {"messages": [_message_json(one) for one in messages]})
        return None
    say(
        "  ".join(
            filter(None, [conversation.id, conversation.source, conversation.scope, conversation.title])
        )
    )
    for message in messages:
        _print_message(message, message.content)
    return None


@command.command()
def forget(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Conversations to forget.")
    ] = None,
    scope: Scope = None,
    source: Source = None,
    after: After = None,
    before: Before = None,
    everything: Annotated[bool, typer.Option("--all", help="Forget all of the history.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, but delete nothing.")] = False,
    yes: YesOption = False,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Delete conversations, or their messages between two dates. A later import leaves them out."""
    if not (ids or scope or source or after or before or everything):
        raise Invalid(
            "Say what to forget: the ids of conversations, --source, --scope, --after, --before or --all."
        )
    if "" in (scope, source, after, before):  # As from a shell variable that was never set.
        raise Invalid("An option is empty, so nothing was forgotten. Give it a value, or leave it out.")
    with as_person(user) as (services, person):
        selection = _selection(person, scope, source, after, before, tuple(ids or ()))
        result = services.forgetting.preview(person, selection)
        amount = f"{counted(result.messages, 'message')} of {counted(result.conversations, 'conversation')}"
        if result.messages and not dry_run:
            if not yes and sys.stdin.isatty():
                typer.confirm(f"Delete {amount}? There is no trash.", abort=True, err=True)
            result = services.forgetting.forget(person, selection)
    if as_json:
        print_json(asdict(result) | {"dry_run": dry_run})
        return
    say(f"{'Would forget' if dry_run else 'Forgot'} {amount}.")
    if result.messages and not dry_run:
        warn("To erase their traces from the store's files too, run `memory-gateway purge --leftovers`.")


@command.command()
def distill(
    scope: Scope = None,
    source: Source = None,
    after: After = None,
    before: Before = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Stop after this many calls to the model.")] = None,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Have the language model propose lasting facts to the inbox, the latest chats first.

    It goes on from where it last stopped. With no model, have an assistant run the prompt distill_history.
    """
    proposed = calls = 0
    with as_person(user, "distill") as (services, person), progress("Reading conversations") as report:
        selection, distiller = _selection(person, scope, source, after, before), services.distiller
        total = left = distiller.waiting(person, selection)
        while calls != limit and (facts := distiller.step(person, selection)) is not None:
            proposed, calls, left = proposed + facts, calls + 1, distiller.waiting(person, selection)
            report(total - left, total)
    if as_json:
        print_json({"proposed": proposed, "read": total - left, "left": left})
    else:
        say(f"Proposed {counted(proposed, 'fact')} to the inbox. Conversations left to read: {left:,}.")


def _selection(
    person: Principal,
    scope: str | None,
    source: str | None,
    after: str | None,
    before: str | None,
    ids: tuple[str, ...] = (),
) -> "Selection":
    from gateway.conversations.sql.rows import Selection

    start, stop = (parse_time(date, person.zone) if date else None for date in (after, before))
    return Selection(ids=ids, scope=scope, source=source, after=start, before=stop)


def _print_message(message: Message, text: str) -> None:
    when = f"  {local(message.at):%Y-%m-%d %H:%M}" if message.dated else ""
    say(f"  {message.position}. {message.name or message.role}{when}")
    for line in text.splitlines():
        say(f"    {line}")


def _conversation_json(conversation: Conversation) -> dict[str, Any]:
    shown = ("id", "title", "scope", "source", "source_id", "started", "ended", "messages")
    return {name: getattr(conversation, name) for name in shown}


def _place_json(conversation: Conversation) -> dict[str, Any]:
    return {
        "conversation": conversation.id,
        "title": conversation.title,
        "scope": conversation.scope,
        "source": conversation.source,
    }


def _message_json(message: Message) -> dict[str, Any]:
    shown = {name: getattr(message, name) for name in ("id", "position", "role", "name", "content")}
    return shown | {"at": message.at if message.dated else None}
