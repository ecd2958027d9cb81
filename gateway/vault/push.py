"""Sends a folder's changes to the gateway. It writes no file, but for clearing a copy from the trash."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from gateway.transfer.bundle import Problem
from gateway.transfer.markdown import names
from gateway.transfer.markdown.folder import NotesFolder
from gateway.transfer.markdown.pages import LIVE, VERSION_KEYS, Page
from gateway.transfer.markdown.writing import BOOKKEEPING
from gateway.vault.protocol import BATCH, EditReceipt, EditResult, Gateway, PageEdit, Relink
from gateway.vault.report import SyncReport
from gateway.vault.scan import FolderScan, NoteChange
from gateway.vault.state import FileLink, SyncState, Tracked

T = TypeVar("T")

_BATCH_BYTES = 400_000
_EARLIER_IDS = 50


class Push:
    def __init__(
        self, folder: NotesFolder, gateway: Gateway, state: SyncState, found: FolderScan, report: SyncReport
    ) -> None:
        self._folder, self._gateway, self._state = folder, gateway, state
        self._found, self._report = found, report
        self._dropped: list[Relink] = []
        self._refused: set[Relink] = set()

    def run(self, progress: Callable[[int, int], None]) -> None:
        changes, done = self._found.changes, 0
        for id in self._found.displaced:
            self._state.files[id].digest = self._state.files[id].revision = None
        for batch in _batches(changes, lambda change: len(change.file.data)):
            edits = [self._edit(change) for change in batch]
            for change, edit, receipt in zip(batch, edits, self._gateway.edit(edits), strict=True):
                self._record(change, edit, receipt)
            progress(done := done + len(batch), len(changes))
        self._delete()
        self.add_links()
        self._remove_links()

    def _edit(self, change: NoteChange) -> PageEdit:
        page = change.note.page
        if not change.id:
            created = page.created or change.file.modified
            after = replace(page, created=created, id=None if change.is_copy else page.id)
            return PageEdit(None, after)
        tracked = self._state.files[change.id]
        if not change.note.document.blocks:  # Text pasted over the whole file says nothing of its fields.
            renamed = names.split(change.file.path)[1] != names.split(tracked.path)[1]
            title = page.title if renamed else tracked.base.title
            page = replace(tracked.base, content=page.content, scope=page.scope, title=title)
        return PageEdit(tracked.base, page)

    def _record(self, change: NoteChange, edit: PageEdit, receipt: EditReceipt) -> None:
        path, seen = change.file.path, receipt.seen
        if not seen or not seen.id:
            self._report.problems.append(Problem(path, receipt.reason))
            self._found.held.update(filter(None, [change.id]))
            return
        id: str | None = seen.id
        if id != change.id and self._has_file(seen.id):
            # The store matched the file to a memory that another file stands for. Keep the file's own id
            # if that is free, and otherwise have it stored as a separate memory.
            own = edit.after.id if edit.after else None
            id = change.id or (own if own and self._gateway.pages([own]) else None)
            if not id or (id != change.id and self._has_file(id)):
                edit = replace(edit, distinct=True)
                self._record(change, edit, self._gateway.edit([edit])[0])
                return
        self._track(change, str(id), replace(seen, id=id), receipt)
        if receipt.result is not EditResult.UNCHANGED:
            self._report.sent[receipt.result] += 1
        self._report.warnings += change.note.warnings
        if receipt.reason:
            self._report.notes.append(f"{path}: {receipt.reason}")
        if receipt.result is EditResult.CONFLICT:
            self._report.conflicts.append(path)
        if receipt.redacted:
            self._report.redacted[path] = sorted(set(receipt.redacted))

    def _has_file(self, id: str) -> bool:
        tracked = self._state.files.get(id)
        return tracked is not None and tracked.present and id not in self._found.missing

    def _track(self, change: NoteChange, id: str, seen: Page, receipt: EditReceipt) -> None:
        old = self._state.files.pop(change.id or id, None)
        if old and old.digest and names.in_trash(old.path):
            self._folder.discard(old.path, old.digest)
        if id in self._found.missing:
            self._found.missing.remove(id)
        said = change.note.page.id
        earlier = [*(old.earlier if old else ()), *([said] if said and said != id else ())]
        # A version inherits its links. A memory of its own has yet to be told of them.
        inherits = receipt.result not in (EditResult.ADDED, EditResult.CONFLICT)
        told = {(link.key, link.text): link.id for link in old.links} if old and inherits else {}
        links = [FileLink(key, text, told.pop((key, text), None)) for key, text in change.note.references]
        if change.is_copy or receipt.result is EditResult.CONFLICT:  # Only the original has versions.
            links = [replace(link, id=id) if link.key in VERSION_KEYS else link for link in links]
        self._dropped += [
            Relink(id, key, target, remove=True)
            for (key, _), target in told.items()
            if target and change.note.document.blocks
        ]
        self._state.files[id] = Tracked(
            path=change.file.path,
            digest=change.file.digest,
            base=seen,
            ours=sorted({*(old.ours if old else ()), *(BOOKKEEPING if said and not old else ())}),
            links=links,
            earlier=[] if change.is_copy else list(dict.fromkeys(earlier))[-_EARLIER_IDS:],
            redacted=bool(receipt.redacted),
        )

    def _delete(self) -> None:
        """Deleting an old version's file only tidies the folder."""
        files = self._state.files
        live = [files[id] for id in self._found.missing if files[id].base.status in LIVE]
        for batch in _batches(live, lambda tracked: len(repr(tracked.base))):
            receipts = self._gateway.edit([PageEdit(tracked.base, None) for tracked in batch])
            for tracked, receipt in zip(batch, receipts, strict=True):
                tracked.revision = None
                if receipt.result is EditResult.TRASHED:
                    self._report.sent[receipt.result] += 1
                elif receipt.result is EditResult.KEPT:
                    self._report.notes.append(f"{tracked.path} is back: its memory had changed in the store.")
                elif receipt.result is EditResult.REFUSED:
                    self._report.problems.append(Problem(tracked.path, f"It is back. {receipt.reason}"))
        for id in self._found.missing:
            files[id].digest = None

    def add_links(self) -> bool:
        """Send the links whose targets have files by now, and return whether there were any."""
        targets = self._state.targets()
        added = [
            (tracked, link, relink)
            for id, tracked in self._state.files.items()
            if tracked.present and id not in self._found.held
            for link in tracked.links
            if not link.id and (target := targets.resolve(link.text, tracked.path))
            if (relink := Relink(id, link.key, target)) not in self._refused
        ]
        for batch in _batches(added):
            reasons = self._gateway.relink([relink for _, _, relink in batch])
            for (tracked, link, relink), reason in zip(batch, reasons, strict=True):
                if reason:
                    self._refused.add(relink)
                    self._report.problems.append(Problem(tracked.path, f"A link was not stored. {reason}"))
                else:
                    link.id, tracked.revision = relink.target_id, None
        return bool(added)

    def _remove_links(self) -> None:
        """A link that was only spelled anew, as when its target is renamed, has not been removed."""
        files = self._state.files
        dropped = [
            one
            for one in self._dropped
            if one.id in files
            and not any(
                link.key == one.key and link.id and one.target_id in (link.id, *self._earlier(link.id))
                for link in files[one.id].links
            )
        ]
        for relinks in _batches(dropped):
            for relink, reason in zip(relinks, self._gateway.relink(relinks), strict=True):
                if reason:
                    self._report.problems.append(Problem(files[relink.id].path, f"A link was kept. {reason}"))

    def _earlier(self, id: str) -> list[str]:
        return self._state.files[id].earlier if id in self._state.files else []


def _batches(items: Sequence[T], size: Callable[[T], int] = lambda item: 0) -> Iterator[list[T]]:
    """Each small enough for one request."""
    batch: list[T] = []
    total = 0
    for item in items:
        if batch and (len(batch) == BATCH or total + size(item) > _BATCH_BYTES):
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size(item)
    if batch:
        yield batch
