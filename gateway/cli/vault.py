"""`memory-gateway vault sync`."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.common import JsonOption, UserOption, as_person, group, print_json, say, warn
from gateway.cli.progress import counted, progress
from gateway.cli.reading import DayFirstOption, ExcludeOption, date_order, report_json
from gateway.cli.remote import UrlOption, open_remote
from gateway.domain.errors import Invalid
from gateway.vault.deletions import Missing

if TYPE_CHECKING:
    from gateway.vault.plan import SyncPlan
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
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")
    ] = False,
    exclude: ExcludeOption = None,
    day_first: DayFirstOption = None,
    url: UrlOption = None,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Store what changed in the folder, and write what changed in the store."""
    from gateway.vault.sync import Sync

    with _gateway(url, user) as gateway:
        syncing = Sync(folder.expanduser(), gateway, exclude=exclude, date_order=date_order(day_first))
        if dry_run:
            _print_plan(syncing.plan(missing), as_json)
            return
        if syncing.is_first():
            _announce(syncing.plan(missing))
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


def _announce(plan: "SyncPlan") -> None:
    """Say what a first sync will do to the person's own files and, at a terminal, ask."""
    if plan.rewritten:
        warn(
            f"This first sync changes {counted(len(plan.rewritten), 'file')}, to put an id in the front matter."
            " --dry-run lists them, and `import` would change none."
        )
        if sys.stdin.isatty():
            typer.confirm("Go on?", default=True, abort=True, err=True)


def _print_plan(plan: "SyncPlan", as_json: bool) -> None:
    for line in [*plan.notes, *map(str, plan.problems)]:
        warn(line)
    if as_json:
        print_json(asdict(plan))
        return
    for label, paths in (("new", plan.new), ("changed", plan.changed), ("deleted", plan.deleted)):
        for path in paths:
            say(f"{label:9}{path}")
    say(
        f"Would store {len(plan.new):,} new, {len(plan.changed):,} changed and {len(plan.deleted):,} deleted."
        f" Would change {counted(len(plan.rewritten), 'file')}, and write {plan.incoming:,} from the store."
    )


def _watch(syncing: "Sync", missing: Missing | None, as_json: bool) -> None:
    from gateway.vault.watch import watch

    # A signal lets the sync that is under way end first.
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    warn(f"Watching {syncing.folder.root}. Stop with Ctrl-C.")
    failure, said = None, set()
    for event in watch(syncing, stop, missing):
        if not isinstance(event, Exception):
            failure = None
            event.skipped = [line for line in event.skipped if line not in said]
            said.update(event.skipped)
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
    for line in [*report.skipped, *report.notes, *map(str, report.warnings + report.problems)]:
        warn(line)
    if as_json:
        print_json(report_json(report))
    elif report.sent or report.written:
        sent = ", ".join(f"{count:,} {kind}" for kind, count in report.sent.items()) or "no change"
        say(f"Store: {sent}. Folder: {counted(report.written, 'file')} written.")
    else:
        say("Nothing else to sync." if report.problems else "In step.")
