"""The keyword index: the analysed terms of each passage. Triggers copy them to the engine's text index."""

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from gateway.db import meta
from gateway.db.database import Engine, Transaction
from gateway.safety.drafts import CleanDraft
from gateway.search import passages
from gateway.search.terms import index_terms

PLACES = 65_536
"""A passage's id is its memory's `seq` times this, plus its place in the memory."""

_LONGEST_LABELS = 1000
"""Every passage of a memory repeats them."""


class State(NamedTuple):
    generation: int
    newest_passage: int
    newest_change: int
    revision: int
    """Counts the times that the terms of existing passages were changed."""


def add(tx: Transaction, seq: int, draft: CleanDraft) -> None:
    """Index a new memory, in the transaction that stores it."""
    _insert(tx, seq, draft.title, draft.content, _labels(draft.tags, draft.metadata))


def refresh(tx: Transaction, seq: int) -> None:
    """Index a memory again, after its tags have changed."""
    rebuild(tx, seq - 1, 1)


def rebuild(tx: Transaction, after: int, limit: int) -> list[int]:
    """Analyse again the next memories after `seq` number `after`, and return their numbers."""
    rows = tx.rows(
        "SELECT seq, title, content, tags, metadata FROM memories WHERE seq > ? ORDER BY seq LIMIT ?",
        [after, limit],
    )
    for seq, title, content, tags, metadata in rows:
        tx.execute("DELETE FROM memory_terms WHERE seq = ?", [seq])
        _insert(tx, seq, title, content, _labels(json.loads(tags), json.loads(metadata)))
    meta.put(tx, "terms_revision", str(state(tx).revision + 1))
    return [row[0] for row in rows]


def rebuild_text_index(tx: Transaction) -> None:
    """Make the engine's index anew from the terms, which also drops every trace of deleted ones."""
    if tx.engine is Engine.SQLITE:
        tx.execute("INSERT INTO memory_words (memory_words) VALUES ('rebuild')")
    else:
        tx.execute("REINDEX TABLE memory_words")


def state(tx: Transaction) -> State:
    """Every search asks, so it is one query."""
    row = tx.rows(
        "SELECT (SELECT value FROM meta WHERE name = 'index_generation'), (SELECT max(id) FROM memory_terms),"
        " (SELECT max(seq) FROM changes), (SELECT value FROM meta WHERE name = 'terms_revision')"
    )[0]
    return State(*(int(value or 0) for value in row))


def next_generation(tx: Transaction) -> None:
    """Tell each process to drop what it holds of the indexes."""
    meta.put(tx, "index_generation", str(state(tx).generation + 1))


def _labels(tags: Iterable[str], metadata: Mapping[str, object]) -> str:
    """The tags, and the values of a note's properties, its aliases first. Web addresses are only noise."""
    ordered = sorted(metadata, key=lambda key: key.lower() not in ("alias", "aliases"))
    values = [str(metadata[key]) for key in ordered if "://" not in str(metadata[key])]
    return "\n".join([*tags, *values])[:_LONGEST_LABELS]


def _insert(tx: Transaction, seq: int, title: str | None, content: str, labels: str) -> None:
    rows = []
    for place, (start, stop) in enumerate(passages.split(content)):
        terms, length = index_terms(f"{title or ''}\n{content[start:stop]}", labels)
        rows.append((seq * PLACES + place, seq, start, stop, length, " ".join(terms)))
    tx.many("INSERT INTO memory_terms VALUES (?, ?, ?, ?, ?, ?)", rows)
