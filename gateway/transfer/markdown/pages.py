"""A page is a memory as a vault file shows it. This reads one from a file."""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from hashlib import sha256
from typing import Any, Self

from gateway.domain.errors import Invalid
from gateway.domain.limits import CONTENT_BYTES, check_size
from gateway.domain.records import Draft, LinkType, MemoryType, Metadata, Scalar, Status
from gateway.domain.tags import parse_tags
from gateway.domain.text import decode
from gateway.transfer.bundle import Problem
from gateway.transfer.dates import Ambiguous
from gateway.transfer.fields import Fields, Pairs, as_text, fold_key, member, ulid
from gateway.transfer.markdown import names, wikilinks
from gateway.transfer.markdown.frontmatter import Document, Malformed
from gateway.transfer.markdown.wikilinks import Reference
from gateway.transfer.vocabulary import fitted, memory_type

SUPERSEDED_BY = "superseded_by"
VERSION_KEYS = (LinkType.SUPERSEDES, SUPERSEDED_BY)
LINK_KEYS = (*VERSION_KEYS, *(type for type in LinkType if type != LinkType.SUPERSEDES))
KEYS = (
    *("id", "type", "status", "tags", "source", "created", "updated"),
    *LINK_KEYS,
    *("title", "scope", "occurred_at", "valid_until", "pinned", "metadata"),
)
"""In the order in which they are written."""
LIVE = (Status.ACTIVE, Status.PENDING)

_INBOX = "inbox/"
_OTHER_NAMES = {"created": ("created_at", "date_created", "date"), "updated": ("updated_at", "modified")}


@dataclass(frozen=True, kw_only=True)
class Page:
    content: str
    scope: str
    id: str | None = None
    type: MemoryType = MemoryType.NOTE
    status: Status = Status.ACTIVE
    title: str | None = None
    tags: tuple[str, ...] = ()
    metadata: dict[str, str] = field(default_factory=dict)
    source: str | None = None
    created: datetime | None = None
    updated: datetime | None = None
    occurred_at: datetime | None = None
    valid_until: datetime | None = None
    pinned: bool = False
    links: tuple[tuple[str, str], ...] = ()
    """From a store: each link's key, and the id at its other end."""

    @property
    def successor(self) -> str | None:
        return next((id for key, id in self.links if key == SUPERSEDED_BY), None)

    def abridged(self) -> Self:
        """Enough to tell later what changed, with a digest in place of the text."""
        return replace(self, content=digest(self.content.encode(errors="replace")), links=())

    def draft(self) -> Draft:
        return Draft(
            content=self.content,
            type=self.type,
            scope=self.scope,
            title=self.title,
            tags=self.tags,
            metadata=self.metadata,
            occurred_at=self.occurred_at,
            valid_until=self.valid_until,
        )


@dataclass(frozen=True)
class Note:
    """A file that has been read."""

    path: str
    document: Document
    page: Page
    references: list[Reference]
    states_status: bool
    warnings: list[Problem]
    """What could not be read. Sync never rewrites a file that has any."""

    @property
    def has_text(self) -> bool:
        """False if it has only properties, and so its title stands in for its text."""
        return bool(self.document.body.strip())


def read_note(path: str, data: bytes) -> Note:
    document = Document.parse(decode(data, path))
    check_size("The text", document.body, CONTENT_BYTES + 2, "Split it into several files.")
    _set_aside_unreadable(document)
    fields = document.fields()
    references: list[Reference] = []
    foreign: dict[str, Scalar] = {}
    for key in LINK_KEYS:
        items = wikilinks.in_value(fields.value(key), bare=key in VERSION_KEYS)
        references += [(str(key), target) for _, target in items if target]
        if others := [item for item, target in items if not target]:  # Such as web addresses.
            foreign[f"original_{key}"] = ", ".join(others)
    stated = member(Status, _loose_text(fields, "status") or "")
    page = _page(path, document, fields, stated, foreign)
    references = list(dict.fromkeys(references + mentions(document)))
    warnings = [problem(path, fault) for fault in sorted(document.faults, key=lambda fault: fault.line)]
    return Note(path, document, page, references, bool(stated or page.id), warnings)


def mentions(document: Document) -> list[Reference]:
    """The links in the text, and under keys that are not ours."""
    others = "".join(
        block.text for block in document.blocks if "[[" in block.text and not is_standard(block.key)
    )
    return wikilinks.in_text(document.body) + wikilinks.in_text(others)


