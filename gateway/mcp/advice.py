"""Advice that rides on a write's reply: a suggestion, or a note on its scope."""

from gateway.domain.principal import Principal
from gateway.domain.records import GLOBAL, Memory
from gateway.learning.suggestions.upkeep import Suggestion, Suggestions


def suggestion(one: Suggestion) -> str:
    ids = ", ".join(memory.id for memory in one.memories)
    answer = f'suggestion_respond(id="{one.id}", accept=true or false)'
    return f"Suggestion on {ids}: {one.message} {one.action} Answer with {answer}."


def nudge(suggestions: Suggestions, principal: Principal) -> list[str]:
    """What rides on a write's reply: mostly nothing, and never a block, which would crowd out the write's own."""
    one = suggestions.nudge(principal)
    return [suggestion(one)] if one else []


def on_default_scope(principal: Principal, stored: Memory) -> str | None:
    """For a write that named no scope, and so went to `global` although a project is open."""
    if not principal.project or stored.scope != GLOBAL:
        return None
    return (
        "With no scope this is global, so every project sees it."
        f' What is only about the open project belongs in scope="{principal.project}": move it with update.'
    )
