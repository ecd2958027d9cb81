"""How alike two short descriptions of work are, by the words that they share or by their meaning."""

import math
import threading
from collections.abc import Sequence
from functools import cache, lru_cache

from gateway.domain.errors import Unavailable
from gateway.models.calibration import estimate_floor
from gateway.models.embedder import Embedder, Floats
from gateway.search.terms import query_terms

# Nearly every task and approach has one of these, so sharing one says nothing.
_ROUTINE = (
    "add again attempt build change check create debug fix get implement investigate issue make new problem"
    " set try update use work"
)

SIMILAR = 0.3
"""The score, of either kind, from which two tasks count as similar."""

# Two wordings of one task mostly lie over a quarter of the way from a model's estimated floor to 1.
_STRETCH = SIMILAR / 0.25
_EMBEDDED_AT_ONCE = 48
_VECTORS_KEPT = 4096
_CHARACTERS = 500


class Meanings:
    """Earlier tasks are embedded when first compared, a few at a time, so that no call waits long."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._vectors: dict[tuple[str, str], Floats] = {}
        self._floors: dict[str, float] = {}

    def closeness(self, embedder: Embedder | None, task: str, others: Sequence[str]) -> dict[str, float]:
        """A score for each of `others` that has a vector by now. The first are embedded first."""
        if embedder is None or not others:
            return {}
        with self._lock:
            known = {text: self._vectors.get((embedder.key, text)) for text in others}
        new = [text for text, vector in known.items() if vector is None][:_EMBEDDED_AT_ONCE]
        try:
            floor = self._floors.get(embedder.key) or self._floors.setdefault(
                embedder.key, estimate_floor(embedder)
            )
            query = embedder.query(task[:_CHARACTERS])
            made = dict(
                zip(new, embedder.passages([text[:_CHARACTERS] for text in new]) if new else (), strict=True)
            )
        except Unavailable:
            return {}
        with self._lock:
            self._vectors |= {(embedder.key, text): vector for text, vector in made.items()}
            for oldest in list(self._vectors)[:-_VECTORS_KEPT]:
                del self._vectors[oldest]
        return {
            text: _STRETCH * (float(query @ vector) - floor) / (1 - floor)
            for text, vector in (known | made).items()
            if vector is not None
        }


def likeness(one: str, other: str) -> float:
    """From 0, for no shared word, to 1 for the same words in any order and form."""
    ours, theirs = _words(one), _words(other)
    return len(ours & theirs) / math.sqrt(len(ours) * len(theirs)) if ours and theirs else 0.0


@lru_cache(maxsize=8192)
def _words(text: str) -> frozenset[str]:
    words = frozenset(query_terms(text))
    return words - _routine() or words


@cache
def _routine() -> frozenset[str]:
    return frozenset(query_terms(_ROUTINE))
