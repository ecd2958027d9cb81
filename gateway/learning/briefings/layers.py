"""Packs a briefing's three layers into a token budget, in whole blocks."""

from collections.abc import Sequence

from gateway.domain.budget import count_tokens, shorten
from gateway.domain.records import WORK, Memory, MemoryType
from gateway.domain.zones import local
from gateway.learning.guides.records import Guide, Manual
from gateway.safety.blocks import NOTICE, Block, block, data_block, reply
from gateway.safety.markup import as_body

_FULL = "full"
_INDEX = "More memories, in brief. recall or get gives the rest:"
_GUIDES = "Guides:"
_APPENDIX = "appendix"
_EMPTY = "No memories here yet."
_NO_ROOM = "Nothing fits in max_tokens."

# Leaves room in a reply for what session_start adds. A token is never priced at over five characters.
_LONGEST = 30_000
_GUIDE_SHARE = 0.25
_FULL_SHARE = 0.7
_PLAIN = (MemoryType.FACT, MemoryType.NOTE)
_ALWAYS_FULL = 5
_OUTDATED_BLOCKS = 3
"""So many in the index name what may have replaced them. The rest only say that something may have."""
_BRIEF_TOKENS = 40
_LINE_CHARACTERS = 200
_MANUAL_TOKENS = 120
_ITEM_TOKENS = 80
_ITEMS = 5
_FULL_FIELDS = ("source", "title", "tags", "metadata")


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
        self._listed: dict[str, list[str]] = {}
        """For each scope, the index's short memories. A block for each would cost more than their text."""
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
        index = self._lines[_INDEX]
        headed = int(index[:1] == [_INDEX])
        lists = [_list(scope, lines) for scope, lines in self._listed.items()]
        layers = self._lines | {_INDEX: [*index[:headed], *lists, *index[headed:]]}
        lines = [line for layer in layers.values() for line in layer]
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
            # In a crowded briefing, a short fact says as much in a line, at a third of the cost.
            plain = memory.type in _PLAIN and not (memory.tags or memory.metadata) and _line(memory)
            if plain and len(ranked) > full and len(self._lines[_FULL]) >= _ALWAYS_FULL:
                fits = False
            if fits and self._add(_FULL, _in_full(memory), allowance):
                self._note(memory)
            else:
                rest.append(memory)
        outdated = [memory.id for memory in rest if memory.maybe_replaced_by][:_OUTDATED_BLOCKS]
        for memory in rest[:index]:
            if self._add_to_index(memory, as_block=memory.id in outdated):
                self.shown.append(memory)
        self._add_guides(waiting, self._tokens)

    def _add_to_index(self, memory: Memory, *, as_block: bool) -> bool:
        if as_block or not (line := _line(memory)):
            return self._add(_INDEX, _in_brief(memory), self._tokens)
        written = as_body(line) if memory.scope in self._listed else _list(memory.scope, [line])
        if fits := self._pay(_INDEX, written, self._tokens):
            self._listed.setdefault(memory.scope, []).append(line)
        return fits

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
        if fits := self._pay(layer, one, allowance):
            self._lines[layer].append(one)
        return fits

    def _pay(self, layer: str, text: str, allowance: int) -> bool:
        """Take the text's cost from the budget if it fits, and head the layer if it is the first."""
        # An index that follows nothing needs no heading, and in a tight budget has no room for one.
        headed = layer == _GUIDES or (layer == _INDEX and self._lines[_FULL])
        heading = [layer] if headed and not self._lines[layer] else []
        added = "\n".join(["", *heading, text])
        if len(added) > self._characters or (cost := count_tokens(added)) > allowance:
            return False
        self._tokens -= cost
        self._characters -= len(added)
        self._lines[layer] += heading
        return True

    def _note(self, memory: Memory) -> None:
        self.shown.append(memory)
        self.read.add(memory.id)


def _line(memory: Memory) -> str | None:
    """A dated line, unless the memory needs a block: for an id to act on, for a warning, or to be cut short."""
    flagged = memory.conflicts_with or memory.valid_until or memory.pinned
    if flagged or memory.type in WORK or len(gist := _gist(memory)) > _LINE_CHARACTERS:
        return None
    kind = "" if memory.type is MemoryType.FACT else f" ({memory.type})"
    doubt = " (maybe replaced)" if memory.maybe_replaced_by else ""
    return f"{local(memory.occurred_at).date()}{kind}{doubt} {gist}"


def _list(scope: str, lines: list[str]) -> Block:
    return data_block("index", "\n".join(lines), scope=scope)


def _brief_fields(memory: Memory) -> tuple[str, ...]:
    """With one date: when it happened if the writer said so, and otherwise when it was last written."""
    date = "updated" if memory.occurred_at == memory.created else "occurred_at"
    return "scope", "type", date, "valid_until", "content"


def _in_full(memory: Memory) -> Block:
    return block(memory, fields=(*_brief_fields(memory), *_FULL_FIELDS))


def _in_brief(memory: Memory) -> Block:
    gist = _gist(memory)
    body = gist if len(gist) <= _LINE_CHARACTERS else shorten(gist, _BRIEF_TOKENS)
    return block(memory, body=body, fields=_brief_fields(memory))


def _gist(memory: Memory) -> str:
    """On one line. It is longer than `_LINE_CHARACTERS` if any of the content was left out."""
    title = f"{memory.title}: " if memory.title else ""
    return " ".join(f"{title}{memory.content}".split(maxsplit=_LINE_CHARACTERS)[:_LINE_CHARACTERS])[:400]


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
