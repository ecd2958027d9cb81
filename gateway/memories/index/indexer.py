"""Gives passages their vectors after the write that stored them, and rebuilds the indexes when they are outdated."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from gateway.db.database import Database
from gateway.domain.errors import GatewayError, Unavailable
from gateway.domain.principal import Principal
from gateway.memories.index import embeddings, keywords, reanalysis
from gateway.memories.index.active_model import ActiveModel
from gateway.memories.sql import memories
from gateway.models.embedder import Embedder

log = logging.getLogger(__name__)

Progress = Callable[[str, int, int], None]
"""Told what is being done, how much of it is done, and how much there is."""

_BATCH = 16
_BURST = timedelta(minutes=2)
_BURST_WAIT_SECONDS = 10
_STEPS_A_REPORT = 8
_POLL_SECONDS = 0.2
_LONGEST_PAUSE = 300
_LONGEST_PAUSE_ONCE_LOADED = 15
_REBUILD_BATCH = 200
_WRITERS_TURN_SECONDS = 0.02


class Indexer:
    def __init__(self, db: Database, model: ActiveModel) -> None:
        self._db = db
        self._model = model
        self._turns: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        """One for each model, so that a search never waits for the model that does not answer yet."""

    def backlog(self) -> int:
        """How many passages await a vector, from the active model or from the one that is to replace it."""
        if not self._model.wanted:
            return 0
        with self._db.read() as tx:
            return max(embeddings.backlog(tx, key) for key in self._model.keys(tx))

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
        tasks = {"analysis": self._analyse_again}
        if self._model.wanted:
            # A download for the next model must not hold up the vectors of the active one.
            tasks |= {"embedding": self._work, "model-choice": self._choose_model}
        workers = [
            threading.Thread(target=task, args=(stop,), name=name, daemon=True)
            for name, task in tasks.items()
        ]
        for worker in workers:
            worker.start()
        try:
            yield
        finally:
            stop.set()
            for worker in workers:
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
        self._model.propose(insist=True)
        self._model.follow()
        if upcoming := self._model.upcoming:
            self._model.promote(upcoming.key)
        embedder = self._model.follow()
        with self._db.write() as tx:
            keywords.rebuild_text_index(tx)
            embeddings.drop_all(tx)
            keywords.next_generation(tx)
            reanalysis.mark_current(tx)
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
        total = self._backlog_of(embedder)
        while left := self._backlog_of(embedder):
            progress("Embedding", max(total - left, 0), total)
            with self._db.lock("embedding") as mine:
                if mine:
                    for _ in range(_STEPS_A_REPORT):
                        self._step(embedder)
                else:
                    time.sleep(_POLL_SECONDS)
        progress("Embedding", total, total)

    def _backlog_of(self, embedder: Embedder) -> int:
        with self._db.read() as tx:
            return embeddings.backlog(tx, embedder.key)

    def _analyse_again(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                with self._db.read() as tx:
                    if not reanalysis.is_due(tx):
                        return
                with self._db.write(wait=False) as tx:
                    reanalysis.step(tx)
                stop.wait(_WRITERS_TURN_SECONDS)
            except Exception as error:
                _log_failure("Updating the keyword index", error)
                stop.wait(_LONGEST_PAUSE_ONCE_LOADED)

    def _choose_model(self, stop: threading.Event) -> None:
        failures = 0
        while not stop.is_set():
            try:
                return self._model.propose(stop)
            except Exception as error:
                failures += 1
                # With no other model to answer, the embedding thread reports the same failure.
                if not stop.is_set() and self._model.is_another:
                    _log_failure("Changing the embedding model", error)
            stop.wait(min(_pause(failures), _LONGEST_PAUSE))
        return None

    def _work(self, stop: threading.Event) -> None:
        failures, ready = 0, False
        while not stop.is_set():
            try:
                if embedder := self._model.follow(stop):
                    ready = True
                    if self._advance(embedder, stop):
                        failures = 0
                        continue
                failures = 0
            except GatewayError as error:
                failures += 1
                if not stop.is_set():
                    self._model.report(error)
            except Exception:
                failures += 1
                log.exception("Embedding failed, and will be tried again.")
            stop.wait(min(_pause(failures), _LONGEST_PAUSE_ONCE_LOADED if ready else _LONGEST_PAUSE))

    def _advance(self, active: Embedder, stop: threading.Event) -> bool:
        """Do a little work, and return whether more is waiting. One node at a time works on a backlog."""
        upcoming = self._model.upcoming
        with self._db.read() as tx:
            behind = bool(embeddings.waiting(tx, active.key, 1))
        if not (behind or upcoming):
            self._model.drop_unused_vectors()
            return False
        with self._db.lock("embedding") as mine:
            if not mine:
                return False
            more = self._embed_some(active, stop)
            if not upcoming:
                return more
            try:
                if not self._embed_some(upcoming, stop) and not stop.is_set():
                    self._model.promote(upcoming.key)
            except Unavailable as error:  # The active model is not at fault, and goes on answering.
                _log_failure("Changing the embedding model", error)
                stop.wait(_LONGEST_PAUSE_ONCE_LOADED)
            return True

    def _embed_some(self, embedder: Embedder, stop: threading.Event) -> bool:
        """Whether more is left. A short batch means that it has caught up, and a pause then saves commits."""
        return all(not stop.is_set() and self._step(embedder) == _BATCH for _ in range(_STEPS_A_REPORT))

    def _step(self, embedder: Embedder, until: int | None = None) -> int:
        """Embed the next few passages, and return how many there were."""
        with self._turns[embedder.key]:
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


def _pause(failures: int) -> float:
    return _POLL_SECONDS * 3.0 ** min(failures, 9)


def _log_failure(work: str, error: Exception) -> None:
    if isinstance(error, GatewayError):
        log.warning("%s must wait, and will be tried again. %s", work, error)
    else:
        log.error("%s failed, and will be tried again.", work, exc_info=error)
