"""Compares a folder with its state: which file is which memory, and what has happened to it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from gateway.domain.errors import Invalid
from gateway.transfer.bundle import Problem
from gateway.transfer.markdown.folder import NoteFile, NotesFolder
from gateway.transfer.markdown.pages import Note, Page, problem, read_note
from gateway.vault.state import SyncState


@dataclass
class NoteChange:
    """A file that is new, edited or moved."""

    file: NoteFile
    note: Note
    id: str | None = None
    """The tracked memory whose file it is."""
    is_copy: bool = False


@dataclass
class FolderScan:
    paths: list[str] = field(default_factory=list)
    """Of every Markdown file, whatever is in it."""
    changes: list[NoteChange] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    """The ids whose files are gone."""
    displaced: list[str] = field(default_factory=list)
    """The ids whose paths now hold another memory."""
    held: set[str] = field(default_factory=set)
    """The ids whose files must be left alone this time."""
    empty: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def scan_folder(folder: NotesFolder, state: SyncState) -> FolderScan:
    found = FolderScan()
    unreadable: list[Problem] = []
    holders = {tracked.path: id for id, tracked in state.files.items() if tracked.present}
    unchanged: set[str] = set()
    broken: list[NoteFile] = []
    for file in folder.files(unreadable):
        found.paths.append(file.path)
        id = holders.get(file.path)
        if id and state.files[id].digest == file.digest:
            unchanged.add(id)
        elif note := _read(file, state, id, found):
            found.changes.append(NoteChange(file, note))
        else:
            broken.append(file)
    claimed = _match(found.changes, state, holders, unchanged)
    found.problems += unreadable
    found.paths += [one.where for one in unreadable]
    changed = {change.file.path for change in found.changes}
    for path, id in holders.items():
        if id in claimed:
            continue
        if folder.exclusions.covers(path) or _is_in_doubt(id, path, broken, unreadable):
            found.held.add(id)
        else:
            (found.displaced if path in changed else found.missing).append(id)
    return found


def _read(file: NoteFile, state: SyncState, holder: str | None, found: FolderScan) -> Note | None:
    try:
        note = read_note(file.path, file.data)
    except Invalid as error:
        found.problems.append(problem(file.path, error))
        return None
    tracked = state.files.get(note.page.id or holder or "")
    if note.has_text or (note.page.content and not (tracked and _had_text(tracked.base))):
        return note
    # Editors make a file before there is anything in it, so only one that has lost its text is a problem.
    if tracked:
        found.problems.append(
            Problem(file.path, "It has no text. Write some, or delete the file to forget it.")
        )
    else:
        found.empty.append(file.path)
    return None


def _had_text(base: Page) -> bool:
    return base.content != replace(base, content=base.title or "").abridged().content


def _match(
    changes: list[NoteChange], state: SyncState, holders: dict[str, str], unchanged: set[str]
) -> set[str]:
    """Give each change the memory that it belongs to, on the strongest evidence first."""
    claimed = set(unchanged)
    renumbered = {old: id for id, tracked in state.files.items() for old in tracked.earlier}
    by_digest = {state.files[id].digest: id for id in holders.values() if id not in claimed}

    def in_place(change: NoteChange) -> str | None:
        id = holders.get(change.file.path)
        return id if id and change.note.page.id in (id, *state.files[id].earlier) else None

    def by_id(change: NoteChange) -> str | None:
        return change.note.page.id if change.note.page.id in state.files else None

    rules: Iterable[Callable[[NoteChange], str | None]] = (
        in_place,
        lambda change: renumbered.get(change.note.page.id or "") if change.file.path not in holders else None,
        by_id,
        lambda change: by_digest.get(change.file.digest),
        lambda change: None if change.note.page.id else holders.get(change.file.path),
    )
    for rule in rules:
        for change in changes:
            if not change.id and (id := rule(change)) and id not in claimed:
                change.id = id
                claimed.add(id)
    # Of two files with one id the first owns it. One saved over its own next version is no copy, though.
    owned = set(claimed)
    for change in changes:
        if (id := change.note.page.id) and not change.id:
            change.is_copy = id in owned and holders.get(change.file.path, id) in claimed
            owned.add(id)
    return claimed


def _is_in_doubt(id: str, path: str, broken: list[NoteFile], unreadable: list[Problem]) -> bool:
    """A file that cannot be read has not been deleted, even if it has moved."""
    return any(file.path == path or id.encode() in file.data for file in broken) or any(
        one.where in (".", path) or path.startswith(f"{one.where}/") for one in unreadable
    )
