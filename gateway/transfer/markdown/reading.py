"""Reads Markdown for import: one of our vaults, lil memory's, or any folder of notes."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import chain
from pathlib import Path

from gateway.domain.errors import Invalid
from gateway.transfer.bundle import Bundle, Entry, Relation
from gateway.transfer.markdown import names
from gateway.transfer.markdown.exclusions import listed
from gateway.transfer.markdown.folder import NoteFile, NotesFolder
from gateway.transfer.markdown.pages import Note, problem, read_note
from gateway.transfer.markdown.wikilinks import Targets
from gateway.transfer.vocabulary import relation

FORMAT = "markdown"


def read_folder(path: Path, exclude: Sequence[str] = ()) -> Bundle:
    bundle, folder = Bundle(FORMAT), NotesFolder(path, exclude)
    trash = folder.files(bundle.problems, names.TRASH) if (path / names.TRASH).is_dir() else ()
    _read(bundle, chain(folder.files(bundle.problems), trash))
    bundle.notes += folder.exclusions.summary()
    if (path / names.IMPORTS).is_dir():
        bundle.notes.append(f"{names.IMPORTS}/ was left out. To import it, name that folder itself.")
    return bundle


def read_file(path: Path) -> Bundle:
    bundle = Bundle(FORMAT)
    _read(bundle, [NotesFolder(path.parent).read(path.name)])
    return bundle


def read_content(name: str, data: bytes, modified: datetime) -> Bundle:
    bundle = Bundle(FORMAT)
    _read(bundle, [NoteFile(name, data, modified)])
    return bundle


def _read(bundle: Bundle, files: Iterable[NoteFile]) -> None:
    notes, targets, empty = [], Targets(), []
    for file in files:
        try:
            note = read_note(file.path, file.data)
        except Invalid as error:
            bundle.problems.append(problem(file.path, error))
            continue
        if not note.page.content:
            empty.append(file.path)
            continue
        notes.append(note)
        bundle.warnings += note.warnings
        targets.add(note.path, note.path, note.page.id, note.page.title)
        bundle.entries.append(_entry(note, file))
    for note in notes:
        bundle.relations += _relations(note, targets)
    if empty:
        bundle.notes.append(f"Skipped empty files: {listed(empty)}.")


def _entry(note: Note, file: NoteFile) -> Entry:
    page = note.page
    return Entry(
        draft=page.draft(),
        where=note.path,
        key=note.path,
        id=page.id,
        status=page.status if note.states_status or page.status != "active" else None,
        source=page.source,
        created=page.created,
        modified=file.modified,
        updated=page.updated,
        pinned=page.pinned and page.id is not None,  # Other tools pin a note to the top of a list.
    )


def _relations(note: Note, targets: Targets) -> Iterable[Relation]:
    """A link to a note that does not exist is usual in a vault, and no problem."""
    for verb, text in note.references:
        if (target := targets.resolve(text, note.path)) not in (None, note.path):
            yield relation(note.path, verb, str(target), note.path)
