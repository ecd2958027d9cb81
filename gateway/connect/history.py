"""Sends chat history to a gateway on another machine. Secrets are redacted here, before they leave."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from gateway.connect.project import Project, project_of
from gateway.connect.remote import Remote
from gateway.conversations.cleaning import CleanConversation
from gateway.conversations.records import Receipt, SavedMemory
from gateway.domain.errors import Invalid, Throttled
from gateway.domain.records import GLOBAL
from gateway.safety.cleaning import Cleaner
from gateway.safety.drafts import clean_draft
from gateway.transfer.chats import native
from gateway.transfer.chats.stream import Json
from gateway.transfer.chats.values import ScopeOf, scope_by_name

PATH = "/api/conversations"


def folder_scopes(home: Path, choose: Callable[[Project], str] = lambda project: project.scope) -> ScopeOf:
    """A transcript's folder belongs to the project that holds it here, or else to one of its own name.

    `choose` asks the gateway which of a project's scopes is in use.
    """

    def scope_of(folder: str) -> str | None:
        try:
            here = Path(folder).is_absolute() and Path(folder).is_dir()
            project = project_of(Path(folder), home) if here else None
        except (OSError, ValueError):
            project = None
        return choose(project) if project else scope_by_name(folder)

    return scope_of


class RemoteDestination:
    """For `import_chats`. If `patient`, it waits when the gateway limits its calls."""

    def __init__(
        self, remote: Remote, cleaner: Cleaner, *, dry_run: bool = False, patient: bool = False
    ) -> None:
        self._remote, self._cleaner, self._dry_run, self._patient = remote, cleaner, dry_run, patient

    def add_conversations(self, conversations: Sequence[CleanConversation]) -> list[Receipt]:
        receipts = self._send("conversations", [native.as_record(one) for one in conversations])
        return [
            _with_kinds(receipt, [kind for message in one.messages for kind in message.redacted])
            for one, receipt in zip(conversations, receipts, strict=True)
        ]

    def add_memories(self, memories: Sequence[SavedMemory]) -> list[Receipt]:
        return [self._add_memory(saved) for saved in memories]

    def _add_memory(self, saved: SavedMemory) -> Receipt:
        try:
            clean = clean_draft(self._cleaner, saved.draft, GLOBAL)
        except Invalid as error:
            return Receipt(problem=str(error))
        scope = clean.scope if saved.draft.scope else None
        draft = replace(saved.draft, content=clean.content, title=clean.title, scope=scope)
        [receipt] = self._send("memories", [native.memory_as_record(replace(saved, draft=draft))])
        return _with_kinds(receipt, clean.redacted)

    def _send(self, kind: str, records: list[Json]) -> list[Receipt]:
        while True:
            try:
                answer = self._remote.api("POST", PATH, json={kind: records, "dry_run": self._dry_run})
                return [Receipt(**receipt) for receipt in answer[kind]]
            except Throttled as error:
                if not self._patient:
                    raise
                time.sleep(error.retry_after)


def _with_kinds(receipt: Receipt, redacted_here: Sequence[str]) -> Receipt:
    return replace(receipt, redacted=(*receipt.redacted, *redacted_here)) if receipt.added else receipt
