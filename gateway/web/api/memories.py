"""Memories over REST. Each endpoint takes the arguments of its tool, and is allowed when that tool is."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from gateway.domain.errors import NotFound
from gateway.domain.principal import Principal
from gateway.domain.records import LinkType, Memory, MemoryType, Scalar, Status
from gateway.mcp.arguments import Arguments
from gateway.mcp.tools import memory as writes
from gateway.mcp.tools import recall as reads
from gateway.memories.editing import Edit, Memories, WriteOutcome, Written
from gateway.memories.links import Links
from gateway.memories.queries import Follow
from gateway.memories.reader import Found, Reader
from gateway.safety import blocks
from gateway.web.api.endpoints import endpoint


class MemoryRecord(BaseModel):
    """One version of a memory. With `fields`, a list leaves out the optional ones that were not named."""

    id: str
    status: Status
    pinned: bool
    superseded_by: str | None
    conflicts_with: tuple[str, ...]
    valid_until: datetime | None
    author: str | None = Field(description="The user who wrote it in a shared scope. Null for your own")
    content: str = ""
    title: str | None = None
    type: MemoryType = MemoryType.FACT
    scope: str = ""
    tags: tuple[str, ...] = ()
    metadata: dict[str, Scalar] = {}
    source: str = ""
    confidence: float = 0
    created: datetime | None = None
    updated: datetime | None = None
    occurred_at: datetime | None = None

    @classmethod
    def of(cls, memory: Memory, fields: Collection[str] = (), **extra: object) -> Self:
        names = (
            name
            for name, field in MemoryRecord.model_fields.items()
            if field.is_required() or not fields or name in fields
        )
        return cls.model_validate({name: getattr(memory, name) for name in names} | extra)


class WrittenRecord(MemoryRecord):
    outcome: WriteOutcome
    redacted: tuple[str, ...] = Field(description="The kind of each secret that was taken out")
    similar: list[MemoryRecord]


class FoundRecord(MemoryRecord):
    excerpt: bool = Field(description="The content is only the part that matched")


@dataclass
class LinkRecord:
    id: str
    type: LinkType
    target: str


class LinkedRecord(MemoryRecord):
    links: list[LinkRecord]
    earlier_versions: list[MemoryRecord] = Field(description="With follow=full_history, oldest first")


@dataclass
class MemoryPage:
    memories: list[FoundRecord]
    cursor: str | None
    close: bool
    context: str


@endpoint("POST", "/api/memories", uses=lambda s: (s.memories,))
def add_memory(memories: Memories, principal: Principal, args: writes.RememberArguments) -> WrittenRecord:
    """Save a memory, as the remember tool does. A repeat stores no copy, so it is safe to retry."""
    writes.remember.check(principal)
    return _written(writes.store(memories, principal, args))


class FindArguments(reads.RecallArguments):
    detail: reads.Detail = Field(reads.Detail.FULL, description="full by default")
    cursor: str | None = Field(None, description="From the previous page")


@endpoint("GET", "/api/memories", uses=lambda s: (s.reader,))
def find_memories(reader: Reader, principal: Principal, args: FindArguments) -> MemoryPage:
    """Search as the recall tool does, or with no query list the newest.

    While `cursor` is not null, repeat the call with it for the next page. `close` is false if nothing answers
    the query well. `context` has the same memories in blocks, for a prompt.
    """
    reads.recall.check(principal)
    page = reader.recall(principal, args.as_query())
    context = blocks.reply(
        *(blocks.preview(one.memory, one.offset, fields=args.fields or None) for one in page.found)
    )
    return MemoryPage([_found(one, args) for one in page.found], page.cursor, page.close, context)


class MemoryArguments(Arguments):
    id: str
    follow: Follow = Follow.LATEST


@endpoint("GET", "/api/memories/{id}", uses=lambda s: (s.reader, s.links))
def get_memory(reader: Reader, links: Links, principal: Principal, args: MemoryArguments) -> LinkedRecord:
    """Read a memory with its links. An old id leads to the current version, unless follow says otherwise."""
    reads.get.check(principal)
    *earlier, memory = reader.get(principal, args.id, args.follow)
    if memory.status is Status.TRASHED and args.follow is not Follow.ALL:
        raise NotFound("That memory is in the trash. Read it with follow=all, or DELETE it with undo=true.")
    linked = [LinkRecord(one.source_id, one.type, one.target_id) for one in links.every(principal, memory)]
    return LinkedRecord.of(memory, links=linked, earlier_versions=list(map(MemoryRecord.of, earlier)))


@endpoint("PATCH", "/api/memories/{id}", uses=lambda s: (s.memories,))
def update_memory(memories: Memories, principal: Principal, args: writes.UpdateArguments) -> WrittenRecord:
    """Change a memory, as the update tool does. The new version has a new id, and the old id then gets 409."""
    writes.update.check(principal)
    return _written(memories.update(principal, args.id, Edit(**args.model_dump(exclude={"id"}))))


@endpoint("DELETE", "/api/memories/{id}", uses=lambda s: (s.memories,))
def forget_memory(memories: Memories, principal: Principal, args: writes.ForgetArguments) -> MemoryRecord:
    """Move a memory and its history to the trash. undo brings it back."""
    writes.forget.check(principal)
    return MemoryRecord.of(memories.forget(principal, args.id, undo=args.undo))


def _written(written: Written) -> WrittenRecord:
    similar = list(map(MemoryRecord.of, written.similar))
    return WrittenRecord.of(
        written.memory, outcome=written.outcome, redacted=written.redacted, similar=similar
    )


def _found(found: Found, args: FindArguments) -> FoundRecord:
    content = found.memory.content
    span = blocks.preview_span(content, found.offset)
    if (
        args.detail is reads.Detail.FULL
        or len(span) == len(content)
        or (args.fields and "content" not in args.fields)
    ):
        return FoundRecord.of(found.memory, args.fields, excerpt=False)
    return FoundRecord.of(found.memory, args.fields, excerpt=True, content=content[span.start : span.stop])
