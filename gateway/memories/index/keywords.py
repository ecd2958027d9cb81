"""The keyword index: the analysed terms of each passage. Triggers copy them to the engine's text index."""

from gateway.db import meta
from gateway.db.database import Engine, Transaction
from gateway.safety.drafts import CleanDraft
from gateway.search import passages
from gateway.search.terms import index_terms

PLACES = 65_536
"""A passage's id is its memory's `seq` times this, plus its place in the memory."""


def add(tx: Transaction, seq: int, draft: CleanDraft) -> None:
    """Index a new memory, in the transaction that stores it."""
    _insert(tx, seq, draft.title, draft.content)


def rebuild(tx: Transaction, after: int, limit: int) -> list[int]:
    """Analyse again the next memories after `seq` number `after`, and return their numbers."""
    rows = tx.rows(
        "SELECT seq, title, content FROM memories WHERE seq > ? ORDER BY seq LIMIT ?", [after, limit]
    )
    for seq, title, content in rows:
        tx.execute("DELETE FROM memory_terms WHERE seq = ?", [seq])
        _insert(tx, seq, title, content)
    return [row[0] for row in rows]


def rebuild_text_index(tx: Transaction) -> None:
    """Make the engine's index anew from the terms, which also drops every trace of deleted ones."""
    if tx.engine is Engine.SQLITE:
        tx.execute("INSERT INTO memory_words (memory_words) VALUES ('rebuild')")
    else:
        tx.execute("REINDEX TABLE memory_words")


def state(tx: Transaction) -> tuple[int, int, int]:
    """The indexes' generation, the newest passage and the newest change. Every search asks, so it is one query."""
    generation, passage, change = tx.rows(
        "SELECT (SELECT value FROM meta WHERE name = 'index_generation'),"
        " (SELECT max(id) FROM memory_terms), (SELECT max(seq) FROM changes)"
    )[0]
    return int(generation or 0), passage or 0, change or 0


def next_generation(tx: Transaction) -> None:
    """Tell each process to drop what it holds of the indexes."""
    meta.put(tx, "index_generation", str(state(tx)[0] + 1))


def _insert(tx: Transaction, seq: int, title: str | None, content: str) -> None:
    rows = []
    for place, (start, stop) in enumerate(passages.split(content)):
        terms, length = index_terms(f"{title or ''}\n{content[start:stop]}")
        rows.append((seq * PLACES + place, seq, start, stop, length, " ".join(terms)))
    tx.many("INSERT INTO memory_terms VALUES (?, ?, ?, ?, ?, ?)", rows)
