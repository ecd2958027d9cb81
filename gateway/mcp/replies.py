"""The replies that several tools share."""

from collections import Counter
from collections.abc import Iterable, Sequence

from gateway.domain.errors import GatewayError, Stale
from gateway.domain.records import Memory, Status
from gateway.domain.sharing import is_shared
from gateway.memories.editing import WriteOutcome, Written
from gateway.safety import blocks

# The writer has just sent the text, so a long one is not worth repeating.
_ECHO_CHARACTERS = 2000
CHECK_NOW = (
    "Before you answer, check each memory below. If it is now out of date, make its call, or it will go on"
    " being recalled as true. Leave those that still hold."
)
_OUTCOMES = {
    WriteOutcome.STORED: "Stored.",
    WriteOutcome.UPDATED: "Stored as the new version. Use this id from now on.",
    WriteOutcome.RETAGGED: "Tags changed.",
    WriteOutcome.DUPLICATE: "Already stored, so no copy was made.",
    WriteOutcome.UNCHANGED: "It already says this, so nothing was changed.",
}


def written(result: Written, *advice: str | None) -> str:
    """The stored memory, then what was redacted, then those that it may replace and others like it."""
    memory = result.memory
    waiting = memory.status is Status.PENDING
    replaceable = [other for other in result.similar if other.user_id == memory.user_id and not waiting]
    suspects = [other for other in replaceable if other.id in result.suspects]
    approver = "the scope's owner" if is_shared(memory.scope) else "the user"
    parts = [
        echo(memory),
        f"Proposed. It takes effect once {approver} approves it." if waiting else _OUTCOMES[result.outcome],
        redacted(result.redacted),
        CHECK_NOW if suspects else None,
    ]
    for other in suspects:
        parts += [blocks.preview(other), _question(memory, other, result.conflicts.get(other.id))]
    if others := [other for other in result.similar if other not in suspects]:
        parts.append("Similar memories:")
    for other in others:
        reason = result.conflicts.get(other.id)
        parts += [blocks.preview(other), reason and f"This may contradict it ({reason})."]
    return blocks.reply(*parts, new_scope(result.similar_scopes), *advice)


def new_scope(similar: Sequence[str]) -> str | None:
    if not similar:
        return None
    return blocks.reply(
        "This made a new scope, though one like it exists. If you meant this one, move it there with update:",
        blocks.data_block("scopes", "\n".join(similar)),
    )


def echo(memory: Memory) -> blocks.Block:
    return blocks.block(memory, span=range(_ECHO_CHARACTERS))


def redacted(kinds: Iterable[str]) -> str | None:
    counts = ", ".join(kind if count == 1 else f"{kind} ({count})" for kind, count in Counter(kinds).items())
    return f"Redacted before storing: {counts}." if counts else None


def failure(error: GatewayError) -> str:
    current = error.current if isinstance(error, Stale) else None
    return blocks.reply(str(error), blocks.part(current)[0] if current else None)


def settling(one: Memory, other: Memory) -> str:
    """Both calls that settle a conflict."""
    both = f'relate(id="{one.id}", target="{other.id}", type="contradicts", remove=true)'
    if one.user_id != other.user_id:
        return f" They have different owners, so update the one that is wrong. If both hold, {both}."
    return f" If the newer one replaces the older, call {superseding(one, other)}. If both hold, {both}."


def superseding(one: Memory, other: Memory) -> str:
    """The call by which the newer of two memories replaces the older."""
    old, new = sorted((other, one), key=lambda memory: memory.recency)
    if new.maybe_replaced_by == old.id:  # A new title or type does not make an old statement new.
        old, new = new, old
    return f'relate(id="{new.id}", target="{old.id}", type="supersedes")'


def _question(stored: Memory, other: Memory, reason: str | None) -> str:
    if reason:
        return f"This may contradict it ({reason}).{settling(stored, other)}"
    if other.maybe_replaced_by == stored.id or stored.maybe_replaced_by == other.id:
        return f"These may be about the same thing.{settling(stored, other)}"
    outdated = "this is" if other.recency < stored.recency else "this is later, and the stored one is"
    return f"If {outdated} no longer true: {superseding(stored, other)}"
