"""Scores passages for a query, by the words that they share with it and by meaning.

docs/search.md explains each part, and docs/benchmarks.md has the measurements behind the numbers.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from gateway.models.embedder import Embedder, unit
from gateway.search import closeness
from gateway.search.corpus import Corpus, Floats, Integers, Matches, Span, top
from gateway.search.dates import Period
from gateway.search.fitted import Weights
from gateway.search.matching import match
from gateway.search.terms import is_literal, is_prose, names, opening_term, query_terms

_POOLS = (50, 200, 1000, 4000)
"""How many candidates words and meaning each put forward."""
_TERMS = 64
_NAMES = 4
_KEYWORD_SHARE = 0.38
_PROJECTED_SHARE = 0.5
_NAME_BONUS = 0.22
_DATE_BONUS = 0.5
_LITERAL_BONUS = 1.0
_OCCASION_BONUS = 0.4
_OCCASION_REACH = 0.4
_DAY = 86_400 * 10**6
# People often write a thing down some days after it happened, and a day is not the same in every zone.
_EARLY, _LATE = _DAY, 4 * _DAY


@dataclass(frozen=True)
class Ranking:
    passages: list[tuple[int, float]]
    """Ids and scores, best first."""
    weights: dict[str, float]
    """How much each of the query's terms counted."""
    more: bool = False
    """Whether a larger pool could find others."""
    closeness: dict[int, float] = field(default_factory=dict)
    """For each of the passages, how surely it answers the query. See `closeness.py`."""
    cosines: dict[int, float] = field(default_factory=dict)
    """Each candidate's cosine with the query, centred and in part projected, as the score uses it."""
    exact: frozenset[int] = frozenset()
    """The passages that hold the very thing typed: a literal, or every one of some bare keywords."""


@dataclass(frozen=True)
class QueryVector:
    vector: Floats
    embedder: Embedder


@dataclass(frozen=True)
class Question:
    text: str
    period: Period | None = None
    """The time that the text names."""
    meaning: QueryVector | None = None
    """Without it, only words count."""
    with_words: bool = True


def rank(corpus: Corpus, question: Question, weights: Weights | None = None) -> Iterator[Ranking]:
    """Rank ever larger pools of candidates, for as long as the caller wants more and there are more.

    A caller takes from each pool what the earlier ones lacked, so that the pages of a search never overlap.
    `weights` are for memories, to which they were fitted. Without them, closeness goes by words.
    """
    words = _Words(corpus, question.text, question.period)
    for count in _POOLS:
        ranking = (
            _by_meaning(corpus, question, question.meaning, words, count, weights)
            if question.meaning
            else _by_words(words, count)
        )
        yield ranking
        if not ranking.more:
            return


def _by_words(words: "_Words", count: int) -> Ranking:
    best = _first(words.scores, count)
    ids = words.ids[best]
    sure = _by_id(ids, closeness.by_words(words.coverage[best]))
    return Ranking(
        list(_by_id(ids, words.scores[best]).items()),
        words.weights,
        len(words.ids) > count,
        sure,
        exact=words.exact(ids),
    )


