"""The embedding model that answers in this process: the store's, which may not be the one in the settings."""

import logging
import threading
from contextlib import AbstractContextManager, suppress
from dataclasses import replace

from gateway.db.database import Transaction
from gateway.domain.errors import GatewayError, Unavailable
from gateway.memories.index import embeddings, keywords, model_record
from gateway.memories.index.model_record import Authority, ModelRecord, StoredModel
from gateway.models.embedder import Embedder
from gateway.models.loading import EmbeddingModel
from gateway.runtime.core import Core

log = logging.getLogger(__name__)


class ActiveModel:
    """A process that runs for long calls `follow` often. A command looks at the store once."""

    def __init__(self, core: Core) -> None:
        self._db, self._settings = core.db, core.settings
        self._configured = self._answering = EmbeddingModel(core.settings)
        self._record: ModelRecord | None = None
        self._lock = threading.Lock()
        self._looked = self._deferred = self._proposed = False
        explicit = Authority.SETTING if self._configured.explicit else Authority.DEFAULT
        self._authority = Authority.SERVER if core.serving else explicit

    @property
    def wanted(self) -> bool:
        return self._configured.wanted

    @property
    def current(self) -> Embedder | None:
        """The model if it can answer now."""
        if self.wanted and not self._looked:
            self._look()
        embedder = self._answering.current
        return embedder if embedder and self._is_active(embedder) else None

    @property
    def key(self) -> str | None:
        """The key of the model that answers, if it has loaded. This reads nothing."""
        return self._answering.key

    @property
    def upcoming(self) -> Embedder | None:
        """The model that is to replace the active one, if this process has it."""
        stored = self._record and self._record.upcoming
        return self._configured.current if stored and stored.key == self._configured.key else None

    @property
    def is_another(self) -> bool:
        """Whether the active model is not the one in the settings."""
        return self._answering is not self._configured

    @property
    def problem(self) -> str | None:
        return self._answering.problem

    def names(self) -> tuple[str | None, str | None]:
        """Those of the active model and of the upcoming one. This loads nothing."""
        with self._db.read() as tx:
            record = model_record.read(tx) if self.wanted else None
        if not record:
            return self._configured.name, None
        return record.active.name or self._configured.name, record.upcoming.name if record.upcoming else None

    def keys(self, tx: Transaction) -> list[str]:
        """Those of the models for which every passage should have a vector."""
        record = model_record.read(tx)
        return [one.key for one in (record.active, record.upcoming) if one] if record else [""]

    def defer(self) -> None:
        """Leave loading to whoever calls `follow`, so that no request waits for it."""
        self._looked = self._deferred = True
        self._configured.defer()
        self._answering.defer()

    def watched(self) -> AbstractContextManager[None]:
        return self._answering.watched()

    def report(self, error: GatewayError) -> None:
        self._answering.report(error)

    def follow(self, stop: threading.Event | None = None) -> Embedder | None:
        """Wait for the store's model, downloading it if need be. None if models are turned off here."""
        if not self.wanted:
            return None
        record, loader = self._look()
        out_of_reach = record and record.active.remote and not loader.remote
        embedder = None if out_of_reach else loader.load(stop)
        if not record or (embedder and embedder.key == record.active.key):
            return embedder
        if self._deferred and not self._proposed:  # This process may be about to replace it.
            return None
        raise Unavailable(
            f"The store's vectors are from {record.active.name or 'another model'}, which these settings do not"
            " give. Use the server's embedding settings, or set EMBEDDING_MODEL and run `memory-gateway reindex`."
        )

    def propose(self, stop: threading.Event | None = None, *, insist: bool = False) -> None:
        """Make the configured model the store's next one, if this process may choose.

        Nothing is recorded until the model has loaded, so one that cannot be had changes nothing.
        `insist` overrules the server, but only for a model that was set explicitly.
        """
        authority = Authority.SERVER if insist and self._configured.explicit else self._authority
        with self._db.read() as tx:
            before = model_record.read(tx)
        if (not before or before.authority <= authority) and (embedder := self._configured.load(stop)):
            mine = StoredModel(self._configured.name, self._configured.remote, embedder.key)
            bridged = bool(before and before.active.key != mine.key and self._can_run(before.active, stop))
            with self._db.write(wait=False) as tx:
                now = model_record.read(tx)
                if not now or now.authority <= authority:
                    chosen_by = max(self._authority, now.authority if now else Authority.DEFAULT)
                    if now and bridged and now.active.key != mine.key:
                        log.info(
                            "Changing to %s. Until its vectors are complete, the old model answers.",
                            mine.name,
                        )
                        model_record.write(tx, ModelRecord(now.active, chosen_by, mine))
                    else:
                        model_record.write(tx, ModelRecord(mine, chosen_by))
        self._proposed = True

    def promote(self, key: str) -> None:
        """Make the upcoming model the active one, unless the choice has changed meanwhile."""
        with self._db.write(wait=False) as tx:
            record = model_record.recorded(tx)
            if record and record.upcoming and record.upcoming.key == key:
                model_record.write(tx, replace(record, active=record.upcoming, upcoming=None))

    def drop_unused_vectors(self) -> None:
        with self._db.read() as tx:
            unused = self._unused(tx)
        if unused:
            with self._db.write(wait=False) as tx:
                for key in self._unused(tx):
                    embeddings.drop(tx, key)
                keywords.next_generation(tx)

    def _unused(self, tx: Transaction) -> set[str]:
        return set(embeddings.models(tx)) - set(self.keys(tx)) if model_record.recorded(tx) else set()

    def _look(self) -> tuple[ModelRecord | None, EmbeddingModel]:
        with self._lock:
            with self._db.read() as tx:
                record = model_record.read(tx)
            self._answering = self._loader(record.active) if record else self._configured
            self._record, self._looked = record, True
            return record, self._answering

    def _loader(self, stored: StoredModel) -> EmbeddingModel:
        """The store does not hold an endpoint's address or key, so only the settings can give such a model."""
        if stored.remote or not stored.name or stored.key == self._configured.key:
            return self._configured
        for loader in (self._configured, self._answering):
            if (loader.name, loader.remote) == (stored.name, False):
                return loader
        loader = EmbeddingModel(
            self._settings.model_copy(update={"embedding_model": stored.name, "embedding_url": None})
        )
        if self._deferred:
            loader.defer()
        return loader

    def _can_run(self, stored: StoredModel, stop: threading.Event | None) -> bool:
        with suppress(GatewayError):
            embedder = self._look()[1].load(stop)
            return bool(embedder and embedder.key == stored.key)
        return False

    def _is_active(self, embedder: Embedder) -> bool:
        return not self._record or embedder.key == self._record.active.key
