"""The tools that trace work on a task."""

from collections.abc import Iterable

from pydantic import Field

from gateway.domain.principal import Principal, ToolSet
from gateway.domain.records import Status
from gateway.learning.guides.records import TaskOutcome
from gateway.learning.sessions.dead_ends import as_block
from gateway.learning.sessions.lifecycle import Sessions
from gateway.learning.sessions.records import AttemptOutcome, DeadEnd
from gateway.mcp import replies
from gateway.mcp.arguments import Arguments, Texts
from gateway.mcp.tool import Effect, tool
from gateway.safety import blocks

# A briefing takes up to 30,000 of a reply's 40,000 characters.
_DEAD_END_ROOM = 9000


class StartArguments(Arguments):
    task: str
    scope: str | None = None
    max_tokens: int | None = Field(None, ge=1, description="For the briefing")


@tool(ToolSet.LEARNING, Effect.PROPOSE, StartArguments, uses=lambda s: (s.sessions,))
def session_start(sessions: Sessions, principal: Principal, args: StartArguments) -> str:
    """Call when starting a task of several steps. Returns a briefing, and the approaches that failed on
    similar tasks."""
    started = sessions.start(principal, args.task, args.scope, args.max_tokens)
    return blocks.reply(
        f'Started session="{started.session.id}". Report what you try with session_attempt, and finish with'
        " session_end.",
        replies.redacted(started.redacted),
        "Dead ends of similar tasks:" if started.dead_ends else None,
        *_dead_ends(started.dead_ends),
        started.briefing.text,
    )


class AttemptArguments(Arguments):
    approach: str
    outcome: AttemptOutcome
    reason: str | None = None
    session: str | None = None


@tool(ToolSet.LEARNING, Effect.PROPOSE, AttemptArguments, uses=lambda s: (s.sessions,))
def session_attempt(sessions: Sessions, principal: Principal, args: AttemptArguments) -> str:
    """Record an approach that you tried, above all one that failed, and why. Warns of a known dead end."""
    tried = sessions.attempt(principal, args.approach, args.outcome, args.reason, args.session)
    return blocks.reply(
        f'Recorded as {tried.attempt.outcome} in session="{tried.session.id}".',
        replies.redacted(tried.redacted),
        "Warning: this repeats a dead end. It was rejected before:" if tried.repeats else None,
        *_dead_ends(tried.repeats),
    )


class EndArguments(Arguments):
    outcome: TaskOutcome
    lessons: Texts = Field((), description="Each makes sense alone")
    session: str | None = None


@tool(ToolSet.LEARNING, Effect.PROPOSE, EndArguments, uses=lambda s: (s.sessions,))
def session_end(sessions: Sessions, principal: Principal, args: EndArguments) -> str:
    """Finish the task. Stores its lessons as memories, linked to those that were used."""
    ended = sessions.end(principal, args.outcome, args.lessons, args.session)
    lessons = [written.memory for written in ended.lessons]
    waiting = any(lesson.status is Status.PENDING for lesson in lessons)
    return blocks.reply(
        *map(blocks.preview, lessons),
        f'Ended session="{ended.session.id}" with outcome {args.outcome}. Attempts: {ended.session.attempts}.'
        f" Lessons: {len(lessons)}. Used memories linked: {ended.linked}.",
        "The lessons take effect once the user approves them." if waiting else None,
        replies.redacted(kind for written in ended.lessons for kind in written.redacted),
        "Where a lesson has conflicts_with, read the other, and settle them with relate."
        if not waiting and any(lesson.conflicts_with for lesson in lessons)
        else None,
    )


def _dead_ends(dead_ends: Iterable[DeadEnd]) -> list[blocks.Block]:
    return blocks.fitting(map(as_block, dead_ends), _DEAD_END_ROOM)


TOOLS = (session_start, session_attempt, session_end)
