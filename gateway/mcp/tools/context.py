"""The tools that brief a model, take in many facts, link memories and vote on them."""

from collections import Counter
from collections.abc import Iterator

from pydantic import Field

from gateway.accounts import policy
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal, ToolSet
from gateway.domain.records import LinkType, Memory, MemoryType
from gateway.learning.absorb.absorber import Absorber, Absorption
from gateway.learning.absorb.judge import Verdict
from gateway.learning.briefings.builder import Briefings
from gateway.learning.distilling import Distiller
from gateway.learning.suggestions.upkeep import Suggestions
from gateway.mcp import advice, instructions, replies
from gateway.mcp.arguments import Arguments, Texts, Time, Words
from gateway.mcp.distilling import absorb_batch
from gateway.mcp.tool import Effect, tool
from gateway.memories.conflicts.resolution import Conflicts
from gateway.memories.feedback import Feedback
from gateway.memories.links import Links
from gateway.safety import blocks

# A hundred would not fit in a reply, and by then the pattern is plain.
_SETTLING_CALLS = 30


class ContextArguments(Arguments):
    scope: str | None = None
    task: str | None = Field(None, description="What you are about to do")
    max_tokens: int | None = None


def _unprompted(briefings: Briefings, principal: Principal) -> str:
    return instructions.memories_after(get_context.description, briefings, principal)


@tool(
    ToolSet.MEMORY,
    Effect.READ,
    ContextArguments,
    describe=lambda s, principal: _unprompted(s.briefings, principal),
    uses=lambda s: (s.briefings,),
)
def get_context(briefings: Briefings, principal: Principal, args: ContextArguments) -> str:
    """Call first: the user's preferences, and what is known about a scope or task."""
    return briefings.context(principal, args.scope, args.task, args.max_tokens).text


class AbsorbArguments(Arguments):
    facts: Texts = Field(description="Up to 100 statements, each complete by itself")
    scope: str | None = None
    tags: Words = ()
    type: MemoryType = MemoryType.FACT
    occurred_at: Time | None = None
    dry_run: bool = False
    batch: str | None = None


@tool(
    ToolSet.MEMORY, Effect.PROPOSE, AbsorbArguments, uses=lambda s: (s.absorber, s.distiller, s.suggestions)
)
def absorb(
    absorber: Absorber,
    distiller: Distiller,
    suggestions: Suggestions,
    principal: Principal,
    args: AbsorbArguments,
) -> str:
    """Save many facts. Reports each as duplicate, update, contradiction, related or new."""
    if args.batch:
        if args.dry_run:
            raise Invalid("dry_run does not go with batch, whose facts only wait in the inbox. Leave it out.")
        return absorb_batch(distiller, principal, args.batch, args.facts, args.scope or None)
    result = absorber.absorb(
        principal,
        args.facts,
        args.scope or None,
        args.tags,
        type=args.type,
        occurred_at=args.occurred_at,
        dry_run=args.dry_run,
    )
    counts = Counter(one.verdict for one in result.facts)
    summary = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    proposed = policy.only_proposes(principal, result.facts[0].memory.scope)
    if result.dry_run:
        summary = f"Dry run, so nothing was stored: {summary}."
    elif proposed:
        summary = f"Proposed, to take effect once the user approves: {summary}."
    else:
        summary = f"Absorbed: {summary}."
    return blocks.reply(
        *_absorbed(result, may_settle=not result.dry_run and not proposed),
        summary,
        replies.redacted(result.redacted),
        replies.new_scope(result.similar_scopes),
        result.judge_failure and f"Only rules compared some facts. {result.judge_failure}",
        advice.on_default_scope(principal, result.facts[0].memory)
        if result.facts and not args.scope
        else None,
        *(() if result.dry_run else advice.nudge(suggestions, principal)),
    )


class RelateArguments(Arguments):
    id: str
    target: str
    type: LinkType
    remove: bool = False


@tool(ToolSet.MEMORY, Effect.CHANGE, RelateArguments, uses=lambda s: (s.links, s.conflicts))
def relate(links: Links, conflicts: Conflicts, principal: Principal, args: RelateArguments) -> str:
    """Link two memories, read as "id type target". supersedes retires the target; it settles a conflict."""
    changed = links.relate(principal, args.id, args.target, args.type, remove=args.remove)
    if args.remove and args.type is LinkType.CONTRADICTS and not changed:
        conflicts.dismiss(principal, args.id, args.target)  # A scan may have reported it.
        return "Noted: both hold."
    if args.remove and changed and args.type is LinkType.SUPERSEDES:
        return "The target is current again."
    if args.remove:
        return "Link removed." if changed else "They were not linked that way."
    if args.type is LinkType.SUPERSEDES:
        return (
            "The target is superseded, and stays in history. If that was wrong, repeat this with remove=true."
        )
    return "Linked." if changed else "They were already linked."


class FeedbackArguments(Arguments):
    id: str
    helpful: bool


@tool(ToolSet.MEMORY, Effect.CHANGE, FeedbackArguments, idempotent=False, uses=lambda s: (s.feedback,))
def feedback(feedback: Feedback, principal: Principal, args: FeedbackArguments) -> str:
    """Say whether a memory helped. Votes move its rank."""
    memory = feedback.vote(principal, args.id, args.helpful)
    noted = "Noted." if args.helpful else "Noted: it will rank lower. If it is wrong, update or forget it."
    return blocks.reply(blocks.block(memory, fields=("scope", "type", "confidence")), noted)


def _absorbed(result: Absorption, *, may_settle: bool) -> Iterator[str]:
    """A line for each fact, which a long reply always keeps, and then the blocks that those lines name."""
    numbers = {one.memory.id: number for number, one in enumerate(result.facts, 1) if one.fresh}

    calls = iter(range(_SETTLING_CALLS if may_settle else 0))

    def named(memory: Memory) -> str:
        return memory.id if memory.seq else f"fact {numbers.get(memory.id, 'above')}"

    for number, one in enumerate(result.facts, 1):
        others = ", ".join(map(named, one.others[:3]))
        stored = f", stored as {one.memory.id}" if one.memory.seq else ""
        outcome = {
            Verdict.DUPLICATE: f"duplicate of {named(one.memory)}",
            Verdict.UPDATE: f"update of {others}{stored}",
            Verdict.CONTRADICTION: f"contradiction of {others} ({one.reason or 'says the judge'}){stored}",
            Verdict.RELATED: f"related to {others}{stored}",
            Verdict.NEW: f"new{stored}",
        }[one.verdict]
        settle = one.verdict is Verdict.CONTRADICTION and next(calls, None) is not None
        yield f"{number}. {outcome}." + (replies.settling(one.memory, one.others[0]) if settle else "")
        for other in one.suspects:
            call = (
                f" If so: {replies.superseding(one.memory, other)}" if next(calls, None) is not None else ""
            )
            yield f"   It may replace {named(other)}.{call}"
    if may_settle and any(one.suspects for one in result.facts):
        yield replies.CHECK_NOW
    for merged in result.consolidations:
        parts = ", ".join(map(named, merged.parts))
        if merged.memory.seq:
            yield f"Consolidated {parts} into {merged.memory.id}. They stay in its history."
            yield blocks.preview(merged.memory)
        else:
            yield f"Would consolidate {parts} into:"
            yield blocks.data_block("consolidation", merged.memory.content)
    shown = [one.memory for one in result.facts]
    shown += [other for one in result.facts for other in (*one.suspects, *one.others[:3])]
    yield from (blocks.preview(memory) for memory in {one.id: one for one in shown if one.seq}.values())


TOOLS = (get_context, absorb, relate, feedback)
