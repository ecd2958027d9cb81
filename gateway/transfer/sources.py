"""Tells which format a file or folder is in, and reads it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from gateway.domain.errors import Invalid
from gateway.domain.text import decode
from gateway.transfer import jsonl, rules, scanning, spreadsheet
from gateway.transfer.bundle import Bundle
from gateway.transfer.dates import DateOrder, in_date_order
from gateway.transfer.fields import Fields
from gateway.transfer.markdown import reading
from gateway.transfer.markdown.frontmatter import has_front_matter
from gateway.transfer.peers import lemma, lists, mem0, memora, memory_service, server_memory
from gateway.transfer.peers.tables import SQLITE_MAGIC, open_tables

Reader = Callable[[scanning.Scan], Bundle]

_LARGEST = 1024**3
_MARKDOWN = (".md", ".markdown")
_PLAIN = ("", ".txt", ".text", ".list")
_LEMMA_FILES = ("memory.jsonl", "guides.jsonl", "skills.jsonl", "sessions.jsonl")
_LONE_FILES = ("lemma.db", "memories.db", "export.json")


@dataclass(frozen=True)
class ReadOptions:
    exclude: Sequence[str] = ()
    date_order: DateOrder | None = None
    project: str | None = None
    """The scope of the repository that holds the source, which is where a rules file belongs."""


def read_source(path: Path, options: ReadOptions | None = None) -> Bundle:
    options = options or ReadOptions()
    try:
        with in_date_order(options.date_order):
            return _read_folder(path, options) if path.is_dir() else _read_file(path, options.project)
    except FileNotFoundError:
        raise Invalid(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise Invalid(
            f"{path} cannot be read ({error.strerror}). Check the path and its permissions."
        ) from None


def read_bytes(name: str, data: bytes, modified: datetime) -> Bundle:
    """As `read_source`, for the content of one text file."""
    path = Path(name)
    return _read_data(path, data, None, lambda: reading.read_content(name, data, modified))


def _read_folder(path: Path, options: ReadOptions) -> Bundle:
    """A folder of Markdown, or else a peer's data folder."""
    if rules.is_rules_file(path / "any.md") and (files := sorted(filter(Path.is_file, path.rglob("*.md*")))):
        return _joined(_read_file(file, options.project) for file in files)
    if not (path / "lemma.db").is_file():
        bundle = reading.read_folder(path, options.exclude)
        if bundle.entries or bundle.problems or options.exclude:
            return bundle
    lone = [path / name for name in _LONE_FILES if (path / name).is_file()]
    if not (files := lone[:1] or [path / name for name in _LEMMA_FILES if (path / name).is_file()]):
        raise Invalid(f"{path} holds no Markdown notes. Name the file to import, or another folder.")
    return _joined(map(_read_file, files))


def _joined(bundles: Iterable[Bundle]) -> Bundle:
    bundle, *others = bundles
    for other in others:
        bundle.entries += other.entries
        bundle.relations += other.relations
        bundle.sessions += other.sessions
        bundle.problems += other.problems
    return bundle


def _read_file(path: Path, project: str | None = None) -> Bundle:
    with path.open("rb") as file:
        data = file.read(len(SQLITE_MAGIC))
        if data == SQLITE_MAGIC:
            return _read_database(path)
        if path.stat().st_size > _LARGEST:
            raise Invalid(f"{path} is over the limit of 1 GB. Split it, and import each part.")
        data += file.read()
    return _read_data(path, data, project, lambda: reading.read_file(path))


def _read_data(path: Path, data: bytes, project: str | None, read_note: Callable[[], Bundle]) -> Bundle:
    try:
        text = decode(data, str(path))
    except Invalid:
        if b"\0" in data[:4096]:
            raise _unknown(path) from None
        raise
    if not text.strip():
        return Bundle("empty", notes=[f"{path.name} is empty."])
    return (
        rules.read(text, path.name, project)
        if rules.is_rules_file(path)
        else _read_text(path, text, read_note)
    )


def _read_text(path: Path, text: str, read_note: Callable[[], Bundle]) -> Bundle:
    suffix = path.suffix.lower()
    if suffix in spreadsheet.SUFFIXES:
        return spreadsheet.read(text, path.name)
    is_plain = suffix in _MARKDOWN + _PLAIN
    if scanning.looks_like_json(text) or (not is_plain and scanning.has_object_line(text)):
        return _read_json(path, text)
    if suffix in _MARKDOWN and (has_front_matter(text) or not lists.is_list(text)):
        return read_note()
    if is_plain and lists.is_prose(text[:10_000]):
        return lists.read(text, path.name)
    raise _unknown(path)


def _read_json(path: Path, text: str) -> Bundle:
    scan = scanning.scan(text, path.name)
    readers = (_reader(fields, scan.wrapper) for _, fields in scan.records)
    if read := next(filter(None, readers), None):
        bundle = read(scan)
        bundle.problems[:0] = scan.problems
        return bundle
    if scan.problems and not scan.records:
        raise Invalid(f"Nothing was imported. {scan.problems[0]}")
    if scan.wrapper and not scan.records:
        return Bundle("empty", notes=[f"{path.name} lists no memories."])
    raise _unknown(path)


def _reader(fields: Fields, wrapper: set[str]) -> Reader | None:
    if jsonl.is_header(fields) or fields.has("record"):
        return jsonl.read
    if fields.has("fragment", "skill", "guide", "task_type") and not fields.has("content"):
        return lemma.read_lines
    is_graph = fields.has("entity_type", "relation_type", "observations") or "entities" in wrapper
    if is_graph and not fields.has("content"):
        return server_memory.read
    if fields.has("memory") and not fields.has("content"):
        return mem0.read
    if not fields.has("content"):
        return None
    if fields.has("content_hash") or "exportmetadata" in wrapper:
        return memory_service.read
    if wrapper and fields.has("created_at") and not fields.has("scope", "type"):
        return memora.read_export
    return jsonl.read


def _read_database(path: Path) -> Bundle:
    with open_tables(path) as tables:
        columns = set(tables.columns("memories"))
        if "fragment" in columns:
            return lemma.read_database(tables)
        if {"content", "metadata", "tags", "created_at"} <= columns and "content_hash" not in columns:
            return memora.read_database(tables)
    raise _unknown(path)


def _unknown(path: Path) -> Invalid:
    return Invalid(
        f"{path} is in no known format, so nothing was imported. `memory-gateway import --help` lists them."
    )
