"""The part of `import` that brings in chat history, here or with `--url`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gateway.cli.common import as_person, print_json, say, warn
from gateway.cli.config import current_settings
from gateway.cli.progress import counted, progress
from gateway.cli.remote import open_remote
from gateway.connect.history import RemoteDestination, folder_scopes
from gateway.connect.project import Project
from gateway.domain.errors import Invalid
from gateway.safety.cleaning import Cleaner
from gateway.transfer import jsonl
from gateway.transfer.chats.importer import ChatReport, Destination, LocalDestination, import_chats
from gateway.transfer.chats.sources import Chats
from gateway.transfer.scanning import Scan

if TYPE_CHECKING:
    from gateway.transfer.importer import ImportReport


@dataclass(frozen=True)
class ChatImport:
    chats: Chats
    scope: str | None
    dry_run: bool
    restore: bool

    def here(self, user: str | None) -> tuple[ChatReport, "ImportReport | None"]:
        """The second report is of the memories, links and sessions, if our own export holds any."""
        with as_person(user, "import") as (services, person):
            destination = LocalDestination(
                services.recorder, services.saved_memories, person, self.dry_run, self.restore
            )
            report = self._run(
                destination,
                services.core.cleaner,
                lambda project: services.projects.scope(person, project.scope, project.folder_scope),
            )
            services.core.db.replica.confirm()
            if not self.chats.other_records:
                return report, None
            bundle = jsonl.read(Scan(self.chats.other_records))
            with progress("Importing") as show:
                rest = services.importer.run(
                    person, bundle, scope=self.scope, dry_run=self.dry_run, progress=show
                )
            report.redacted += rest.redacted
            report.problems += rest.problems
            return report, rest

    def to(self, url: str) -> ChatReport:
        if self.restore:
            raise Invalid(
                "--restore-forgotten works only on the gateway's own machine. Run the import there."
            )
        cleaner = Cleaner(current_settings().redact)
        with open_remote(url) as remote:
            destination = RemoteDestination(remote, cleaner, dry_run=self.dry_run, patient=True)
            report = self._run(destination, cleaner, remote.project_scope)
        if any(not jsonl.is_header(fields) for _, fields in self.chats.other_records):
            self.chats.notes.append("Left out the memories: import those on the gateway's own machine.")
        return report

    def show(self, report: ChatReport, rest: "ImportReport | None", as_json: bool) -> None:
        for problem in report.problems:
            warn(str(problem))
        summary: dict[str, Any] = {
            "format": ", ".join(self.chats.formats),
            "dry_run": self.dry_run,
            "conversations": report.conversations,
            "messages": report.messages,
            "messages_present": report.messages_present,
            "messages_forgotten": report.messages_forgotten,
            "added": report.memories + (rest.added if rest else 0),
            "in_inbox": report.memories_in_inbox,
            "present": report.memories_present + (rest.present if rest else 0),
            "links": rest.links if rest else 0,
            "sessions": rest.sessions if rest else 0,
            "redacted": report.redacted,
            "problems": [vars(problem) for problem in report.problems],
            "notes": self.chats.notes,
        }
        if as_json:
            print_json(summary)
        else:
            _print(summary, self.dry_run)

    def _run(
        self, destination: Destination, cleaner: Cleaner, choose: Callable[[Project], str]
    ) -> ChatReport:
        chats = self.chats
        items = chats.items(folder_scopes(current_settings().home, choose))
        with progress("Reading kilobytes") as show:
            return import_chats(
                items,
                destination,
                cleaner,
                scope=self.scope,
                progress=lambda: show(chats.bytes_read // 1000, chats.size // 1000),
            )


def _print(summary: dict[str, Any], dry_run: bool) -> None:
    for note in summary["notes"]:
        say(note)
    if summary["redacted"]:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in summary["redacted"].most_common())
        say(f"{'Would redact' if dry_run else 'Redacted'}: {kinds}.")
    counts = [counted(summary["conversations"], "conversation"), counted(summary["messages"], "message")]
    extras = (("added", "memory", "memories"), ("links", "link", ""), ("sessions", "session", ""))
    counts += [counted(summary[key], *words) for key, *words in extras if summary[key]]
    say(
        f"{'Would import' if dry_run else 'Imported'} {', '.join(counts)} ({summary['format']} format)."
        f" Already there: {summary['messages_present'] + summary['present']:,}."
        f" Unreadable: {len(summary['problems']):,}."
    )
    if forgotten := summary["messages_forgotten"]:
        say(f"Left out {counted(forgotten, 'message')} that you forgot. --restore-forgotten would add them.")
    if summary["in_inbox"]:
        say(
            f"For the inbox, as you may have deleted them since: {counted(summary['in_inbox'], 'memory', 'memories')}."
        )
    if summary["messages"] and not dry_run:
        warn("An app can search them once you allow it: `memory-gateway connect APP --history`.")
