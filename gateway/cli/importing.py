"""`memory-gateway import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.common import JsonOption, UserOption, as_person, print_json, say, warn
from gateway.cli.encryption import IdentityOption, decrypted
from gateway.cli.progress import counted, progress

if TYPE_CHECKING:
    from gateway.transfer.importer import ImportReport


def command(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A file or a folder. It is only read.")],
    scope: Annotated[str | None, typer.Option(help="Put everything under this scope.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count and check, but store nothing.")] = False,
    identity: IdentityOption = None,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Import memories from an export, a folder of Markdown, another memory server or a list.

    The format is recognised by itself: Memory Gateway's JSON Lines or vault, a lil memory vault, any folder
    of Markdown (Obsidian, basic-memory), Lemma's database or JSONL, Memora's export or database,
    mcp-memory-service's export, server-memory's JSONL, or a plain or bulleted list in a .txt or .md file.
    What the store already has is not added again, so an interrupted import can simply be repeated.
    """
    from gateway.transfer.sources import read_source

    with decrypted(path.expanduser(), identity) as source:
        bundle = read_source(source)
    with as_person(user, "import") as (services, person), progress("Importing") as show:
        try:
            report = services.importer.run(person, bundle, scope=scope, dry_run=dry_run, progress=show)
        except KeyboardInterrupt:
            warn("Interrupted. What was stored is kept: run the same command to import the rest.")
            raise typer.Exit(130) from None
    for problem in report.problems:
        warn(str(problem))
    if as_json:
        print_json(vars(report) | {"problems": [vars(problem) for problem in report.problems]})
    else:
        _print(report)
    if report.problems:
        raise typer.Exit(1)


def _print(report: "ImportReport") -> None:
    for note in report.notes:
        say(note)
    if report.redacted:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in report.redacted.most_common())
        say(f"{'Would redact' if report.dry_run else 'Redacted'}: {kinds}.")
    counts = [counted(report.added, "memory", "memories"), counted(report.links, "link")]
    counts += [counted(report.sessions, "session")] if report.sessions else []
    say(
        f"{'Would import' if report.dry_run else 'Imported'} {', '.join(counts)} ({report.format} format)."
        f" Already there: {report.present:,}. Unreadable: {len(report.problems):,}."
    )
