"""Tells which format a file or folder is in, and reads it."""

from collections.abc import Callable
from pathlib import Path

from gateway.domain.errors import Invalid
from gateway.domain.text import decode
from gateway.transfer import jsonl, scanning
from gateway.transfer.bundle import Bundle
from gateway.transfer.fields import Fields
from gateway.transfer.markdown import reading
from gateway.transfer.markdown.frontmatter import has_front_matter
from gateway.transfer.peers import lemma, lists, memora, memory_service, server_memory
from gateway.transfer.peers.tables import SQLITE_MAGIC, open_tables

Reader = Callable[[scanning.Scan], Bundle]

_LARGEST = 1024**3
_MARKDOWN = (".md", ".markdown")
_PLAIN = ("", ".txt", ".text", ".list")
_LEMMA_FILES = ("memory.jsonl", "guides.jsonl", "skills.jsonl", "sessions.jsonl")
_LONE_FILES = ("lemma.db", "memories.db", "export.json")


def read_source(path: Path) -> Bundle:
    try:
        return _read_folder(path) if path.is_dir() else _read_file(path)
    except FileNotFoundError:
        raise Invalid(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise Invalid(
            f"{path} cannot be read ({error.strerror}). Check the path and its permissions."
        ) from None


def _read_folder(path: Path) -> Bundle:
    """A folder of Markdown, or else a peer's data folder."""
    if not (path / "lemma.db").is_file():
        bundle = reading.read_folder(path)
        if bundle.entries or bundle.problems:
            return bundle
    lone = [path / name for name in _LONE_FILES if (path / name).is_file()]
    if not (files := lone[:1] or [path / name for name in _LEMMA_FILES if (path / name).is_file()]):
        raise Invalid(f"{path} holds no Markdown notes. Name the file to import, or another folder.")
    bundle, *others = map(_read_file, files)
    for other in others:
        bundle.entries += other.entries
        bundle.relations += other.relations
        bundle.sessions += other.sessions
        bundle.problems += other.problems
    return bundle


def _read_file(path: Path) -> Bundle:
    with path.open("rb") as file:
        data = file.read(len(SQLITE_MAGIC))
        if data == SQLITE_MAGIC:
            return _read_database(path)
        if path.stat().st_size > _LARGEST:
            raise Invalid(f"{path} is over the limit of 1 GB. Split it, and import each part.")
        data += file.read()
    try:
        text = decode(data, str(path))
    except Invalid:
        if b"\0" in data[:4096]:
            raise _unknown(path) from None
        raise
    if not text.strip():
        return Bundle("empty", notes=[f"{path.name} is empty."])
    return _read_text(path, text)


def _read_text(path: Path, text: str) -> Bundle:
    suffix = path.suffix.lower()
    is_plain = suffix in _MARKDOWN + _PLAIN
    if scanning.looks_like_json(text) or (not is_plain and scanning.has_object_line(text)):
        return _read_json(path, text)
    if suffix in _MARKDOWN and (has_front_matter(text) or not lists.is_list(text)):
        return reading.read_file(path)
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
    if fields.has("entity_type", "relation_type") and not fields.has("content"):
        return server_memory.read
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
