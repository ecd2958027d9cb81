"""`restore`"""

from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.common import JsonOption, print_json, say, warn
from gateway.cli.config import current_settings
from gateway.cli.encryption import IdentityOption, decryptor
from gateway.domain.errors import Invalid
from gateway.domain.times import format_time, parse_duration, parse_time, system_clock
from gateway.system import extras

if TYPE_CHECKING:
    from gateway.replication.restore import Restored


def command(
    file: Annotated[
        Path | None, typer.Argument(help="A file made by `backup`. Default: the replica.")
    ] = None,
    source: Annotated[
        str | None, typer.Option("--from", metavar="URL", help="A replica other than REPLICA_URL.")
    ] = None,
    at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="The replica as of 2026-10-05T09:12:00Z, or as of 2h ago."),
    ] = None,
    identity: IdentityOption = None,
    as_json: JsonOption = False,
) -> None:
    """Bring back a backup or the replica, and set the current store aside. Stop `serve` first."""
    from gateway.accounts.sql import credentials
    from gateway.replication.restore import Restorer

    if file and (source or at):
        raise Invalid(
            "A file has one state, so it takes neither --from nor --at. Leave the file or those out."
        )
    if file and file.parts[0] in ("s3:", "file:"):
        raise Invalid("That is a replica's URL. Put --from before it.")
    if identity and not file:
        raise Invalid("--identity opens an encrypted backup. Name that FILE too.")
    moment = None if at is None else _moment(at)
    restorer = Restorer(current_settings(), system_clock, warn, credentials)
    if file:
        restored = restorer.from_file(file.expanduser(), decryptor(identity))
    else:
        restored = restorer.from_replica(source, moment)
    if as_json:
        print_json(asdict(restored) | {"set_aside": restored.set_aside and str(restored.set_aside)})
    else:
        when = (
            f" as of its last change, at {format_time(restored.last_change)}" if restored.last_change else ""
        )
        say(f"Restored the store{when}. Memories: {restored.memories}.")
        _report(restored, source)


def _moment(text: str) -> datetime:
    with suppress(Invalid):
        return system_clock() - parse_duration(text.strip().removesuffix("ago"))
    return parse_time(text)


def _report(restored: "Restored", source: str | None) -> None:
    if restored.missing_changes:
        say(
            f"Changes made before the time you gave, but not in this state: {restored.missing_changes}."
            " The replica has no closer one. Try a later --at."
        )
    if restored.set_aside:
        say(f"The store that was here is kept as {restored.set_aside}")
    if restored.carried_over:
        say(f"Still revoked, rotated or limited, as before the restore: {', '.join(restored.carried_over)}")
    if restored.gone:
        say(f"Made since, and so no longer valid: {', '.join(restored.gone)}")
    if restored.valid_again:
        say(f"Valid again, even if revoked or rotated since: {', '.join(restored.valid_again)}")
        say(f"End any that should not be: {extras.command('client', 'revoke', 'NAME', '--user', 'USER')}")
        say("Passkeys and linked accounts are removed on each user's account page.")
        say(f"A share is ended with: {extras.command('share', 'remove', 'SCOPE', '--with', 'USER')}")
    if restored.replicated is None and source:
        say(
            "Replication is off here. To turn it on, set MEMORY_GATEWAY_REPLICA_URL before you start `serve`."
        )
    elif restored.replicated is not None:
        say("The replica has it too." if restored.replicated else "It is saved here, but not yet replicated.")
