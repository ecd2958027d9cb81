"""Marks a memory whose time has passed."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from gateway.domain.errors import Invalid
from gateway.domain.records import WORK, Memory
from gateway.domain.times import parse_time
from gateway.domain.zones import current_zone


def marked(memory: Memory, now: datetime) -> Memory:
    """Set `expired` after `valid_until`. Open work does not expire: it becomes `overdue`."""
    if memory.type not in WORK:
        return replace(memory, expired=True) if memory.valid_until and memory.valid_until < now else memory
    last = due(memory)
    return replace(memory, overdue=True) if last and last < now and not memory.closed else memory


def due(work: Memory) -> datetime | None:
    """When a todo or an issue is due: its `valid_until`, or else a date in its metadata."""
    if not work.valid_until and "due" in work.metadata:
        with suppress(Invalid):
            return parse_time(str(work.metadata["due"]), current_zone(), end=True)
    return work.valid_until
