"""How each app names its hook events, and what it expects a hook to print."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

CONTEXT_BYTES = 9000
"""Past 10,000 characters, or Codex's 2,500 tokens, an app swaps the context for a preview that cuts a block."""


class Moment(Enum):
    START = auto()
    PROMPT = auto()
    REPLIED = auto()
    END = auto()


@dataclass(frozen=True, kw_only=True)
class Dialect:
    events: Mapping[Moment, str]
    file: str
    """The name of the file that holds the hooks, in the app's own folder."""
    in_project: str
    flat: bool = False
    """Cursor lists commands directly under an event, and reads context from the top of the output."""
    timeout_unit: int = 1
    """How many of its units make a second."""
    escapes_tags: bool = False
    summary_tag: str | None = None
    """For an app with no event after compaction: the element in which its transcript holds the summary."""
    note: str | None = None

    def moment(self, event: object) -> Moment | None:
        return next((moment for moment, name in self.events.items() if name == event), None)

    def hooked(self, history: bool) -> dict[Moment, str]:
        """The events that need a hook. The last two only save the conversation."""
        briefing = (Moment.START, Moment.PROMPT)
        return {moment: name for moment, name in self.events.items() if history or moment in briefing}

    def output(self, moment: Moment, context: str) -> dict[str, Any]:
        if self.flat:
            proceed = {"continue": True} if moment is Moment.PROMPT else {}
            return proceed | {"additional_context": context}
        if self.escapes_tags:
            # The app is about to write our tags as `&lt;memory`, which is also how we disarm one in stored text.
            context = re.sub(r"(?i)&(?=lt|#)", "&amp;", context)
        return {"hookSpecificOutput": {"hookEventName": self.events[moment], "additionalContext": context}}


def _events(*names: str) -> dict[Moment, str]:
    return dict(zip(Moment, names, strict=True))


_CLAUDE_EVENTS = _events("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd")

DIALECTS: Mapping[str, Dialect] = {
    "claude-code": Dialect(
        events=_CLAUDE_EVENTS, file="settings.json", in_project=".claude/settings.local.json"
    ),
    "codex": Dialect(
        events=_CLAUDE_EVENTS,
        file="hooks.json",
        in_project=".codex/hooks.json",
        note="Codex runs a new hook only once you trust it: type /hooks there.",
    ),
    "gemini": Dialect(
        events=_events("SessionStart", "BeforeAgent", "AfterAgent", "SessionEnd"),
        file="settings.json",
        in_project=".gemini/settings.json",
        timeout_unit=1000,
        escapes_tags=True,
        # Its PreCompress event fires before every turn, whether or not anything is compressed.
        summary_tag="state_snapshot",
    ),
    "cursor": Dialect(
        events=_events("sessionStart", "beforeSubmitPrompt", "stop", "sessionEnd"),
        file="hooks.json",
        in_project=".cursor/hooks.json",
        flat=True,
    ),
}
