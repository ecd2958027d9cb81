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
    due = memory.valid_until
    if not due and "due" in memory.metadata:
        with suppress(Invalid):
            due = parse_time(str(memory.metadata["due"]), current_zone(), end=True)
    return replace(memory, overdue=True) if due and due < now and not memory.closed else memory
