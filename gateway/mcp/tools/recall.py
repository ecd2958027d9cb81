"""The tools that read memories."""

from collections.abc import Iterator
from enum import StrEnum

from pydantic import Field, field_validator

from gateway.accounts import policy
from gateway.domain import limits
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal, ToolSet
from gateway.domain.records import Memory, MemoryType, Status
from gateway.domain.sharing import is_shared
from gateway.learning.sessions.dead_ends import as_block
from gateway.learning.sessions.lifecycle import Sessions
from gateway.mcp.arguments import Arguments, EndTime, Fields, Time, Words
from gateway.mcp.tool import Effect, tool
from gateway.memories.links import Links
from gateway.memories.queries import Follow, Mode, Query
from gateway.memories.reader import Found, Reader, ResultPage
from gateway.safety import blocks

_LINKS_SHOWN = 20
_SHARED_ADVICE = "Other people read the shared: scopes. Name one in a write only if they should see it."


class Detail(StrEnum):
    PREVIEW = "preview"
    FULL = "full"


class RecallArguments(Arguments):
    query: str | None = None
    scope: str | None = None
    type: MemoryType | None = None
    tags: Words = ()
    tags_any: Words = ()
    metadata: Fields = Field(default_factory=dict)
    after: Time | None = Field(None, description="ISO date")
    before: Time | None = None
    as_of: EndTime | None = Field(None, description="What was stored then")
    follow: Follow | None = None
    mode: Mode = Mode.HYBRID
    detail: Detail = Detail.PREVIEW
    fields: Words = ()
    limit: int | None = Field(None, ge=1, le=limits.RESULTS)
    cursor: str | None = None

    @field_validator("fields")
    @classmethod
    def _known(cls, fields: tuple[str, ...]) -> tuple[str, ...]:
        fields = tuple(field.lower() for field in fields)
        if not set(fields) <= {"id", "status", *blocks.FIELDS}:
            raise ValueError(f"Choose among id, status, {', '.join(blocks.FIELDS)}")
        return fields

    def as_query(self) -> Query:
        conditions = {
            name: value for name, value in self if name not in ("query", "detail", "fields", "limit")
        }
        return Query(text=self.query, limit=self.limit or Query.limit, trim=not self.limit, **conditions)


@tool(ToolSet.MEMORY, Effect.READ, RecallArguments, uses=lambda s: (s.reader, s.sessions))
def recall(reader: Reader, sessions: Sessions, principal: Principal, args: RecallArguments) -> str:
    """Search the user's memory by meaning and keyword. With no query, list the newest."""
    page = reader.recall(principal, args.as_query())
    attempts = (
        sessions.rejected_like(principal, args.query, args.scope) if args.query and not args.cursor else []
    )
    hints = [*_scope_hints(page), "An earlier session tried this, and rejected it:" if attempts else None]
    hints += map(as_block, attempts)
    if args.query and not (page.found and page.close) and policy.has_tool_set(principal, ToolSet.HISTORY):
        hints.append("It may have come up in a past chat: try search_conversations.")
    if not page.found:
        return blocks.reply("No memories match.", *hints)
    shown = blocks.fitting(_shown(one, args) for one in page.found)
    more = page.more or len(shown) < len(page.found)
    cut = any(' part="' in block.partition("\n")[0] for block in shown)
    return blocks.reply(
        None if page.close else "No close match. These are only the nearest, and may not answer it.",
        *shown,
        "A block with a part attribute is an excerpt: read the rest with get." if cut else None,
        f'There are more: repeat the call with cursor="{page.found[len(shown) - 1].cursor}".'
        if more
        else None,
        *hints,
    )


def _scope_hints(page: ResultPage) -> Iterator[str]:
    if page.closer_in_global:
        yield 'The scope global has a closer match: repeat the call with scope="global".'
    if page.similar_scopes:
        yield "That scope holds no memories. You may have meant:"
        yield blocks.data_block("scopes", "\n".join(page.similar_scopes))


def _shown(found: Found, args: RecallArguments) -> blocks.Block:
    if args.detail is Detail.FULL:
        return blocks.part(found.memory, fields=args.fields or None)[0]
    matched = "an earlier version" if found.by_old_wording else None
    return blocks.preview(found.memory, found.offset, fields=args.fields or None, matched=matched)


class GetArguments(Arguments):
    id: str
    follow: Follow = Follow.LATEST
    offset: int = Field(0, ge=0)


@tool(ToolSet.MEMORY, Effect.READ, GetArguments, uses=lambda s: (s.reader, s.links))
def get(reader: Reader, links: Links, principal: Principal, args: GetArguments) -> str:
    """Read one memory in full, with its links. offset continues a long one."""
    versions = reader.get(principal, args.id, args.follow)
    memory = versions[-1]
    if memory.status is Status.TRASHED and args.follow is not Follow.ALL:
        return blocks.reply(
            blocks.block(memory, fields=("scope", "type")),
            'This was forgotten. Read it with follow="all", or bring it back: forget with undo=true.',
        )
    if args.follow is Follow.FULL_HISTORY:
        return blocks.reply(*_history(versions, args.offset))
    if args.offset >= len(memory.content):
        raise Invalid(f"offset is past the end: this memory has {len(memory.content)} characters.")
    shown, rest = blocks.part(memory, args.offset)
    if rest:
        return blocks.reply(shown, f'It goes on: get(id="{memory.id}", follow="all", offset={rest}).')
    return blocks.reply(shown, _links(links, principal, memory))


def _history(versions: list[Memory], skip: int) -> Iterator[str]:
    """Oldest first. `offset` counts versions here."""
    if skip >= len(versions):
        raise Invalid(f"offset is past the end: this history has {len(versions)} versions.")
    room = max(blocks.ROOM // len(versions), 4000)
    shown = blocks.fitting(blocks.part(version, room=room)[0] for version in versions[skip:])
    yield from shown
    if skip + len(shown) < len(versions):
        yield f"There are later versions: repeat the call with offset={skip + len(shown)}."


def _links(links: Links, principal: Principal, memory: Memory) -> str | None:
    page = links.page(principal, memory, _LINKS_SHOWN)
    described = [
        f"this {one.link.type} {one.memory.id}" if one.outgoing else f"{one.memory.id} {one.link.type} this"
        for one in page.neighbours
    ]
    if page.total > _LINKS_SHOWN:
        described.append(f"and {page.total - _LINKS_SHOWN} more")
    return f"Links: {'; '.join(described)}." if described else None


class ScopesArguments(Arguments):
    offset: int = Field(0, ge=0)


@tool(ToolSet.MEMORY, Effect.READ, ScopesArguments, uses=lambda s: (s.reader,))
def list_scopes(reader: Reader, principal: Principal, args: ScopesArguments) -> str:
    """List the scopes, with how many memories each holds."""
    lines = [f"{scope}: {count}" for scope, count in reader.scopes(principal).items()]
    if not lines:
        return "There are no memories yet. The first goes to the scope global unless you name one."
    if args.offset >= len(lines):
        raise Invalid(f"offset is past the end: there are {len(lines)} scopes.")
    kept = blocks.fitting(lines[args.offset :])
    end = args.offset + len(kept)
    return blocks.reply(
        blocks.data_block("scopes", "\n".join(kept)),
        _SHARED_ADVICE if any(map(is_shared, kept)) else None,
        f"There are {len(lines) - end} more: repeat the call with offset={end}."
        if end < len(lines)
        else None,
    )


TOOLS = (recall, get, list_scopes)
