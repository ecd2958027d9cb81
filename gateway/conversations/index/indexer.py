"""Gives messages their vectors in the background, and rebuilds their indexes."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from gateway.conversations.index import embeddings, keywords
from gateway.db import meta
from gateway.domain.errors import GatewayError, Unavailable
from gateway.memories.index.indexer import Progress
from gateway.memories.index.search import Search
from gateway.models.embedder import Embedder
from gateway.runtime.core import Core

log = logging.getLogger(__name__)

_BATCH = 8
_CAUGHT_UP_BY_A_SEARCH = 32
_REBUILD_BATCH = 50
_POLL_SECONDS, _RETRY_SECONDS = 0.5, 30
_WRITERS_TURN_SECONDS = 0.02
_PACE = "history_seconds_a_passage"


class MessageIndexer:
    """Uses the memories' embedder, and only while no memory awaits it."""

    def __init__(self, core: Core, memories: Search) -> None:
        self._core, self._db = core, core.db
        self._memories = memories

    def backlog(self) -> int:
        """How many passages await a vector."""
        if not self._core.settings.embedding_model:
            return 0
        with self._db.read() as tx:
            return embeddings.backlog(tx)

    def time_left(self) -> timedelta | None:
        """For the backlog, at the pace so far. None until something has been embedded."""
        with self._db.read() as tx:
            pace = meta.get(tx, _PACE)
        return timedelta(seconds=round(float(pace) * self.backlog())) if pace else None

    def catch_up(self, embedder: Embedder) -> None:
        """Embed a short backlog, so that a search finds what was just said. A long one is left."""
        with self._db.read() as tx:
            short = 0 < embeddings.backlog(tx, _CAUGHT_UP_BY_A_SEARCH + 1) <= _CAUGHT_UP_BY_A_SEARCH
            model = embeddings.model(tx)
        # A store that cannot be written can still be searched.
        with suppress(Unavailable):
            if short and model in (None, embedder.key) and not self._memories.backlog():
                self._adopt(embedder)
                while self._step(embedder):
                    pass

    def rebuild(self, progress: Progress) -> int:
        """Analyse and embed every message again, and return how many there are."""
        done = self._analyse_all(progress, threading.Event())
        if done and (embedder := self._memories.load()):
            with self._db.write(wait=False) as tx:
                embeddings.start_over(tx, embedder.key)
            total = self.backlog()
            while left := self.backlog():
                progress("Embedding messages", max(total - left, 0), total)
                if not self._drain(embedder, threading.Event(), batches=_BATCH):
                    time.sleep(_POLL_SECONDS)  # A server has taken the backlog on.
            progress("Embedding messages", total, total)
        return done

    @contextmanager
    def running(self) -> Iterator[None]:
        stop = threading.Event()
        worker = threading.Thread(target=self._work, args=(stop,), name="history", daemon=True)
        worker.start()
        try:
            yield
        finally:
            stop.set()
            worker.join(10)

    def _work(self, stop: threading.Event) -> None:
        pause = _POLL_SECONDS
        while not stop.wait(pause):
            pause = _RETRY_SECONDS
            try:
                self._follow_analyser(stop)
                if embedder := self._memories.embedder:
                    self._adopt(embedder)
                    self._drain(embedder, stop)
                pause = _POLL_SECONDS
            except GatewayError as error:
                log.debug("Indexing chat history must wait. %s", error)
            except Exception:
                log.exception("Indexing chat history failed, and will be tried again.")

    def _follow_analyser(self, stop: threading.Event) -> None:
        """After an upgrade, search goes on with the old terms until the new are complete."""
        with self._db.read() as tx:
            if not keywords.is_outdated(tx):
                return
        with self._db.lock("history") as mine:
            if mine:
                self._analyse_all(lambda *_: None, stop)

    def _adopt(self, embedder: Embedder) -> None:
        """Follow the memories to another model. Messages are found by their words meanwhile."""
        with self._db.read() as tx:
            if embeddings.model(tx) == embedder.key or not tx.row("SELECT 1 FROM messages LIMIT 1"):
                return
        with self._db.write(wait=False) as tx:
            if embeddings.model(tx) != embedder.key:
                embeddings.start_over(tx, embedder.key)

    def _drain(self, embedder: Embedder, stop: threading.Event, batches: int = 2**62) -> bool:
        """Whether anything was embedded. One node at a time works on the backlog."""
        with self._db.read() as tx:
            if not embeddings.backlog(tx, 1):
                return False
        done = 0
        with self._db.lock("history") as mine:
            while mine and done < batches and not stop.is_set() and not self._memories.backlog():
                if not self._step(embedder):
                    break
                done += 1
        return done > 0

    def _step(self, embedder: Embedder) -> bool:
        started = time.monotonic()
        with self._db.read() as tx:
            passages = embeddings.waiting(tx, _BATCH)
        if not passages:
            return False
        vectors = embedder.passages(list(passages.values()))
        with self._db.write(wait=False) as tx:
            if embeddings.model(tx) != embedder.key:
                return False
            embeddings.add(tx, list(passages), vectors)
            pace = (time.monotonic() - started) / len(passages)
            meta.put(tx, _PACE, f"{0.95 * float(meta.get(tx, _PACE) or pace) + 0.05 * pace:.6f}")
        return True

    def _analyse_all(self, progress: Progress, stop: threading.Event) -> int:
        with self._db.read() as tx:
            total = tx.value("SELECT count(*) FROM messages")
        seqs, done = [0], 0
        while seqs and not stop.is_set():
            with self._db.write(wait=False) as tx:
                seqs = keywords.rebuild(tx, seqs[-1], _REBUILD_BATCH)
                if not seqs and keywords.mark_current(tx):
                    embeddings.start_over(tx, embeddings.model(tx) or "")
            stop.wait(_WRITERS_TURN_SECONDS)
            if done := done + len(seqs):
                progress("Indexing the words of messages", done, max(total, done))
        return done
