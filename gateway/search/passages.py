"""A long memory is indexed in passages, so that one sentence in it counts as much as a short memory."""

import re
from collections.abc import Iterator, Mapping

from gateway.search.terms import index_terms

VERSION = 1
"""Raise it when `split` changes what it gives. Stores then index their text again."""

_WHOLE = 600
_PASSAGE = 400
"""As long as a preview, which can then show all of the part that matched."""

_SENTENCE_END = re.compile(r"[.!?][\"')\]]?\s+|[。！？]|\n\s*")
_SPACE = re.compile(r"\s+")


def split(content: str) -> list[tuple[int, int]]:
    """Where each passage starts and stops. Together they cover the content."""
    return [(0, len(content))] if len(content) <= _WHOLE else list(_spans(content))


def match_offset(content: str, start: int, stop: int, weights: Mapping[str, float]) -> int:
    """Where a preview should start to show the passage's sentence that best matches the weighted terms."""
    if stop - start <= _PASSAGE:
        return start
    starts = [start, *(end.end() for end in _SENTENCE_END.finditer(content, start, stop))]

    def weight(span: tuple[int, int]) -> float:
        return sum(weights.get(term, 0) for term in index_terms(content[span[0] : span[1]])[0])

    best = max(zip(starts, [*starts[1:], stop], strict=True), key=weight)
    if best[1] - start <= _PASSAGE:
        return start
    if best[1] - best[0] <= _PASSAGE:
        return best[0]
    late = _SPACE.search(content, best[1] - _PASSAGE, best[1])
    late_start = late.end() if late else best[1] - _PASSAGE
    return max((best[0], best[0] + _PASSAGE), (late_start, best[1]), key=weight)[0]


def _spans(content: str) -> Iterator[tuple[int, int]]:
    start = 0
    while len(content) - start > _PASSAGE:
        limit = start + _PASSAGE
        stop = _last(_SENTENCE_END, content, start, limit) or _last(_SPACE, content, start, limit) or limit
        yield start, stop
        start = stop
    yield start, len(content)


def _last(boundary: re.Pattern[str], content: str, start: int, limit: int) -> int:
    """The last boundary that leaves a passage of some size, or 0."""
    return max((found.end() for found in boundary.finditer(content, start + _PASSAGE // 4, limit)), default=0)
