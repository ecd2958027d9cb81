"""The embedding model that the settings name, from "not yet downloaded" to "answering"."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec

from gateway.domain.errors import GatewayError, Unavailable
from gateway.models import catalog
from gateway.models.embedder import Embedder
from gateway.settings import Settings

log = logging.getLogger(__name__)

_REST_SECONDS = 10


class EmbeddingModel:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.explicit = "embedding_model" in settings.model_fields_set or self.remote
        self.name = _name(settings)
        self._loading = threading.Lock()
        self._loaded: Embedder | None = None
        self._tried = False
        self._resting_until = 0.0
        self.problem: str | None = None
        """Why the model last failed, until it works again."""

    @property
    def wanted(self) -> bool:
        return self._settings.embedding_model is not None

    @property
    def remote(self) -> bool:
        return self._settings.embedding_url is not None

    @property
    def current(self) -> Embedder | None:
        """The model if it can answer now. A command gets it only if that needs no download."""
        if not self._tried:
            with suppress(GatewayError):
                self._load(download=None)
        return self._loaded if time.monotonic() >= self._resting_until else None

    @property
    def key(self) -> str | None:
        """The model's key, if it is known. This loads nothing."""
        return self._loaded.key if self._loaded else None

    def defer(self) -> None:
        """Leave loading to whoever calls `load`, so that no request waits for it."""
        self._tried = True

    def load(self, stop: threading.Event | None = None) -> Embedder | None:
        """Wait for the model, downloading it if need be. None if it is turned off."""
        return self._load(download=stop or threading.Event())

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Swallow the model's failure, and rest it, so that a dead endpoint slows one call and not each."""
        try:
            yield
        except Unavailable as error:
            self._resting_until = time.monotonic() + _REST_SECONDS
            self.report(error)
        else:
            self.problem = None

    def report(self, error: GatewayError) -> None:
        if self.problem != str(error):
            log.warning("%s Until then, recall goes by keywords.", error)
        self.problem = str(error)

    def _load(self, download: threading.Event | None) -> Embedder | None:
        with self._loading:
            try:
                if not self._loaded and (name := self.name):
                    self._loaded = self._remote(name) or _local(name, download)
                    self.problem = None
            finally:
                self._tried = True
        return self._loaded

    def _remote(self, name: str) -> Embedder | None:
        if not (url := self._settings.embedding_url):
            return None
        from gateway.models.endpoint import EndpointEmbedder

        key = self._settings.embedding_api_key
        return EndpointEmbedder(url, name, key.get_secret_value() if key else None)


def _name(settings: Settings) -> str | None:
    if not (name := settings.embedding_model):
        return None
    if not settings.embedding_url:
        return catalog.full_name(name)
    # An endpoint that was given no model's name has always been asked for this one.
    return name if "embedding_model" in settings.model_fields_set else catalog.FORMER_DEFAULT


def _local(name: str, download: threading.Event | None) -> Embedder | None:
    if not find_spec("onnxruntime"):
        raise Unavailable(
            "ONNX Runtime is not installed. It has no build for Python 3.15, or for 3.14 on an Intel Mac."
            " Use Python 3.11 to 3.13, or set EMBEDDING_URL."
        )
    # Imported here, so that neither start-up nor a command that searches nothing waits for them.
    from gateway.models import prepared

    model = catalog.find(name)
    folder = prepared.location(model)
    if not folder.is_dir():
        if not download:
            return None
        log.info("Preparing the embedding model %s.", model.source)
        prepared.prepare(model, download)

    from gateway.models.local import LocalEmbedder

    return LocalEmbedder(folder, model.floor)
