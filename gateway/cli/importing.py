"""`memory-gateway import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.common import JsonOption, UserOption, as_person, print_json, say, warn
from gateway.cli.config import current_settings
from gateway.cli.encryption import IdentityOption, decrypted
from gateway.cli.progress import counted, progress
from gateway.cli.reading import DayFirstOption, ExcludeOption, date_order, report_json
from gateway.cli.remote import UrlOption
from gateway.domain.errors import Invalid

if TYPE_CHECKING:
    from gateway.transfer.bundle import Bundle
    from gateway.transfer.importer import ImportReport


def command(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A file, a folder or a zip. It is only read.")],
    scope: Annotated[str | None, typer.Option(help="Put everything under this scope.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count and check, but store nothing.")] = False,
    restore: Annotated[
        bool, typer.Option("--restore-forgotten", help="Add the conversations that you forgot, too.")
    ] = False,
    identity: IdentityOption = None,
    follow: Annotated[
        bool,
        typer.Option("--follow", help="Replace or forget what has left PATH since it was last imported."),
    ] = False,
    exclude: ExcludeOption = None,
    day_first: DayFirstOption = None,
    user: UserOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Import chat history, or memories from an export, a folder of Markdown, another memory server or a list.

    The format is recognised by itself. Chat history: the export of ChatGPT or Claude.ai, or the transcripts of
    Claude Code, Codex or Gemini CLI, as one file or the app's folder. Only these work with --url.

    Memories: Memory Gateway's JSON Lines or vault, a lil memory vault, any folder
    of Markdown (Obsidian, basic-memory), Lemma's database or JSONL, Memora's export or database,
    mcp-memory-service's export, mem0's, server-memory's graph, a CSV file with a text column, a rules
    file such as CLAUDE.md, or a plain or bulleted list in a .txt or .md file.
    What the store already has is not added again, so an interrupted import can simply be repeated.
    """
    from gateway.cli.importing_chats import ChatImport
    from gateway.transfer.chats.sources import open_chats

    try:
        with decrypted(path.expanduser(), identity) as source, open_chats(source) as chats:
            if chats:
                run = ChatImport(chats, scope, dry_run, restore)
                report, rest = (run.to(url), None) if url else run.here(user)
                run.show(report, rest, as_json)
                problems = report.problems
            else:
                problems = _import_memories(
                    _read(source, scope, exclude, day_first), path, scope, dry_run, follow, user, url, as_json
                ).problems
    except KeyboardInterrupt:
        warn("Interrupted. What was stored is kept: run the same command to import the rest.")
        raise typer.Exit(130) from None
    if problems:
        raise typer.Exit(1)


def _read(path: Path, scope: str | None, exclude: list[str] | None, day_first: bool | None) -> "Bundle":
    from gateway.connect.project import project_scope
    from gateway.transfer.sources import ReadOptions, read_source

    path = path.absolute()
    project = None if scope else project_scope(path.parent, current_settings().home)
    return read_source(path, ReadOptions(exclude or (), date_order(day_first), project))


def _import_memories(
    bundle: "Bundle",
    path: Path,
    scope: str | None,
    dry_run: bool,
    follow: bool,
    user: str | None,
    url: str | None,
    as_json: bool,
) -> "ImportReport":
    # The setting URL did not apply to this command in 1.0.0, so it leaves memories to the local store.
    if url and not ((usual := current_settings().url) and usual.get_secret_value() == url):
        raise Invalid(
            "Only chat history can be imported with --url. Import this on the gateway's own machine."
        )
    with as_person(user, "import") as (services, person), progress("Importing") as show:
        report = services.importer.run(
            person, bundle, scope=scope, dry_run=dry_run, path=path.expanduser(), follow=follow, progress=show
        )
    for problem in report.warnings + report.problems:
        warn(str(problem))
    if as_json:
        print_json(report_json(report))
    else:
        _print(report)
    return report


def _print(report: "ImportReport") -> None:
    for note in report.notes:
        say(note)
    if report.redacted:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in report.redacted.most_common())
        say(f"{'Would redact' if report.dry_run else 'Redacted'}: {kinds}.")
    if report.replaced or report.forgotten:
        replaced, forgot = ("Would replace", "forget") if report.dry_run else ("Replaced", "forgot")
        say(f"{replaced} {report.replaced:,} and {forgot} {report.forgotten:,} from an earlier import.")
    counts = [counted(report.added, "memory", "memories"), counted(report.links, "link")]
    counts += [counted(report.sessions, "session")] if report.sessions else []
    say(
        f"{'Would import' if report.dry_run else 'Imported'} {', '.join(counts)} ({report.format} format)."
        f" Already there: {report.present:,}. Unreadable: {len(report.problems):,}."
    )
