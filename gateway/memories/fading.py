"""How votes and disuse move a memory's rank. Neither ever hides or deletes one."""

import math
from datetime import datetime, timedelta

from gateway.domain.records import DEFAULT_CONFIDENCE, Memory, MemoryType
from gateway.memories.sketches import Sketch

# Preferences are absent: they do not fade.
HALF_LIFE_DAYS = {
    MemoryType.WARNING: 30,
    MemoryType.FACT: 60,
    MemoryType.NOTE: 60,
    MemoryType.TODO: 60,
    MemoryType.ISSUE: 60,
    MemoryType.LESSON: 90,
    MemoryType.CONTEXT: 120,
    MemoryType.PATTERN: 180,
    MemoryType.DECISION: 180,
    MemoryType.PROJECT: 180,
    MemoryType.GUIDE: 180,
    MemoryType.SECTION: 180,
}

# Age breaks near-ties. It must not let a weak recent match beat a good old one.
_FADED_WEIGHT = 0.8
_LOWEST_CONFIDENCE = 0.05


def weight(
    *, type: MemoryType, confidence: float, pinned: bool, uses: int, last_touched: datetime, now: datetime
) -> float:
    """The factor on a memory's score: 1 for a new one, and always above 0."""
    trust = 1 + confidence - DEFAULT_CONFIDENCE
    fresh = 1.0 if pinned else _remaining(type, uses, now - last_touched)
    return trust * (_FADED_WEIGHT + (1 - _FADED_WEIGHT) * fresh)


def weight_of(memory: Memory, now: datetime) -> float:
    return weight(
        type=memory.type,
        confidence=memory.confidence,
        pinned=memory.pinned,
        uses=memory.uses,
        last_touched=last_touched(memory),
        now=now,
    )


def freshness(memory: Memory | Sketch, now: datetime) -> float:
    """1 when just written or read, and half of that after each half-life of disuse."""
    return 1.0 if memory.pinned else _remaining(memory.type, memory.uses, now - last_touched(memory))


def is_stale(memory: Memory | Sketch, now: datetime) -> bool:
    """Unused for two half-lives."""
    return freshness(memory, now) <= 0.25


def last_touched(memory: Memory | Sketch) -> datetime:
    return max(memory.updated, memory.last_used or memory.updated)


def after_vote(confidence: float, helpful: bool) -> float:
    """A bad vote weighs more than a good one, since a wrong memory costs more than a missed one."""
    moved = confidence + (1 - confidence) / 4 if helpful else confidence * 0.75
    return round(max(moved, _LOWEST_CONFIDENCE), 3)


def _remaining(type: MemoryType, uses: int, idle: timedelta) -> float:
    if type not in HALF_LIFE_DAYS:
        return 1.0
    # Reads slow the fading, but cannot lift a memory above a new one: being read earns no trust.
    half_life = timedelta(days=HALF_LIFE_DAYS[type] * (1 + math.log10(1 + uses)))
    return math.pow(0.5, max(idle / half_life, 0))
