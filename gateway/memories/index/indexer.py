"""Gives passages their vectors after the write that stored them, and rebuilds the indexes."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from gateway.db.database import Database
from gateway.domain.errors import GatewayError
from gateway.domain.principal import Principal
from gateway.memories.index import embeddings, keywords
from gateway.memories.sql import memories
from gateway.models.embedder import Embedder
from gateway.models.loading import EmbeddingModel

log = logging.getLogger(__name__)

Progress = Callable[[str, int, int], None]
"""Told what is being done, how much of it is done, and how much there is."""

_BATCH = 16
_BURST = timedelta(minutes=2)
_BURST_WAIT_SECONDS = 10
_STEPS_A_REPORT = 8
_POLL_SECONDS = 0.2
_LONGEST_PAUSE = 300
_REBUILD_BATCH = 200


class Indexer:
    def __init__(self, db: Database, model: EmbeddingModel) -> None:
        self._db = db
        self._model = model
        self._turn = threading.Lock()

    def backlog(self) -> int:
        """How many passages await a vector."""
        if not self._model.wanted:
            return 0
        with self._db.read() as tx:
            # Before the model is loaded, the one with the most left to do is taken to be it.
            keys = [self._model.key] if self._model.key else embeddings.models(tx) or [""]
            return max(embeddings.backlog(tx, key) for key in keys)

    def catch_up(self, embedder: Embedder, reader: Principal, now: datetime, at_most: int) -> None:
        """Embed what a search is about to need: a short backlog, or the reader's own burst of writes.

        Any other, as from an import or a change of model, is left to the background.
        """
        with self._db.read() as tx:
            waiting = embeddings.waiting(tx, embedder.key, at_most + 1)
        if len(waiting) <= at_most:
            mine = [passage.id for passage in waiting if passage.user_id == reader.user_id]
            while mine and self._step(embedder, until=mine[-1]):
                pass
        elif (
            not reader.person
            and waiting[0].source_id == reader.client_id
            and now - waiting[0].created < _BURST
        ):
            self._finish_burst(embedder)

    @contextmanager
    def running(self) -> Iterator[None]:
        stop = threading.Event()
        self._model.defer()
        worker = threading.Thread(target=self._work, args=(stop,), name="embedding", daemon=True)
        if self._model.wanted:
            worker.start()
        try:
            yield
        finally:
            stop.set()
            if worker.is_alive():
                worker.join(10)

    def rebuild(self, progress: Progress) -> int:
        """Analyse and embed every memory again. Others can write and search meanwhile."""
        with self._db.read() as tx:
            total = sum(memories.count_by_status(tx).values())
        seqs, done = [0], 0
        while seqs:
            with self._db.write(wait=False) as tx:
                seqs = keywords.rebuild(tx, seqs[-1], _REBUILD_BATCH)
            done += len(seqs)
            progress("Indexing words", done, max(total, done))
        # Before any vector is dropped, in case the model cannot be had.
        embedder = self._model.load()
        with self._db.write() as tx:
            keywords.rebuild_text_index(tx)
            for model in embeddings.models(tx):
                embeddings.drop(tx, model)
            keywords.next_generation(tx)
        if embedder:
            self._embed_all(embedder, progress)
        return done

    def _finish_burst(self, embedder: Embedder) -> None:
        """Give up if writes are still arriving, since then there is no end to wait for."""
        deadline, end = time.monotonic() + _BURST_WAIT_SECONDS, self._newest()
        while self._step(embedder, until=end) and self._newest() == end and time.monotonic() < deadline:
            pass

    def _newest(self) -> int:
        with self._db.read() as tx:
            return keywords.state(tx).newest_passage

    def _embed_all(self, embedder: Embedder, progress: Progress) -> None:
        """If a server has taken on the backlog, watch it instead of doing the same work twice."""
        total = self.backlog()
        while left := self.backlog():
            progress("Embedding", max(total - left, 0), total)
            with self._db.lock("embedding") as mine:
                if mine:
                    for _ in range(_STEPS_A_REPORT):
                        self._step(embedder)
                else:
                    time.sleep(_POLL_SECONDS)
        progress("Embedding", total, total)

    def _work(self, stop: threading.Event) -> None:
        failures, ready, tidy = 0, False, False
        while not stop.is_set():
            try:
                embedder = self._model.load(stop)
                ready = True
                if embedder and self._drain(embedder, stop) and not tidy:
                    self._drop_other_models(embedder)
                    tidy = True
                failures = 0
            except GatewayError as error:
                failures += 1
                if not stop.is_set():
                    self._model.report(error)
            except Exception:
                failures += 1
                log.exception("Embedding failed, and will be tried again.")
            stop.wait(min(_POLL_SECONDS * 3 ** min(failures, 9), 15 if ready else _LONGEST_PAUSE))

    def _drain(self, embedder: Embedder, stop: threading.Event) -> bool:
        """Whether nothing is left to embed. One node at a time works on the backlog."""
        with self._db.read() as tx:
            if not embeddings.waiting(tx, embedder.key, 1):
                return True
        with self._db.lock("embedding") as mine:
            # A short batch means that it has caught up. Pausing then saves a commit for each write.
            while mine and not stop.is_set() and self._step(embedder) == _BATCH:
                pass
        return False

    def _step(self, embedder: Embedder, until: int | None = None) -> int:
        """Embed the next few passages, and return how many there were."""
        with self._turn:
            with self._db.read() as tx:
                last = embeddings.last(tx, embedder.key)
                if until is not None and last >= until:
                    return 0
                passages = embeddings.passages_after(tx, last, _BATCH)
            if not passages:
                return 0
            vectors = embedder.passages([passage.text for passage in passages])
            with self._db.write(wait=False) as tx:
                # Had the earlier vectors been dropped meanwhile, these would hide the gap before them.
                if embeddings.last(tx, embedder.key) >= last:
                    embeddings.add(tx, embedder.key, [passage.id for passage in passages], vectors)
            return len(passages)

    def _drop_other_models(self, embedder: Embedder) -> None:
        """Their vectors are kept until this model's are complete, so that a change can be taken back."""
        with self._db.read() as tx:
            others = set(embeddings.models(tx)) - {embedder.key}
        for model in others:
            with self._db.write(wait=False) as tx:
                embeddings.drop(tx, model)
