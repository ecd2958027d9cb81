"""The tools that report on the memory and act on its suggestions."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from gateway.accounts import policy
from gateway.domain.principal import Principal, ToolSet
from gateway.domain.zones import local
from gateway.learning.review.reports import Review, Table
from gateway.learning.review.topics import Topic
from gateway.learning.suggestions.upkeep import Suggestions
from gateway.mcp import advice, replies
from gateway.mcp.arguments import Arguments
from gateway.mcp.tool import Effect, tool
from gateway.memories.conflicts.resolution import Conflicts
from gateway.safety import blocks

_ROWS = 50
_CELL = 300


class ReviewArguments(Arguments):
    topic: Topic
    scope: str | None = None


@tool(
    ToolSet.LEARNING,
    Effect.READ,
    ReviewArguments,
    scans=True,
    uses=lambda s: (s.review, s.conflicts, s.suggestions),
)
def review(
    review: Review,
    conflicts: Conflicts,
    suggestions: Suggestions,
    principal: Principal,
    args: ReviewArguments,
) -> str:
    """Report on the memory. conflicts scans for contradictions; suggestions lists upkeep; library gives all."""
    principal = review.narrowed(principal, args.scope)
    match args.topic:
        case Topic.CONFLICTS:
            return blocks.reply(*_conflicts(conflicts, principal))
        case Topic.SUGGESTIONS:
            return blocks.reply(*_suggestions(suggestions, principal))
        case Topic.LIBRARY:
            tables = _tables(review.tables(principal, args.topic))
            return blocks.reply(
                *tables, *_conflicts(conflicts, principal, 5), *_suggestions(suggestions, principal, 5)
            )
        case topic:
            return blocks.reply(*_tables(review.tables(principal, topic)))


class RespondArguments(Arguments):
    id: str
    accept: bool


@tool(
    ToolSet.LEARNING,
    Effect.CHANGE,
    RespondArguments,
    destructive=True,
    scans=True,
    uses=lambda s: (s.suggestions,),
)
def suggestion_respond(suggestions: Suggestions, principal: Principal, args: RespondArguments) -> str:
    """Accept a suggestion, which carries it out, or dismiss it for good."""
    response = suggestions.respond(principal, args.id, args.accept)
    return blocks.reply(*map(replies.echo, response.memories), response.message)


def _conflicts(conflicts: Conflicts, principal: Principal, limit: int = 20) -> Iterator[str]:
    found = conflicts.scan(principal)
    shown = f" The first {limit} follow." * (len(found) > limit)
    yield f"Likely conflicts: {len(found)}.{shown}" if found else "No conflicts found."
    for one in found[:limit]:
        yield blocks.preview(one.new)
        yield blocks.preview(one.old)
        cause = f"{one.new.id} is newer than {one.old.id}, and may replace it ({one.reason or 'linked so'})."
        yield cause + replies.settling(one.new, one.old) * policy.may_change(principal)


def _suggestions(suggestions: Suggestions, principal: Principal, limit: int = 10) -> Iterator[str]:
    found = suggestions.list(principal, limit)
    if not found:
        yield "No suggestions."
    for one in found:
        yield advice.suggestion(one)
        yield from map(blocks.preview, one.memories)


def _tables(tables: Sequence[Table]) -> Iterator[str]:
    for table in tables:
        lines = [
            "; ".join(f"{name}={_cell(value)}" for name, value in row.items() if value not in (None, ""))
            for row in table.rows[:_ROWS]
        ]
        more = f"first {_ROWS} of {len(table.rows)}" if len(table.rows) > _ROWS else None
        yield blocks.data_block(table.name, "\n".join(lines) or "none", rows=more)


def _cell(value: object) -> str:
    text = f"{local(value):%Y-%m-%d %H:%M}" if isinstance(value, datetime) else " ".join(str(value).split())
    return text if len(text) <= _CELL else text[:_CELL] + "..."


TOOLS = (review, suggestion_respond)
