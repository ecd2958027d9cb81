"""An embedding model behind an OpenAI-compatible endpoint, such as Ollama's."""

import json
import re
import time
import weakref
from collections.abc import Sequence

import httpx2
import numpy as np

from gateway.domain.errors import Unavailable
from gateway.models.calibration import estimate_floor, measure_noise
from gateway.models.catalog import prefixes
from gateway.models.embedder import Floats, make_key, unit

_QUERY_SECONDS = 5
_PASSAGE_SECONDS = 60
_BATCH = 32
_LONGEST_ANSWER = 16 * 1024 * 1024
_SHORTEST_INPUT = 32
_BUSY = (429, 503)
# Servers agree on no status for it: OpenAI and vLLM answer 400, TEI 413 or 422, and llama.cpp 500.
_TOO_MUCH = re.compile(rb"too (?:large|long|many)|(?:larg|less|long)\w* than|maximum|exceed", re.IGNORECASE)


class _TooMuch(Unavailable):
    """The server takes fewer inputs at once, or shorter ones."""


class EndpointEmbedder:
    def __init__(self, url: str, model: str, api_key: str | None) -> None:
        """`url` is the base that ends in /v1. The endpoint is asked at once, to learn the model's size."""
        self._url = url.rstrip("/").removesuffix("/embeddings") + "/embeddings"
        self._model = model
        self._query_prefix, self._passage_prefix = prefixes(model)
        self._client = httpx2.Client(headers={"Authorization": f"Bearer {api_key}"} if api_key else {})
        weakref.finalize(self, self._client.close)
        self._dimensions = 0
        self.noise: Floats = measure_noise(self)
        self._dimensions = len(self.noise)
        self.floor: float = estimate_floor(self)
        # Not the URL: nodes may each reach the same model at an address of their own.
        self.key = make_key("endpoint", model, str(self._dimensions))

    def query(self, text: str) -> Floats:
        vector: Floats = self._embed([self._query_prefix + text], _QUERY_SECONDS)[0]
        return vector

    def passages(self, texts: Sequence[str]) -> Floats:
        inputs = [self._passage_prefix + text for text in texts]
        batches = (inputs[at : at + _BATCH] for at in range(0, len(inputs), _BATCH))
        return np.concatenate([self._embed(batch, _PASSAGE_SECONDS) for batch in batches])

    def knows(self, text: str) -> bool:
        return False

    def _embed(self, inputs: list[str], seconds: float) -> Floats:
        try:
            vectors = _vectors(self._post(inputs, seconds), len(inputs))
        except _TooMuch:
            return self._embed_less(inputs, seconds)
        except httpx2.TimeoutException:
            raise Unavailable(
                f"The embedding endpoint gave no answer in {seconds} s. Check its load."
            ) from None
        except (httpx2.HTTPError, httpx2.InvalidURL):
            raise Unavailable(
                "The embedding endpoint cannot be reached. Start it, or check its URL."
            ) from None
        if self._dimensions not in (0, vectors.shape[1]):
            raise Unavailable(
                "The embedding endpoint now runs another model. Restart the gateway to adopt it."
            )
        return unit(vectors)

    def _embed_less(self, inputs: list[str], seconds: float) -> Floats:
        """One passage that the server will not take would otherwise hold up every later one."""
        if half := len(inputs) // 2:
            return np.concatenate([self._embed(part, seconds) for part in (inputs[:half], inputs[half:])])
        if len(inputs[0]) <= _SHORTEST_INPUT:
            raise Unavailable("The embedding endpoint refuses even a short text as too much. Check its log.")
        return self._embed([inputs[0][: len(inputs[0]) // 2]], seconds)

    def _post(self, inputs: list[str], seconds: float) -> bytes:
        deadline = time.monotonic() + seconds
        # Some servers refuse a blank input, which would hold up every passage after it.
        texts = [text.encode(errors="replace").decode().strip() or "." for text in inputs]
        request = {"model": self._model, "input": texts}
        with self._client.stream("POST", self._url, json=request, timeout=seconds) as response:
            body = bytearray()
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > _LONGEST_ANSWER:
                    raise Unavailable("The embedding endpoint's answer is over 16 MB. Check its URL.")
                if time.monotonic() > deadline:
                    raise httpx2.ReadTimeout("The answer is trickling in.")
        _check_status(response.status_code, body)
        return bytes(body)


def _check_status(status: int, body: bytearray) -> None:
    if status == 413 or (status in (400, 422, 500) and _TOO_MUCH.search(body)):
        raise _TooMuch
    if status != 200:
        settings = "Check EMBEDDING_URL, EMBEDDING_MODEL and EMBEDDING_API_KEY."
        remedy = "It is busy, or its quota is spent." if status in _BUSY else settings
        raise Unavailable(f"The embedding endpoint answered HTTP {status}. {remedy}")


def _vectors(body: bytes, count: int) -> Floats:
    try:
        items = sorted(json.loads(body)["data"], key=lambda item: item.get("index", 0))
        vectors = np.array([item["embedding"] for item in items], np.float32)
        if vectors.ndim == 2 and len(vectors) == count and vectors.size and np.isfinite(vectors).all():
            return vectors
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    raise Unavailable("The embedding endpoint's answer is not a list of vectors. Its URL should end in /v1.")
