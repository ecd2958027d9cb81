"""What a hook adds to a model's context unasked: a briefing at the start, then memories that a prompt calls for."""

from collections.abc import Collection
from dataclasses import dataclass

from gateway.accounts import policy
from gateway.domain import limits
from gateway.domain.principal import Principal, ToolSet
from gateway.domain.records import GLOBAL
from gateway.learning.briefings.builder import Briefing, Briefings
from gateway.learning.sessions.dead_ends import DeadEnds, as_block
from gateway.memories.index.hits import Hit
from gateway.memories.index.search import Search
from gateway.memories.queries import Mode
from gateway.memories.sql.filters import Filter
from gateway.memories.usage import Usage
from gateway.runtime.core import Core
from gateway.safety import blocks

_MATCHES = 3
_MATCHES_HEADING = "Memories that match this prompt:"
_DEAD_ENDS_HEADING = "Dead ends. These were tried here, and failed:"
_FRAME_BYTES = len(f"{blocks.NOTICE}\n{_MATCHES_HEADING}\n{_DEAD_ENDS_HEADING}\n")
_BYTES_A_TOKEN = 4


@dataclass(frozen=True)
class Reminder:
    text: str
    ids: list[str]


class Reminders:
    def __init__(self, core: Core, search: Search, usage: Usage, briefings: Briefings) -> None:
        self._core = core
        self._search = search
        self._usage = usage
        self._briefings = briefings
        self._dead_ends = DeadEnds(core, search)

    def compose(
        self, principal: Principal, prompt: str, seen: Collection[str], max_bytes: int, *, brief: bool
    ) -> Reminder:
        """Whole blocks within `max_bytes`. The prompt is only searched with, and is not kept."""
        limits.check_size("prompt", prompt, limits.QUERY_BYTES)
        room = max_bytes - _FRAME_BYTES
        matches = [hit for hit in self._strong(principal, prompt) if hit.memory.id not in seen]
        ids: list[str] = []
        opening: list[str] = []
        if brief:
            dead_ends = _fitting(self._dead_end_blocks(principal), room // 4)
            briefing = self._briefing(principal, room - _size(dead_ends) - (room // 4 if matches else 0))
            opening = [briefing.text, *([_DEAD_ENDS_HEADING] if dead_ends else []), *dead_ends]
            ids = [memory.id for memory in briefing.memories]
            matches = [hit for hit in matches if hit.memory.id not in ids]
        shown = _fitting([blocks.preview(hit.memory, hit.offset) for hit in matches], room - _size(opening))
        sent = [hit.memory for hit in matches[: len(shown)]]
        self._usage.show(principal, sent)  # Nobody asked for them, so this is not use.
        text = blocks.reply(*opening, _MATCHES_HEADING if shown else None, *shown)
        return Reminder(text, ids + [memory.id for memory in sent])

    def _strong(self, principal: Principal, prompt: str) -> list[Hit]:
        if not (text := self._core.cleaner.clean(prompt).strip()):
            return []
        scopes = (principal.project, GLOBAL) if principal.project else ()
        hits = self._search.rank(text, Filter(principal, scopes, closed=False), Mode.HYBRID, _MATCHES)
        return [hit for hit in hits if hit.strong and not hit.memory.expired]

    def _dead_end_blocks(self, principal: Principal) -> list[blocks.Block]:
        if not policy.has_tool_set(principal, ToolSet.LEARNING):
            return []
        return list(map(as_block, self._dead_ends.latest(principal, principal.project or GLOBAL)))

    def _briefing(self, principal: Principal, room: int) -> Briefing:
        """A token's size in bytes depends on the script, so a briefing that is too long is made again."""
        tokens = min(self._core.settings.briefing_tokens, room // _BYTES_A_TOKEN)
        while _size([(briefing := self._briefings.context(principal, max_tokens=tokens)).text]) > room:
            tokens = tokens * 3 // 4
        return briefing


def _fitting(candidates: list[blocks.Block], room: int) -> list[blocks.Block]:
    return [one for count, one in enumerate(candidates, 1) if _size(candidates[:count]) <= room]


def _size(lines: Collection[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)
