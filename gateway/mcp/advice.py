"""How a suggestion is put to a model."""

from gateway.domain.principal import Principal
from gateway.learning.suggestions.upkeep import Suggestion, Suggestions


def suggestion(one: Suggestion) -> str:
    ids = ", ".join(memory.id for memory in one.memories)
    answer = f'suggestion_respond(id="{one.id}", accept=true or false)'
    return f"Suggestion on {ids}: {one.message} {one.action} Answer with {answer}."


def nudge(suggestions: Suggestions, principal: Principal) -> list[str]:
    """What rides on a write's reply: mostly nothing, and never a block, which would crowd out the write's own."""
    one = suggestions.nudge(principal)
    return [suggestion(one)] if one else []
