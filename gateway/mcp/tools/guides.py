"""The tools that make guides grow."""

from pydantic import Field

from gateway.domain.principal import Principal, ToolSet
from gateway.domain.records import Status
from gateway.learning.guides.practice import Guides, Revised
from gateway.learning.guides.records import Manual, TaskOutcome
from gateway.mcp import replies
from gateway.mcp.arguments import Arguments, Texts
from gateway.mcp.tool import Effect, tool
from gateway.safety import blocks

_SHOWN_CHARACTERS = 6000


class PracticeArguments(Arguments):
    guide: str = Field(description="Name or id")
    outcome: TaskOutcome
    learnings: Texts = ()
    pitfalls: Texts = ()
    anti_patterns: Texts = ()
    category: str | None = None
    scope: str | None = None


@tool(ToolSet.LEARNING, Effect.PROPOSE, PracticeArguments, idempotent=False, uses=lambda s: (s.guides,))
def guide_practice(guides: Guides, principal: Principal, args: PracticeArguments) -> str:
    """Record how following a guide (a reusable how-to) went, and what it should add. Creates it if new.
    To write a whole manual, use remember with type guide."""
    additions = Manual("", args.learnings, args.pitfalls, args.anti_patterns)
    result = guides.practice(
        principal, args.guide, args.outcome, additions, scope=args.scope, category=args.category
    )
    return _reply(result, f"Recorded a {args.outcome} outcome.")


class DistillArguments(Arguments):
    id: str
    guide: str = Field(description="Name or id")
    learning: str | None = Field(None, description="Default: the memory's text")


@tool(ToolSet.LEARNING, Effect.PROPOSE, DistillArguments, uses=lambda s: (s.guides,))
def guide_distill(guides: Guides, principal: Principal, args: DistillArguments) -> str:
    """Turn a memory into one of a guide's learnings, and link them. Creates the guide if new."""
    result = guides.distill(principal, args.id, args.guide, args.learning)
    return _reply(result, "The memory and the guide are linked both ways.")


def _reply(result: Revised, done: str) -> str:
    memory, record = result.guide.memory, result.guide.record
    change: str | None
    if memory.status is Status.PENDING:
        change = "Proposed. It takes effect once the user approves it."
    elif result.created:
        change = "Created the guide."
    else:
        change = "The guide has a new version. Use this id from now on." if result.changed else None
    rate = None if record.rate is None else f"{record.rate:.0%}"
    shown = blocks.block(
        memory, span=range(_SHOWN_CHARACTERS), uses=record.uses, **vars(record), success_rate=rate
    )
    return blocks.reply(shown, change, done, replies.redacted(result.redacted))


TOOLS = (guide_practice, guide_distill)
