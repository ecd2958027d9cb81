"""Imports one file that has no path, whether it holds chat history, memories or both."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from gateway.conversations.recorder import Recorder
from gateway.conversations.saved_memories import SavedMemories
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal
from gateway.runtime.core import Core
from gateway.transfer import jsonl
from gateway.transfer.bundle import Bundle, Problem
from gateway.transfer.chats.files import ChatFile, is_zip
from gateway.transfer.chats.importer import ChatReport, LocalDestination, import_chats
from gateway.transfer.chats.sources import open_chat_file
from gateway.transfer.importer import Importer, ImportReport, Progress
from gateway.transfer.scanning import Scan
from gateway.transfer.sources import read_bytes

MEMORY_FILE_BYTES = 64 * 1024**2
"""Chat history is streamed. Any other file is read whole."""


@dataclass
class ImportSummary:
    format: str = ""
    chats: ChatReport = field(default_factory=ChatReport)
    records: ImportReport = field(default_factory=lambda: ImportReport("", dry_run=False))
    notes: list[str] = field(default_factory=list)

    @property
    def memories(self) -> int:
        return self.chats.memories + self.records.added

    @property
    def present(self) -> int:
        return self.chats.messages_present + self.chats.memories_present + self.records.present

    @property
    def adds_anything(self) -> bool:
        return bool(self.memories or self.chats.messages or self.records.links or self.records.sessions)

    @property
    def redacted(self) -> Counter[str]:
        return self.chats.redacted + self.records.redacted

    @property
    def problems(self) -> list[Problem]:
        return self.chats.problems + self.records.problems


@dataclass(frozen=True)
class FileImport:
    core: Core
    importer: Importer
    recorder: Recorder
    saved_memories: SavedMemories

    def run(
        self, person: Principal, file: ChatFile, *, scope: str | None, dry_run: bool, progress: Progress
    ) -> ImportSummary:
        summary = ImportSummary()
        with open_chat_file(file) as chats:
            if chats:
                summary.chats = import_chats(
                    chats.items(),
                    LocalDestination(self.recorder, self.saved_memories, person, dry_run),
                    self.core.cleaner,
                    scope=scope,
                    progress=lambda: progress(chats.bytes_read, chats.size),
                )
                summary.format, summary.notes = ", ".join(chats.formats), chats.notes
        bundle = jsonl.read(Scan(chats.other_records)) if chats else _memories(file, self.core.clock())
        summary.records = self.importer.run(person, bundle, scope=scope, dry_run=dry_run, progress=progress)
        summary.format = summary.format or bundle.format
        summary.notes += [*summary.records.notes, *map(str, summary.records.warnings)]
        return summary


def _memories(file: ChatFile, now: datetime) -> Bundle:
    if is_zip(file):
        raise Invalid(
            f"{file.name} holds no chat history. For a folder of notes, unpack it and use `memory-gateway import`."
        )
    if file.size > MEMORY_FILE_BYTES:
        raise Invalid(
            f"{file.name} is over the limit of 64 MB for a file of memories. Use `memory-gateway import`."
        )
    with file.open_raw() as raw:
        return read_bytes(file.name, raw.read(), now)
