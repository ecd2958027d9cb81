"""Analyses stored memories again after the analyser or the passage splitter has changed.

Each memory's terms are replaced in one transaction, so keyword search finds all of them throughout. The place
that has been reached is in the store, so any process can go on from it.
"""

import time

from gateway.db import meta
from gateway.db.database import Transaction
from gateway.memories.index import embeddings, keywords
from gateway.search import passages, terms

_AT_ONCE = 10
_STEP_SECONDS = 0.05
"""About how long a step keeps other writers waiting."""


def is_due(tx: Transaction) -> bool:
    return _version(tx, "analyser") < terms.VERSION or _version(tx, "splitter") < passages.VERSION


def step(tx: Transaction) -> None:
    """Analyse the next few memories, and finish if there are none."""
    if not is_due(tx):
        return
    place = f"analysed_for_{terms.VERSION}_{passages.VERSION}"
    seqs, deadline = [int(meta.get(tx, place) or 0)], time.monotonic() + _STEP_SECONDS
    while seqs := keywords.rebuild(tx, seqs[-1], _AT_ONCE):
        if time.monotonic() >= deadline:
            meta.put(tx, place, str(seqs[-1]))
            return
    if _version(tx, "splitter") < passages.VERSION:  # The vectors are those of other passages.
        embeddings.drop_all(tx)
    keywords.next_generation(tx)
    mark_current(tx)


def mark_current(tx: Transaction) -> None:
    """Record that every memory has been through this release's analyser and splitter."""
    tx.execute("DELETE FROM meta WHERE name LIKE ?", ["analysed_for_%"])
    meta.put(tx, "analyser_version", str(terms.VERSION))
    meta.put(tx, "splitter_version", str(passages.VERSION))


def _version(tx: Transaction, part: str) -> int:
    """Release 1.0.0 recorded none."""
    return int(meta.get(tx, f"{part}_version") or 1)
