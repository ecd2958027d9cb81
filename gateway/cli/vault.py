"""`memory-gateway vault sync`."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.common import JsonOption, UserOption, as_person, group, print_json, say, warn
from gateway.cli.progress import counted, progress
from gateway.cli.remote import UrlOption, open_remote
from gateway.domain.errors import Invalid
from gateway.vault.deletions import Missing

if TYPE_CHECKING:
    from gateway.vault.protocol import Gateway
    from gateway.vault.report import SyncReport
    from gateway.vault.sync import Sync

command = group("Keep a folder of Markdown files and the store in step.")


@command.command()
def sync(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The vault. To start one, make an empty folder.")
    ],
    watch: Annotated[bool, typer.Option("--watch", help="Go on syncing until stopped.")] = False,
    missing: Annotated[
        Missing | None,
        typer.Option(help="What to do about missing files, however many: forget them, or write them again."),
    ] = None,
    url: UrlOption = None,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Store what changed in the folder, and write what changed in the store."""
    from gateway.vault.sync import Sync

    with _gateway(url, user) as gateway:
        syncing = Sync(folder.expanduser(), gateway)
        if watch:
            _watch(syncing, missing, as_json)
            return
        with progress("Syncing") as show:
            report = syncing.run(missing, show)
    _print(report, as_json)
    if report.problems:
        raise typer.Exit(1)


@contextmanager
def _gateway(url: str | None, user: str | None) -> Iterator["Gateway"]:
    from gateway.connect.remote_vault import RemoteVault

    if not url:
        with as_person(user, "vault") as (services, person):
            yield services.vault.of(person)
        return
    if user:
        raise Invalid("A secret URL already says whose memories they are. Leave out --user.")
    with open_remote(url) as remote:
        yield RemoteVault(remote, warn)


def _watch(syncing: "Sync", missing: Missing | None, as_json: bool) -> None:
    from gateway.vault.watch import watch

    # A signal lets the sync that is under way end first.
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    warn(f"Watching {syncing.folder.root}. Stop with Ctrl-C.")
    failure = None
    for event in watch(syncing, stop, missing):
        if not isinstance(event, Exception):
            failure = None
            _print(event, as_json)
        elif failure != (failure := str(event)):
            warn(f"{failure} Still trying.")


def _print(report: "SyncReport", as_json: bool) -> None:
    for path in report.conflicts:
        warn(f"Conflict: {path} and its memory both changed. Both texts are kept: delete the file of one.")
    for path, kinds in report.redacted.items():
        warn(
            f"{path} holds a secret ({', '.join(kinds)}). It is redacted in the store, but still in your file."
        )
    for line in [*report.notes, *map(str, report.problems)]:
        warn(line)
    if as_json:
        print_json(vars(report) | {"problems": [vars(problem) for problem in report.problems]})
    elif report.sent or report.written:
        sent = ", ".join(f"{count:,} {kind}" for kind, count in report.sent.items()) or "no change"
        say(f"Store: {sent}. Folder: {counted(report.written, 'file')} written.")
    else:
        say("Nothing else to sync." if report.problems else "In step.")
