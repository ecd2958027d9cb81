"""`undo`"""

from typing import Annotated

import typer

from gateway.cli.bulk import DryRun, client_id, one_line
from gateway.cli.common import JsonOption, UserOption, as_person, print_json, say
from gateway.domain.errors import Invalid
from gateway.domain.times import parse_moment


def command(
    id: Annotated[
        str | None, typer.Argument(help="One action, as `bulk` and `scope rename` print it.")
    ] = None,
    client: Annotated[
        str | None, typer.Option("--client", metavar="NAME", help="Undo what this client did.")
    ] = None,
    since: Annotated[
        str | None,
        typer.Option("--since", metavar="TIME", help="With --client: a time, or a span such as 2h."),
    ] = None,
    dry_run: DryRun = False,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Undo one of your own actions, or everything that a client did since a moment."""
    with as_person(user) as (services, person):
        undo, sessions, messages = services.undo, 0, 0
        if id and not (client or since):
            effects = undo.revert_action(person, id.strip().upper(), dry_run=dry_run)
        elif client and since and not id:
            actor, start = (
                client_id(services, person, client),
                parse_moment(since, services.core.clock(), person.zone),
            )
            sessions, messages = (
                undo.shared_sessions(person, actor, start),
                undo.added_messages(person, actor, start),
            )
            effects = (undo.preview if dry_run else undo.revert)(person, actor, start)
        else:
            raise Invalid("Say what to undo: either an action's id, or both --client and --since.")
    if as_json:
        listed = [
            {"result": one.result, "id": one.memory.id, "other": one.other and one.other.id}
            for one in effects
        ]
        print_json({"effects": listed, "sessions_hidden": sessions, "messages_deleted": messages})
        return
    for effect in effects:
        say(f"{effect.result:<10}  {one_line(effect.memory)}")
    if sessions or messages:
        say(f"Sessions hidden from other clients: {sessions:,}. Messages deleted from history: {messages:,}.")
    if any(effect.result.is_left for effect in effects):
        say("What is marked kept or forgotten has been changed since, and stays as it is.")
    if sessions or messages or not all(effect.result.is_left for effect in effects):
        say("This was a preview, and nothing has changed." if dry_run else "Undone.")
    else:
        say("There is nothing to undo.")
