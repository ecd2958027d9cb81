"""`bulk forget|restore|move|retag|approve|reject`"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.common import JsonOption, UserOption, YesOption, as_person, group, print_json, say, warn
from gateway.domain.errors import Invalid, NotFound
from gateway.domain.principal import Principal
from gateway.domain.records import Memory, MemoryType
from gateway.memories.bulk.operations import Operation, Verb
from gateway.system import extras

if TYPE_CHECKING:
    from gateway.app import Services
    from gateway.memories.bulk.service import BulkResult

command = group("Change many memories at once, with one undo.")

Ids = Annotated[
    list[str] | None, typer.Argument(metavar="[ID]...", help="These memories, in place of filters.")
]
Scope = Annotated[str | None, typer.Option("--scope", help="Those in or below this scope.")]
Type = Annotated[MemoryType | None, typer.Option("--type", help="Those of this type.")]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="Those with this tag. Repeat it for several.")]
Words = Annotated[
    str | None, typer.Option("--containing", metavar="WORDS", help="Those that hold every word.")
]
Source = Annotated[str | None, typer.Option("--client", metavar="NAME", help="Those that this client wrote.")]
All = Annotated[bool, typer.Option("--all", help="Every one, with no filter.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")]

_LISTED = 20


@dataclass(frozen=True)
class Criteria:
    ids: Sequence[str] | None = None
    scope: str | None = None
    type: MemoryType | None = None
    tags: Sequence[str] | None = None
    words: str | None = None
    client: str | None = None
    everything: bool = False

    def chosen(self, services: "Services", person: Principal, verb: Verb) -> Sequence[str]:
        from gateway.memories.browsing import Shelf
        from gateway.memories.queries import Query

        # A blank value, as from an unset shell variable, must not select everything.
        given = [self.scope, self.type, self.words, self.client, *(self.tags or ())]
        if any(value is not None and not value.strip(" #,") for value in given):
            raise Invalid("A filter is empty. Give it a value, or leave it out.")
        if bool(self.ids) == (self.everything or any(given)):
            raise Invalid("Say which memories: either their ids, or filters such as --scope, or --all.")
        if self.ids:
            return self.ids
        shelf = {Verb.RESTORE: Shelf.TRASH, Verb.APPROVE: Shelf.INBOX, Verb.REJECT: Shelf.INBOX}
        query = Query(text=self.words, scope=self.scope, type=self.type, tags=tuple(self.tags or ()))
        source_id = client_id(services, person, self.client) if self.client else None
        return services.browsing.matching(person, query, shelf.get(verb, Shelf.CURRENT), source_id)


def _add_plain(verb: Verb, help: str) -> None:
    @command.command(verb.value, help=help)
    def plain(
        ids: Ids = None,
        scope: Scope = None,
        type: Type = None,
        tags: Tags = None,
        words: Words = None,
        client: Source = None,
        everything: All = False,
        dry_run: DryRun = False,
        yes: YesOption = False,
        user: UserOption = None,
        as_json: JsonOption = False,
    ) -> None:
        criteria = Criteria(ids, scope, type, tags, words, client, everything)
        change(Operation(verb), criteria, user, dry_run=dry_run, yes=yes, as_json=as_json)


_add_plain(Verb.FORGET, "Move memories to the trash.")
_add_plain(Verb.RESTORE, "Bring memories back from the trash.")
_add_plain(Verb.APPROVE, "Let proposals take effect.")
_add_plain(Verb.REJECT, "Move proposals to the trash.")


@command.command()
def move(
    to: Annotated[str, typer.Option("--to", metavar="SCOPE", help="Where to.")],
    ids: Ids = None,
    scope: Scope = None,
    type: Type = None,
    tags: Tags = None,
    words: Words = None,
    client: Source = None,
    everything: All = False,
    dry_run: DryRun = False,
    yes: YesOption = False,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Move memories to another scope."""
    criteria = Criteria(ids, scope, type, tags, words, client, everything)
    change(Operation(Verb.MOVE, to=to), criteria, user, dry_run=dry_run, yes=yes, as_json=as_json)


@command.command()
def retag(
    ids: Ids = None,
    add: Annotated[list[str] | None, typer.Option("--add", metavar="TAG", help="A tag to add.")] = None,
    remove: Annotated[
        list[str] | None, typer.Option("--remove", metavar="TAG", help="A tag to remove.")
    ] = None,
    scope: Scope = None,
    type: Type = None,
    tags: Tags = None,
    words: Words = None,
    client: Source = None,
    everything: All = False,
    dry_run: DryRun = False,
    yes: YesOption = False,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add and remove tags."""
    operation = Operation(Verb.RETAG, add_tags=tuple(add or ()), remove_tags=tuple(remove or ()))
    criteria = Criteria(ids, scope, type, tags, words, client, everything)
    change(operation, criteria, user, dry_run=dry_run, yes=yes, as_json=as_json)


def change(
    operation: Operation, criteria: Criteria, user: str | None, *, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Preview if asked to or at a terminal, then act on the memories that were shown."""
    verb = operation.verb
    with as_person(user) as (services, person):
        ids = criteria.chosen(services, person, verb)
        if not (dry_run or yes) and sys.stdin.isatty():
            preview = services.bulk.run(person, operation, ids, dry_run=True)
            if preview.changed:
                warn(_listed(preview, services.bulk.access_changes(person, operation, preview.changed)))
                typer.confirm(f"{verb.capitalize()} {_memories(preview)}?", abort=True, err=True)
        result = services.bulk.run(person, operation, ids, dry_run=dry_run)
        access = services.bulk.access_changes(person, operation, result.changed)
    unit = result.unit if result.changed and not dry_run else None
    if as_json:
        skipped = [{"id": memory.id, "reason": reason} for memory, reason in result.skipped]
        changed = [memory.id for memory in result.changed]
        print_json({"changed": changed, "skipped": skipped, "access": access, "undo": unit})
        return
    if lines := _listed(result, access, everything=dry_run):
        say(lines)
    say(
        f"This would {verb} {_memories(result)}."
        if dry_run
        else f"{verb.past.capitalize()} {_memories(result)}."
    )
    if unit:
        say(f"To take it back: {extras.command('undo', unit, *(['--user', user] if user else []))}")


def client_id(services: "Services", person: Principal, name: str) -> str:
    for client in services.clients.every(person):
        if client.name == name:
            return client.id
    raise NotFound("There is no client of that name. See `memory-gateway client list`.")


def one_line(memory: Memory) -> str:
    return f"{memory.id}  {memory.scope}  {' '.join((memory.title or memory.content)[:200].split())[:70]}"


def _listed(result: "BulkResult", access: list[str], *, everything: bool = False) -> str:
    shown = result.changed if everything else result.changed[:_LISTED]
    lines = [one_line(memory) + "  (pinned)" * memory.pinned for memory in shown]
    if hidden := len(result.changed) - len(shown):
        lines.append(f"And {hidden:,} more.")
    return "\n".join([*lines, *(f"Skipped {memory.id}: {why}" for memory, why in result.skipped), *access])


def _memories(result: "BulkResult") -> str:
    return "1 memory" if len(result.changed) == 1 else f"{len(result.changed):,} memories"
