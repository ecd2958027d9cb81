"""Tells whether a file, folder or zip holds chat history, and reads it one conversation at a time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path

from gateway.conversations.records import UNNAMED_SOURCE, ConversationRecord
from gateway.domain.errors import Invalid
from gateway.domain.text import decode
from gateway.transfer.bundle import Problem
from gateway.transfer.chats import (
    chatgpt,
    claude_ai,
    claude_code,
    claude_memory,
    codex,
    files,
    gemini,
    native,
)
from gateway.transfer.chats.files import ChatFile
from gateway.transfer.chats.stream import Json, Located, objects
from gateway.transfer.chats.values import ChatItem, ScopeOf, scope_by_name
from gateway.transfer.fields import Fields

_FORMATS: tuple[tuple[str, Callable[[Json], bool]], ...] = (
    (claude_code.SOURCE, claude_code.recognises),
    (codex.SOURCE, codex.recognises),
    (gemini.SOURCE, gemini.recognises),
    (chatgpt.SOURCE, chatgpt.recognises),
    (claude_ai.SOURCE, claude_ai.recognises),
    (UNNAMED_SOURCE, native.recognises),
)
_TRANSCRIPTS = (claude_code.SOURCE, codex.SOURCE, gemini.SOURCE)
_RECORDS_LOOKED_AT = 200
_DAMAGED = "The file is damaged, encrypted or cannot be read. Download it again, or unpack it."
_MARKDOWN = (".md", ".markdown")


@contextmanager
def open_chats(path: Path) -> Iterator["Chats | None"]:
    """None if the path holds no chat history, or cannot be read."""
    with ExitStack() as stack:
        chats = Chats(files.Archives(stack))
        with suppress(OSError):
            chats.find(path)
        yield chats if chats.formats else None


@contextmanager
def open_chat_file(file: ChatFile) -> Iterator["Chats | None"]:
    """As `open_chats`, for a file that has no path."""
    with ExitStack() as stack:
        chats = Chats(files.Archives(stack))
        chats.find_in(file)
        yield chats if chats.formats else None


def read_transcript(path: Path, scope_of: ScopeOf = scope_by_name) -> list[ConversationRecord]:
    """The conversations in a file that an app may still be writing. A damaged line is passed over."""
    with open_chats(path) as chats:
        return [
            item for item in (chats.items(scope_of) if chats else ()) if isinstance(item, ConversationRecord)
        ]


class Chats:
    def __init__(self, archives: files.Archives) -> None:
        self._archives = archives
        self._files: list[tuple[str, ChatFile]] = []
        self._memory_files: list[tuple[str, Path]] = []
        self._problems: list[Problem] = []
        self._chatgpt, self._claude = chatgpt.ChatGptExport(), claude_ai.ClaudeKnowledge()
        self.bytes_read = 0
        self.notes: list[str] = []
        """What was left out on purpose. Complete once all items are read."""
        self.other_records: list[tuple[str, Fields]] = []
        """The memories, links and sessions that share a file with our own conversation records."""

    @property
    def formats(self) -> list[str]:
        found = [format for format, _ in self._files] + [claude_code.SOURCE for _ in self._memory_files]
        return list(dict.fromkeys("memory-gateway" if one == UNNAMED_SOURCE else one for one in found))

    @property
    def size(self) -> int:
        return sum(file.size for _, file in self._files)

    def find(self, path: Path) -> None:
        if not path.is_dir():
            if claude_memory.holds(path):
                self._memory_files.append((path.name, path))
            elif path.is_file():
                self.find_in(files.on_disk(path, path.name))
        elif not _is_notes(path):
            self._find_in_folder(path)

    def find_in(self, file: ChatFile) -> None:
        if not file.name.lower().endswith(_MARKDOWN):
            self._add(file, named=True)

    def items(self, scope_of: ScopeOf = scope_by_name) -> Iterator[ChatItem]:
        scope_of = cache(scope_of)
        yield from self._problems
        done = 0
        for format, file in self._files:
            try:
                yield from self._read(format, file, scope_of, done)
            except files.UNREADABLE:
                yield Problem(file.name, _DAMAGED)
            except Invalid as error:
                yield Problem(file.name, str(error))
            self.bytes_read = done = done + file.size
        yield from self._chatgpt.memories()
        yield from self._claude.memories()
        yield from self._read_memory_files(scope_of)
        if self._claude.documents:
            self.notes.append(
                f"Left out the files that were uploaded to projects: {self._claude.documents:,}."
            )

    def _find_in_folder(self, folder: Path) -> None:
        notes = 0
        for path in files.walk(folder):
            name = path.relative_to(folder).as_posix()
            if claude_memory.holds(path):
                self._memory_files.append((name, path))
            elif files.may_hold_chats(name):
                try:
                    self._add(files.on_disk(path, name), named=False)
                except Invalid as error:
                    self._problems.append(Problem(name, str(error)))
            else:
                notes += path.suffix.lower() in _MARKDOWN
        if notes and not set(self.formats) & set(_TRANSCRIPTS):
            self.notes.append(f"Left out Markdown files: {notes:,}. Import a folder of notes by itself.")

    def _add(self, given: ChatFile, *, named: bool) -> None:
        """A file that was `named` is looked through to its end: our export has its conversations last."""
        for file in list(self._archives.expand(given)):
            whole = (named and file is given) or file.name.endswith(".jsonl")
            try:
                if format := _format(file, None if whole else _RECORDS_LOOKED_AT):
                    self._files.append((format, file))
                elif Path(file.name).name.startswith("conversations") and file.size > len("[ ]\r\n"):
                    self._problems.append(Problem(file.name, "It is in no known format. Export it again."))
            except files.UNREADABLE:
                problem = Problem(file.name, _DAMAGED)
                if named and file is not given and not self._files:
                    raise Invalid(str(problem)) from None
                self._problems.append(problem)

    def _read(self, format: str, file: ChatFile, scope_of: ScopeOf, done: int) -> Iterator[ChatItem]:
        problems: list[Problem] = []
        with file.open() as raw:

            def records() -> Iterator[Located]:
                for item in objects(raw, file.name):
                    self.bytes_read = done + min(raw.tell(), file.size)
                    if isinstance(item, Problem):
                        problems.append(item)
                    else:
                        yield item

            lines = (record for _, record in records())
            if format == claude_code.SOURCE:
                yield from claude_code.read(lines, file.name, scope_of)
            elif format == codex.SOURCE:
                yield from codex.read(lines, file.name, scope_of)
            elif format == gemini.SOURCE:
                yield from gemini.read(lines, file.name, scope_of, _gemini_project(file.path))
            else:
                for number, (where, record) in enumerate(records(), 1):
                    # A vendor's export is often one line.
                    where = where if format == UNNAMED_SOURCE else f"{file.name}, record {number}"
                    try:
                        yield from self._read_record(format, record, where)
                    except Invalid as error:
                        yield Problem(where, str(error))
        yield from problems

    def _read_record(self, format: str, record: Json, where: str) -> Iterator[ConversationRecord]:
        if format == UNNAMED_SOURCE:
            if native.is_conversation(fields := Fields(record)):
                yield native.read(fields, where)
            else:
                self.other_records.append((where, fields))
        elif chatgpt.recognises(record):
            yield self._chatgpt.read(record, where)
        elif claude_ai.is_conversation(record):
            yield claude_ai.read(record, where)
        elif claude_ai.is_knowledge(record):
            self._claude.take(record, where)
        elif claude_ai.is_manifest(record) and len(self._files) == 1:
            raise Invalid(
                "This manifest only links to the export. Download the zips that it names, and import their folder."
            )

    def _read_memory_files(self, scope_of: ScopeOf) -> Iterator[ChatItem]:
        scope = cache(lambda project: claude_memory.project_scope(project, scope_of))
        for name, path in self._memory_files:
            try:
                if saved := claude_memory.read(path, name, scope(path.absolute().parents[1])):
                    yield saved
            except (Invalid, OSError) as error:
                yield Problem(name, str(error))


def _format(file: ChatFile, limit: int | None) -> str | None:
    with file.open() as raw:
        for item in islice(objects(raw, file.name), limit):
            # A record with `content` of its own is a memory, whatever other keys it has.
            if isinstance(item, tuple) and "content" not in item[1]:
                for format, recognises in _FORMATS:
                    if recognises(item[1]):
                        return format
    return None


def _is_notes(folder: Path) -> bool:
    """A folder of notes stays one, even if someone keeps an export in it."""
    visible = [path for path in folder.iterdir() if path.is_file() and not path.name.startswith(".")]
    notes = [path for path in visible if path.suffix.lower() in _MARKDOWN and not claude_memory.holds(path)]
    return (folder / ".obsidian").is_dir() or len(notes) > max(len(visible) / 2, 2)


def _gemini_project(session: Path | None) -> str:
    with suppress(OSError, Invalid):
        if session:
            return decode((session.absolute().parent.parent / ".project_root").read_bytes(), "").strip()
    return ""
