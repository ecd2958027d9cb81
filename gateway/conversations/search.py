"""Searches chat history."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from gateway.accounts import policy
from gateway.conversations.index import embeddings
from gateway.conversations.index.corpus import MessageCorpus, MessageIndex
from gateway.conversations.index.indexer import MessageIndexer
from gateway.conversations.index.keywords import PLACES
from gateway.conversations.ranking import MessageMatch, order
from gateway.conversations.read_log import ReadLog
from gateway.conversations.reader import normalised
from gateway.conversations.records import Message
from gateway.conversations.sql import rows
from gateway.conversations.sql.rows import Selection
from gateway.db.database import Transaction, batches, marks
from gateway.domain import limits
from gateway.domain.errors import Invalid, Unavailable
from gateway.domain.principal import Principal, ToolSet
from gateway.memories.index.search import Search
from gateway.runtime.core import Core
from gateway.search import ranking
from gateway.search.dates import named_period
from gateway.search.passages import match_offset

_DEEPEST = 1000
_FEWEST_CANDIDATES = 150
"""Neighbours can only lift each other if both are candidates."""


@dataclass(frozen=True)
class MessageHit:
    message: Message
    offset: int
    """Where the matching part of its content starts."""
    previous: Message | None
    next: Message | None
    cursor: str
    """Continues after this one, so that a reply can stop anywhere in a page."""


@dataclass(frozen=True)
class MessagePage:
    hits: list[MessageHit]
    more: bool


class ConversationSearch:
    def __init__(self, core: Core, memories: Search, indexer: MessageIndexer, read_log: ReadLog) -> None:
        self._core, self._memories, self._indexer, self._read_log = core, memories, indexer, read_log
        self._index = MessageIndex(core.db)

    def find(
        self,
        principal: Principal,
        query: str,
        selection: Selection,
        limit: int = 10,
        cursor: str | None = None,
    ) -> MessagePage:
        """The best matching messages first."""
        policy.require_tool_set(principal, ToolSet.HISTORY)
        skip = _checked(query, limit, cursor)
        selection = normalised(self._core, selection)
        text = self._core.cleaner.clean(query).strip()
        meaning = self._meaning(text)
        period = named_period(text, self._core.clock().astimezone(principal.zone))
        with self._index.corpus(principal, selection) as corpus:
            if meaning and meaning.embedder.key != embeddings.model(corpus.tx):
                meaning = None
            question = ranking.Question(text, period, meaning)
            best, weights = _best(corpus, question, min(skip + limit + 1, _DEEPEST))
            hits = list(_hits(corpus.tx, principal, selection, best[skip : skip + limit], weights, skip))
        self._read_log.note(principal, (hit.message.conversation for hit in hits))
        return MessagePage(hits, bool(hits) and len(best) > skip + limit)

    def _meaning(self, text: str) -> ranking.QueryVector | None:
        with suppress(Unavailable):
            if embedder := self._memories.embedder:
                meaning = ranking.QueryVector(embedder.query(text), embedder)
                self._indexer.catch_up(embedder)
                return meaning
        return None


def _checked(query: str, limit: int, cursor: str | None) -> int:
    """Returns how many hits the cursor skips."""
    limits.check_size("query", query, limits.QUERY_BYTES)
    if not query.strip():
        raise Invalid("query is empty. Say what to look for.")
    if not 1 <= limit <= limits.RESULTS:
        raise Invalid(f"limit must be from 1 to {limits.RESULTS}. Use cursor to get more.")
    if cursor and not re.fullmatch(r"[0-9]{1,3}", cursor):
        raise Invalid("cursor is not one that this search gave. Repeat the call without it.")
    return int(cursor or 0)


def _best(
    corpus: MessageCorpus, question: ranking.Question, count: int
) -> tuple[list[int], Mapping[str, float]]:
    """The id of the best passage of each of the best messages, and how much each term counted."""
    chosen: dict[int, int] = {}
    weights: Mapping[str, float] = {}
    for pool in ranking.rank(corpus, question) if corpus.size else ():
        if pool.more and len(pool.passages) < _FEWEST_CANDIDATES:
            continue
        leading = {id // PLACES: (id, score) for id, score in reversed(pool.passages)}
        for match in order(question.text, _matches(corpus.tx, {seq: one[1] for seq, one in leading.items()})):
            chosen.setdefault(match.seq, leading[match.seq][0])
        weights = pool.weights
        if len(chosen) >= count:
            break
    return list(chosen.values())[:count], weights


def _matches(tx: Transaction, scores: Mapping[int, float]) -> list[MessageMatch]:
    columns = (
        f"m.seq, m.conversation_seq, m.position, {embeddings.BY_A_PERSON}, m.name, octet_length(m.content)"
    )
    return [
        MessageMatch._make((*row, scores[row[0]]))
        for batch in batches(list(scores))
        for row in tx.rows(f"SELECT {columns} FROM messages m WHERE m.seq IN ({marks(batch)})", batch)
    ]


def _hits(
    tx: Transaction,
    principal: Principal,
    selection: Selection,
    passages: Sequence[int],
    weights: Mapping[str, float],
    skipped: int,
) -> Iterator[MessageHit]:
    """The messages are read under the access rule once more."""
    messages = {
        one.seq: one for one in rows.messages_by(tx, principal, "seq", [id // PLACES for id in passages])
    }
    sql = f"SELECT id, start, stop FROM message_terms WHERE id IN ({marks(passages)})"
    spans = {id: (start, stop) for id, start, stop in tx.rows(sql, passages)}
    for number, id in enumerate(passages, skipped + 1):
        if message := messages.get(id // PLACES):
            around = rows.messages_of(tx, message.conversation, message.position - 1, 3)
            near = {one.position - message.position: one for one in around if selection.covers(one.at)}
            offset = match_offset(message.content, *spans.get(id, (0, 0)), weights)
            yield MessageHit(message, offset, near.get(-1), near.get(1), str(number))