def problem(path: str, error: Invalid) -> Problem:
    """A failure to read the file at `path`, with its line if that is known."""
    if isinstance(error, Malformed):
        return Problem(f"{path}, line {error.line}", str(error))
    if located := re.fullmatch(rf"({re.escape(path)}, line \d+): (.*)", str(error)):
        return Problem(*located.groups())
    return Problem(path, str(error))


def body_of(text: str) -> str:
    """Text as it reads back from a file: blank lines around it and the kind of line end do not count."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip()
    return text[text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1 :]


def as_texts(metadata: Metadata) -> dict[str, str]:
    return {key: as_text(value) for key, value in metadata.items()}


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


def is_standard(key: str) -> bool:
    return fold_key(key) in _FOLDED_KEYS


_FOLDED_KEYS = frozenset(map(fold_key, KEYS))


def _set_aside_unreadable(document: Document) -> None:
    """Rename each standard key whose value cannot be used, so that it is kept as metadata."""
    readers = {"tags": Fields.tags, "pinned": Fields.flag}
    taken: dict[str, Any] = {}
    for block in document.blocks:
        if not is_standard(block.key) or block.value in (None, "", [], {}):
            continue
        key = fold_key(block.key)
        try:
            read = readers.get(key, Fields.value)
            read(Fields(Pairs([(key, taken.get(key)), (key, block.value)])), key)
            taken[key] = block.value
        except Invalid as error:
            document.faults.append(Malformed(str(error), block.line))
            block.key = f"original_{block.key}"


def _page(
    path: str, document: Document, fields: Fields, stated: Status | None, foreign: dict[str, Scalar]
) -> Page:
    """`foreign` gathers the values of our keys that mean nothing to us. They are kept as metadata."""
    folder, stem = names.split(path)
    words = {key: _loose_text(fields, key) for key in ("id", "type", "status", "scope", "title", "source")}
    type, original = memory_type(words["type"], MemoryType.NOTE)
    id, scope = ulid(words["id"]), words["scope"]
    status = stated or (Status.PENDING if path.startswith(_INBOX) else Status.ACTIVE)
    status = Status.TRASHED if names.in_trash(path) else status
    if not scope or (status in LIVE and names.folder_for(scope) != folder):
        foreign |= {"original_scope": scope} if scope else {}
        scope = names.scope_of(folder)
    if words["id"] and not id:
        foreign["original_id"] = words["id"]
    if words["status"] and not stated:
        has_state = type in (MemoryType.TODO, MemoryType.ISSUE)
        foreign["status" if has_state else "original_status"] = words["status"]
    times = {
        key: _time(document, fields, key, foreign)
        for key in ("created", "updated", "occurred_at", "valid_until")
    }
    untitled = id and fields.has("title")
    return Page(
        content=body_of(document.body) or ((words["title"] or stem) if document.blocks else ""),
        scope=scope,
        id=id,
        type=type,
        status=status,
        title=words["title"] or (None if untitled else stem),
        tags=fields.tags("tags") or _hashtags(document),
        source=words["source"],
        created=times["created"],
        updated=times["updated"],
        occurred_at=times["occurred_at"],
        valid_until=times["valid_until"],
        pinned=fields.flag("pinned"),
        metadata=as_texts(original | fitted(type, {**foreign, **_nested(fields), **fields.rest()})),
    )


def _time(document: Document, fields: Fields, key: str, foreign: dict[str, Scalar]) -> datetime | None:
    """A value that is no date is kept as metadata. So is one that could be two dates, with a warning."""
    fields.value(key)
    for name in (key, *_OTHER_NAMES.get(key, ())):
        if not (block := document.block(name)):
            continue
        try:
            if time := Fields({name: block.value}).time(name, last=key == "valid_until"):
                return time
        except Invalid as error:
            if isinstance(error, Ambiguous):
                document.faults.append(Malformed(str(error), block.line))
            foreign |= {f"original_{key}": as_text(block.value)} if name == key else {}
    return None


def _loose_text(fields: Fields, key: str) -> str | None:
    """Other tools put lists under these keys."""
    value = fields.value(key)
    return (
        fields.word(key)
        if isinstance(value, str)
        else ", ".join(item for item, _ in wikilinks.in_value(value)) or None
    )


def _nested(fields: Fields) -> Metadata:
    value = fields.value("metadata")
    return fields.inner("metadata").rest() if isinstance(value, dict | None) else {"metadata": as_text(value)}


def _hashtags(document: Document) -> tuple[str, ...]:
    """`tags: #one #two` is a comment to YAML, but not to the person who typed it."""
    block = document.block("tags")
    return parse_tags(re.findall(r"#([^\s#,]+)", block.text)) if block else ()
