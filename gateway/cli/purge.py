"""`purge`"""

import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.common import JsonOption, UserOption, YesOption, print_json, say, warn
from gateway.cli.config import current_settings
from gateway.domain.errors import Invalid, Unavailable
from gateway.system import extras

if TYPE_CHECKING:
    from gateway.db.sweep import Redacted
    from gateway.memories.purge import Purged
    from gateway.settings import Settings


def command(
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ID]...", help="Memories to erase, with their earlier versions."),
    ] = None,
    trash: Annotated[bool, typer.Option("--trash", help="Erase everything in the trash.")] = False,
    secrets: Annotated[
        bool, typer.Option("--secrets", help="Redact all stored text, history included, by today's rules.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be erased.")] = False,
    clean_replica: Annotated[
        bool, typer.Option("--clean-replica", help="Start a clean replica, and erase its history.")
    ] = False,
    leftovers: Annotated[
        bool, typer.Option("--leftovers", help="Only erase the traces of what is deleted already.")
    ] = False,
    yes: YesOption = False,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Erase memories, or the secrets in them, for good. Stop `serve` first."""
    from gateway.app import open_services
    from gateway.replication.state import ReplicaFiles

    if not (ids or trash or secrets or leftovers or clean_replica):
        raise Invalid(
            "Say what to erase: the ids of memories, --trash, --secrets, --leftovers or --clean-replica."
        )
    settings = current_settings()
    settings = ReplicaFiles(settings.home).with_known_replica(settings)
    with open_services(settings, alone="`purge`", notify=warn) as services:
        purger, person = services.purger, services.clients.person(user)
        asks = not yes and sys.stdin.isatty()
        chosen = purger.select(person, ids or [], trash=trash)
        found = purger.find_secrets(person) if secrets and (asks or dry_run) else []
        what = _described(chosen, found, clean_replica)
        if dry_run:
            if as_json:
                print_json({"erased": chosen, "redacted": [asdict(one) for one in found]})
            else:
                _list(found, say)
                say(f"This would erase {what or 'nothing'}.")
            return
        if what and asks:
            _list(found, warn)
            typer.confirm(f"Erase {what} for good?", abort=True, err=True)
        purged = purger.purge(person, ids or [], trash=trash, secrets=secrets, clean_replica=clean_replica)
    if as_json:
        print_json(asdict(purged) | {"backups": [str(path) for path in purged.backups]})
    else:
        _list([] if asks else purged.redacted, say)
        _report(purged, settings, secrets, clean_replica)
    if purged.not_redacted:
        raise Invalid(f"These still need cleaning, so purge each by its id. {' '.join(purged.not_redacted)}")
    if clean_replica and purged.replica_problem:
        raise Unavailable("The replica was not cleaned. Run `memory-gateway purge --clean-replica` later.")


def _described(ids: list[str], found: "list[Redacted]", replica: bool) -> str:
    secrets = sum(len(one.kinds) for one in found)
    parts = (ids and _memories(len(ids)), secrets and _secrets(secrets), replica and "the replica's history")
    return " and ".join(part for part in parts if isinstance(part, str))


def _list(found: "list[Redacted]", show: Callable[[str], None]) -> None:
    for one in found:
        show(f"{one.record} {one.id}: {one.excerpt}")


def _report(purged: "Purged", settings: "Settings", secrets: bool, clean_replica: bool) -> None:
    log = "" if settings.database_url else " and its WAL"
    what = _described(purged.erased, purged.redacted, replica=False) or (_secrets if secrets else _memories)(
        0
    )
    say(f"Erased {what} from the store, its indexes{log}.")
    if purged.redacted:
        say("`serve` will make the vectors again. Until it has, some text is found by keywords only.")
    if purged.later_versions:
        say(f"Later versions remain: {', '.join(purged.later_versions)}. Purge them if they repeat the text.")
    if settings.database_url:
        say("PostgreSQL's write-ahead log holds the text until it is recycled, as do its archives and dumps.")
    if purged.replica_problem:
        say(f"The replica still holds the text, even in its current state. {purged.replica_problem}")
    elif days := purged.replica_days:
        say(f"The replica's current state is clean, but its history holds the text for {days:g} more days.")
        say(f"To erase that history now: {extras.command('purge', '--clean-replica')}")
    elif clean_replica:
        say("Started a clean replica, and erased its history.")
    for path in purged.backups:
        say(f"This earlier copy of the store was not touched: {path}")
    say("Your own backups, exports and vaults were not touched. If it was a secret, change it anyway.")


def _memories(count: int) -> str:
    return "1 memory" if count == 1 else f"{count} memories"


def _secrets(count: int) -> str:
    return "1 secret" if count == 1 else f"{count} secrets"
