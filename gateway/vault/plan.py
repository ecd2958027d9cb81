"""Works out what a sync would change, without changing anything."""

from dataclasses import dataclass

from gateway.transfer.bundle import Problem
from gateway.transfer.markdown.pages import LIVE
from gateway.vault.protocol import Index
from gateway.vault.scan import FolderScan
from gateway.vault.state import SyncState


@dataclass(frozen=True, kw_only=True)
class SyncPlan:
    first: bool
    """Whether this device has never synced the folder."""
    new: list[str]
    changed: list[str]
    deleted: list[str]
    rewritten: list[str]
    """The person's files that get front matter, or a new id in it."""
    incoming: int
    """The memories, old versions included, whose files would be written or brought up to date."""
    notes: list[str]
    problems: list[Problem]


def plan(state: SyncState, found: FolderScan, index: Index, notes: list[str]) -> SyncPlan:
    """It can overcount: a new file may turn out to say what a memory with no file says."""
    files = state.files
    named = {change.id or change.note.page.id for change in found.changes} | found.held
    behind = (id for id, now in index.revisions.items() if id not in files or files[id].revision != now)
    arriving = [change for change in found.changes if not change.id]
    edited = [change for change in found.changes if change.id]
    new = [change for change in arriving if change.is_copy or change.note.page.id not in index.revisions]
    return SyncPlan(
        first=not state.synced,
        new=[change.file.path for change in new],
        changed=[change.file.path for change in edited],
        deleted=[files[id].path for id in found.missing if files[id].base.status in LIVE],
        rewritten=[change.file.path for change in new + edited if not change.note.warnings],
        incoming=sum(id not in named for id in behind),
        notes=notes,
        problems=found.problems,
    )
