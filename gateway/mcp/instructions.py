"""What a model is told with no call: the server's instructions, and the end of one tool's description."""

from gateway.accounts import policy
from gateway.domain.principal import Principal, ToolSet
from gateway.domain.scopes import project_note
from gateway.learning.briefings.builder import Briefings
from gateway.safety import blocks

LONGEST = 2048
"""Clients cut instructions and descriptions here, and a block must never be cut."""

_READ = (
    "This is the user's own memory, shared by all their assistants. Call get_context before you start"
    " a task, with its scope if you know it, and recall before you say that you do not know."
)
_WRITE = (
    "When the user states a lasting preference, fact or decision, or corrects you, call remember"
    " (absorb for several). Leave out small talk and secrets. If a fact has changed, update it."
)
_SESSIONS = "For work that may take several tries, call session_start instead: it also lists known dead ends."
_CODE = "Call search_code before you read many files."
_HISTORY = "When the user refers to an earlier chat, call search_conversations."
_MORE = "There is more: call get_context."


def instructions(briefings: Briefings, principal: Principal) -> str:
    remembers = policy.has_tool_set(principal, ToolSet.MEMORY)
    advice = (
        (_READ, remembers),
        (_WRITE, remembers and policy.may_write(principal)),
        (
            _SESSIONS,
            remembers and policy.has_tool_set(principal, ToolSet.LEARNING) and policy.may_write(principal),
        ),
        (project_note(principal.project or ""), remembers and bool(principal.project)),
        (_CODE, policy.has_tool_set(principal, ToolSet.CODE)),
        (_HISTORY, policy.has_tool_set(principal, ToolSet.HISTORY)),
    )
    opening = " ".join(sentence for sentence, applies in advice if applies)
    return f"{opening}\n{memories_after(opening, briefings, principal)}".strip()


def memories_after(opening: str, briefings: Briefings, principal: Principal) -> str:
    """The whole blocks that fit after `opening` and a line break, by the client's briefing mode."""
    if not policy.has_tool_set(principal, ToolSet.MEMORY):
        return ""
    room = LONGEST - len(f"{opening}\n{blocks.NOTICE}\n{_MORE}")
    wanted = briefings.unprompted(principal)
    kept = []
    for memory in wanted:
        if len(memory.content) < room and len(shown := blocks.block(memory)) < room:
            kept.append(shown)
            room -= len(shown) + 1
    return blocks.reply(*kept, _MORE if len(kept) < len(wanted) else None)