def _by_meaning(
    corpus: Corpus,
    question: Question,
    meaning: QueryVector,
    words: "_Words",
    count: int,
    weights: Weights | None,
) -> Ranking:
    text, period, with_words = question.text, question.period, question.with_words
    candidates = [corpus.nearest(meaning.vector, count)]
    if period:
        candidates.append(corpus.nearest(meaning.vector, count // 2, _span(period)))
    if with_words:
        candidates.append(words.ids[_first(words.scores, count)])
    ids = np.unique(np.concatenate(candidates))
    if not len(ids):
        return Ranking([], {})

    vectors, occurred = corpus.describe(ids, len(meaning.vector))
    keyword, named, literal, coverage = words.of(ids)
    embedded, cosines = vectors.any(axis=1), np.vecdot(vectors, meaning.vector)
    nearness = _centred_cosines(meaning.vector, vectors[embedded])
    sure = closeness.by_words(coverage)
    if weights:
        projected = weights.projected(vectors[embedded]) @ weights.projected(meaning.vector)
        sure[embedded] = closeness.by_meaning(meaning.vector, projected, coverage[embedded], weights)
        if weights.projection is not None:
            nearness += _PROJECTED_SHARE * (projected - nearness)
    # A passage that awaits its vector is neither helped nor harmed by that.
    meant = keyword.copy()
    meant[embedded] = _from_one_down(nearness)
    timely = _timeliness(occurred, period)
    near = (cosines >= _floor(text, meaning, words_found=len(words.ids) > 0)) & embedded
    related = near & (meant + timely >= 0.25)
    more = near.sum() >= count or (with_words and len(words.ids) > count)

    scores = meant
    if with_words:
        related |= keyword > 0
        scores = _KEYWORD_SHARE * keyword + (1 - _KEYWORD_SHARE) * meant + _LITERAL_BONUS * literal
    scores = scores + _NAME_BONUS * named + _DATE_BONUS * timely
    scores += _OCCASION_BONUS * _same_occasion(scores, occurred)
    return Ranking(
        _best(ids[related], scores[related], len(ids)),
        words.weights,
        bool(more),
        _by_id(ids[related], sure[related]),
        _by_id(ids[embedded], nearness),
        words.exact(ids),
    )


def by_overlap(corpus: Corpus, text: str, count: int) -> Ranking:
    """Passages that say much the same as a text. A score runs from 0 to 1, for the same words."""
    terms = [term for term in query_terms(text) if not is_literal(term)][:_TERMS]
    found = corpus.matches(terms)
    rarities = _rarities(corpus, found.holders)
    shared = _sums(found, np.ones(len(terms), np.float32))
    places = np.flatnonzero(shared >= min(2, len(terms) // 2 or 1))
    shared, lengths = shared[places], np.maximum(found.lengths[places], shared[places])
    close = shared >= 0.3 * np.minimum(lengths, len(terms))
    rare = _sums(found, rarities)[places] / rarities.sum()
    scores = (shared / np.sqrt(lengths * len(terms)) + rare).astype(np.float32) / 2
    return Ranking(_best(found.ids[places[close]], scores[close], count), {})


class _Words:
    """The keyword side of a query: BM25 in which a term counts once for each passage."""

    def __init__(self, corpus: Corpus, text: str, period: Period | None) -> None:
        matched = match(corpus, text, extra=[opening_term(name) for name in names(text)[:_NAMES]])
        terms, found = matched.terms, matched.found
        rarities = _rarities(corpus, found.holders[: len(terms)]) * matched.weights
        self.weights = dict(zip(terms, rarities.tolist(), strict=True))

        sums = _sums(found, rarities)
        places = np.flatnonzero(sums > 0)
        self.ids = found.ids[places]
        whole = rarities.sum()
        self.coverage = sums[places] / whole
        self._wants_exact = any(map(is_literal, terms)) or not is_prose(text)
        self._literal = (self.coverage > 0.9999) & any(map(is_literal, terms))
        damped = sums[places] / (0.9 + found.lengths[places].astype(np.float32) / 160)
        # Measured mostly against the whole query, so that the best of some poor matches stays poor.
        self._keyword = (damped / (damped.max(initial=0) ** 0.3 * whole**0.7)).astype(np.float32)

        named = np.zeros(len(found.ids), np.bool_)
        named[next((at for at in found.holders[len(terms) :] if len(at)), places[:0])] = True
        self._named = named[places]
        bonus = _NAME_BONUS * self._named + _DATE_BONUS * _timeliness(found.occurred[places], period)
        self.scores = (self._keyword + bonus + _LITERAL_BONUS * self._literal).astype(np.float32)

    def exact(self, ids: Integers) -> frozenset[int]:
        return frozenset(ids[self.of(ids)[3] > 0.9999].tolist() if self._wants_exact else ())

    def of(self, ids: Integers) -> tuple[Floats, Floats, Floats, Floats]:
        """Each passage's keyword score, whether it opens with the query's name or is literal, and its coverage."""
        theirs = self.ids.searchsorted(ids, "right") > self.ids.searchsorted(ids)
        mine = self.ids.searchsorted(ids[theirs])
        parts = np.zeros((4, len(ids)), np.float32)
        parts[:, theirs] = self._keyword[mine], self._named[mine], self._literal[mine], self.coverage[mine]
        return parts[0], parts[1], parts[2], parts[3]


def _rarities(corpus: Corpus, holders: list[Integers]) -> Floats:
    counts = np.array([len(places) for places in holders], np.float32)
    return (np.log1p((corpus.size - counts + 0.5) / (counts + 0.5)) ** 1.5).astype(np.float32)


def _sums(found: Matches, weights: Floats) -> Floats:
    sums = np.zeros(len(found.ids), np.float32)
    for places, weight in zip(found.holders, weights, strict=False):
        sums[places] += weight
    return sums


def _centred_cosines(query: Floats, vectors: Floats) -> Floats:
    """Cosines after taking out what all candidates have in common.

    Otherwise a vague passage, which is near to everything on the topic, beats the one that answers.
    """
    centre = 0.95 * vectors.sum(axis=0) / (len(vectors) + 1)
    cosines: Floats = np.vecdot(unit(vectors - centre), unit(query - centre))
    return cosines


def _from_one_down(cosines: Floats) -> Floats:
    """Scale from 1 for the nearest down to 0."""
    best = cosines.max(initial=-1)
    scaled: Floats = 1 - (best - cosines) / max(best - cosines.min(initial=1), 0.3)
    return scaled


def _same_occasion(scores: Floats, occurred: Integers) -> Floats:
    """How near to the top the best other passage of the very same moment is.

    Notes from one meeting or conversation belong together, though only one of them may name the subject.
    """
    order = np.lexsort((-scores, occurred))
    _, firsts, groups, sizes = np.unique(
        occurred[order], return_index=True, return_inverse=True, return_counts=True
    )
    # The best other is the group's first, except for the first itself, for which it is the second.
    others = firsts[groups]
    others[firsts] += sizes > 1
    nearness = np.empty_like(scores)
    nearness[order] = (scores[order][others] - scores.max() + _OCCASION_REACH).clip(0) * (sizes[groups] > 1)
    return nearness


def _by_id(ids: Integers, values: Floats) -> dict[int, float]:
    return dict(zip(ids.tolist(), values.tolist(), strict=True))


def _floor(text: str, meaning: QueryVector, *, words_found: bool) -> float:
    """Gibberish is fairly near to everything, so a query that may be gibberish must beat random letters."""
    embedder = meaning.embedder
    if words_found or is_prose(text) or embedder.knows(text):
        return embedder.floor
    return max(embedder.floor, float(embedder.noise @ meaning.vector) + 0.12 * (1 - embedder.floor))


def _span(period: Period) -> Span:
    return int(period.start.timestamp()) * 10**6, int(period.stop.timestamp()) * 10**6


def _timeliness(occurred: Integers, period: Period | None) -> Floats:
    """1 inside the period, falling to 0 just outside it."""
    if not period:
        return np.zeros(len(occurred), np.float32)
    start, stop = _span(period)
    distance = np.maximum((start - occurred) / _EARLY, (occurred - stop) / _LATE)
    timeliness: Floats = np.clip(1 - distance, 0, 1).astype(np.float32)
    return timeliness


def _best(ids: Integers, scores: Floats, count: int) -> list[tuple[int, float]]:
    places = _first(scores, count)
    return list(zip(ids[places].tolist(), scores[places].tolist(), strict=True))


def _first(scores: Floats, count: int) -> Integers:
    """The places of the highest scores, in order. Of equals, the later comes first: it is the newer."""
    kept = np.flatnonzero(scores >= scores[top(scores, count)].min(initial=np.inf))
    return kept[np.argsort(scores[kept], kind="stable")[::-1][:count]]
