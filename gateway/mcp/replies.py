"""The replies that several tools share."""

from collections import Counter
from collections.abc import Iterable

from gateway.domain.errors import GatewayError, Stale
from gateway.domain.records import Memory, Status
from gateway.memories.editing import WriteOutcome, Written
from gateway.safety import blocks

# The writer has just sent the text, so a long one is not worth repeating.
_ECHO_CHARACTERS = 2000
_OUTCOMES = {
    WriteOutcome.STORED: "Stored.",
    WriteOutcome.UPDATED: "Stored as the new version. Use this id from now on.",
    WriteOutcome.RETAGGED: "Tags changed.",
    WriteOutcome.DUPLICATE: "Already stored, so no copy was made.",
    WriteOutcome.UNCHANGED: "It already says this, so nothing was changed.",
}


def written(result: Written, *advice: str | None) -> str:
    """The stored memory, then what was redacted, then similar memories."""
    memory = result.memory
    waiting = memory.status is Status.PENDING
    parts = [
        echo(memory),
        "Proposed. It takes effect once the user approves it." if waiting else _OUTCOMES[result.outcome],
        redacted(result.redacted),
        "Similar memories:" if result.similar else None,
    ]
    for other in result.similar:
        parts.append(blocks.preview(other))
        if reason := result.conflicts.get(other.id):
            parts.append(f"This may contradict it ({reason})." + ("" if waiting else settling(memory, other)))
    return blocks.reply(*parts, *advice)


def echo(memory: Memory) -> blocks.Block:
    return blocks.block(memory, span=range(_ECHO_CHARACTERS))


def redacted(kinds: Iterable[str]) -> str | None:
    counts = ", ".join(kind if count == 1 else f"{kind} ({count})" for kind, count in Counter(kinds).items())
    return f"Redacted before storing: {counts}." if counts else None


def failure(error: GatewayError) -> str:
    current = error.current if isinstance(error, Stale) else None
    return blocks.reply(str(error), blocks.part(current)[0] if current else None)


def settling(new: Memory, old: Memory) -> str:
    call = f'relate(id="{new.id}", target="{old.id}", type='
    return f' If the new one replaces it, call {call}"supersedes"). If both hold, {call}"contradicts", remove=true).'
