"""Packs a briefing's three layers into a token budget, in whole blocks."""

from collections.abc import Sequence

from gateway.domain.budget import count_tokens, shorten
from gateway.domain.records import Memory
from gateway.learning.guides.records import Guide, Manual
from gateway.safety.blocks import NOTICE, Block, block, reply

_FULL = "full"
_INDEX = "More memories, in brief. get gives the whole text:"
_GUIDES = "Guides:"
_APPENDIX = "appendix"
_EMPTY = "No memories here yet."
_NO_ROOM = "Nothing fits in max_tokens."

# Leaves room in a reply for what session_start adds. A token is never priced at over five characters.
_LONGEST = 30_000
_GUIDE_SHARE = 0.25
_FULL_SHARE = 0.7
_BRIEF_TOKENS = 40
_MANUAL_TOKENS = 120
_ITEM_TOKENS = 80
_ITEMS = 5


class Layers:
    def __init__(
        self,
        tokens: int,
        ranked: Sequence[Memory],
        guides: Sequence[Guide],
        *,
        full: int,
        index: int,
        appendix: Block | None = None,
    ) -> None:
        """`full` and `index` limit the memories in those layers. `appendix` is paid for first."""
        self._budget = tokens
        self._tokens = self.whole = tokens - count_tokens(NOTICE)
        self._characters = _LONGEST - len(NOTICE)
        self._lines: dict[str, list[str]] = {_FULL: [], _INDEX: [], _GUIDES: [], _APPENDIX: []}
        self._offered = bool(ranked or guides)
        self.shown: list[Memory] = []
        self.read: set[str] = set()
        """The ids of those shown by more than an index entry."""
        if appendix:
            self._add(_APPENDIX, appendix, self._tokens)
        self._fill(ranked, guides, full, index)

    @property
    def room(self) -> int:
        """The tokens that one more block may cost."""
        return self._tokens - 1

    def text(self) -> str:
        lines = [line for layer in self._lines.values() for line in layer]
        return reply(*lines) if lines else shorten(_NO_ROOM if self._offered else _EMPTY, self._budget)

    def _fill(self, ranked: Sequence[Memory], guides: Sequence[Guide], full: int, index: int) -> None:
        """Each layer has a share, and what one does not need goes to the others."""
        waiting = self._add_guides(guides, int(self._tokens * _GUIDE_SHARE))
        for_index = int(self._tokens * (1 - _FULL_SHARE))
        rest = []
        for memory in ranked:
            # The best memory may take everything: half of a tight budget buys nothing.
            allowance = self._tokens - for_index * bool(self._lines[_FULL] and not memory.pinned)
            fits = len(self._lines[_FULL]) < full and len(memory.content) <= 5 * allowance
            if fits and self._add(_FULL, block(memory), allowance):
                self._note(memory)
            else:
                rest.append(memory)
        for memory in rest[:index]:
            if self._add(_INDEX, _in_brief(memory), self._tokens):
                self.shown.append(memory)
        self._add_guides(waiting, self._tokens)

    def _add_guides(self, guides: Sequence[Guide], allowance: int) -> Sequence[Guide]:
        """Add as many as fit, in order, and return the others."""
        floor = self._tokens - allowance
        for number, guide in enumerate(guides):
            if not any(
                self._add(_GUIDES, _digest(guide, items), self._tokens - floor) for items in (_ITEMS, 1)
            ):
                return guides[number:]
            self._note(guide.memory)
        return []

    def _add(self, layer: str, one: Block, allowance: int) -> bool:
        # An index that follows nothing needs no heading, and in a tight budget has no room for one.
        headed = layer == _GUIDES or (layer == _INDEX and self._lines[_FULL])
        heading = [layer] if headed and not self._lines[layer] else []
        added = "\n".join(["", *heading, one])
        if len(added) > self._characters or (cost := count_tokens(added)) > allowance:
            return False
        self._tokens -= cost
        self._characters -= len(added)
        self._lines[layer] += [*heading, one]
        return True

    def _note(self, memory: Memory) -> None:
        self.shown.append(memory)
        self.read.add(memory.id)


def _in_brief(memory: Memory) -> Block:
    gist = " ".join(f"{memory.title + ': ' if memory.title else ''}{memory.content[:400]}".split())
    return block(memory, body=shorten(gist, _BRIEF_TOKENS), fields=("scope", "type", "content"))


def _digest(guide: Guide, items: int) -> Block:
    """The start of its manual, and the latest of each list."""
    manual = guide.manual
    lists = (manual.learnings, manual.pitfalls, manual.anti_patterns)
    latest = (tuple(shorten(item, _ITEM_TOKENS) for item in one[-items:]) for one in lists)
    digest = Manual(shorten(manual.text, _MANUAL_TOKENS), *latest)
    record = guide.record
    return block(
        guide.memory,
        body=str(digest),
        fields=("scope", "type", "title", "content"),
        record=f"{record.successes} of {record.uses} succeeded" if record.uses else None,
        abridged=digest != manual or None,
    )
