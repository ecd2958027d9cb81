"""The keyword index of messages: the analysed terms of each passage, and the engine's index of those."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gateway.db import meta
from gateway.db.database import Engine, Transaction
from gateway.search import passages, terms
from gateway.search.corpus import Integers

PLACES = 65_536
"""A passage's id is its message's `seq` times this, plus its place in the message."""

_GENERATION = "history_generation"
_ANALYSIS = "history_analysis"


class AnalysedPassage(NamedTuple):
    start: int
    stop: int
    length: int
    terms: str


def analyse(content: str, name: str | None, title: str | None) -> list[AnalysedPassage]:
    """Each passage opens with its speaker's name, if any. Give the title with the first message only."""
    analysed = []
    for start, stop in passages.split(content):
        found, length = terms.index_terms(
            f"{name or ''}\n{content[start:stop]}\n{'' if start else title or ''}"
        )
        analysed.append(AnalysedPassage(start, stop, length, " ".join(found)))
    return analysed


def add(tx: Transaction, messages: Iterable[tuple[int, Sequence[AnalysedPassage]]]) -> None:
    """Index messages by `seq`, in the transaction that stores them."""
    tx.execute("INSERT INTO meta VALUES (?, ?) ON CONFLICT DO NOTHING", [_ANALYSIS, _versions()])
    tx.many(
        "INSERT INTO message_terms VALUES (?, ?, ?, ?, ?, ?)",
        [(seq * PLACES + place, seq, *one) for seq, parts in messages for place, one in enumerate(parts)],
    )


def holders(tx: Transaction, term: str, after: int) -> Integers:
    """The ids of the passages after passage `after` that hold the term, in any order."""
    if tx.engine is Engine.SQLITE:
        sql = "SELECT group_concat(rowid) FROM message_words WHERE message_words MATCH ? AND rowid > ?"
        return numbers(tx.value(sql, [f'"{term}"', after]))
    # The best plan depends on the term and on `after`, so none is reused.
    tx.execute("SET LOCAL plan_cache_mode = force_custom_plan")
    holds = "string_to_array(terms, ' ') @> CAST(? AS text[])"
    sql = f"SELECT string_agg(CAST(id AS text), ',') FROM message_terms WHERE {holds} AND id > ?"
    return numbers(tx.value(sql, [[term], after]))


def numbers(listed: str | None) -> Integers:
    """Read a list that SQL joined with commas, which is many times faster than fetching a row for each."""
    return np.fromstring(listed or "", np.int64, sep=",")


def rebuild(tx: Transaction, after: int, limit: int) -> list[int]:
    """Analyse again the next messages after `seq` number `after`, and return their numbers."""
    rows = tx.rows(
        "SELECT m.seq, m.content, m.name, CASE WHEN m.position = 1 THEN c.title END FROM messages m"
        " JOIN conversations c ON c.seq = m.conversation_seq WHERE m.seq > ? ORDER BY m.seq LIMIT ?",
        [after, limit],
    )
    if rows:
        tx.execute("DELETE FROM message_terms WHERE seq > ? AND seq <= ?", [after, rows[-1][0]])
        add(tx, ((seq, analyse(*texts)) for seq, *texts in rows))
    return [row[0] for row in rows]


def rebuild_text_index(tx: Transaction) -> None:
    """Make the engine's index anew from the terms, which also drops every trace of deleted ones."""
    if tx.engine is Engine.SQLITE:
        tx.execute("INSERT INTO message_words (message_words) VALUES ('rebuild')")
    else:
        tx.execute("REINDEX INDEX message_words")


def is_outdated(tx: Transaction) -> bool:
    """Whether another release analysed the messages, in a way that differs from this one's."""
    return meta.get(tx, _ANALYSIS) not in (None, _versions())


def mark_current(tx: Transaction) -> bool:
    """Call it after a rebuild. Returns whether the passages are now split differently."""
    before = meta.get(tx, _ANALYSIS) or _versions()
    meta.put(tx, _ANALYSIS, _versions())
    next_generation(tx)
    return not before.startswith(f"{passages.VERSION}.")


def _versions() -> str:
    return f"{passages.VERSION}.{terms.VERSION}"


def generation(tx: Transaction) -> int:
    return int(meta.get(tx, _GENERATION) or 0)


def next_generation(tx: Transaction) -> None:
    """Tell each process to drop what it holds of the indexes. Anything but an addition needs this."""
    meta.put(tx, _GENERATION, str(generation(tx) + 1))
