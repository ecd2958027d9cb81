"""Scores passages for a query, by the words that they share with it and by meaning.

docs/search.md explains each part, and docs/benchmarks.md has the measurements behind the numbers.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gateway.models.embedder import Embedder, unit
from gateway.search.corpus import Corpus, Floats, Integers, Matches, Span, top
from gateway.search.dates import Period
from gateway.search.matching import match
from gateway.search.terms import is_literal, is_prose, names, opening_term, query_terms

_POOLS = (50, 200, 1000, 4000)
"""How many candidates words and meaning each put forward."""
_TERMS = 64
_NAMES = 4
_KEYWORD_SHARE = 0.55
_NAME_BONUS = 0.15
_DATE_BONUS = 0.5
_LITERAL_BONUS = 1.0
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


def rank(corpus: Corpus, question: Question) -> Iterator[Ranking]:
    """Rank ever larger pools of candidates, for as long as the caller wants more and there are more.

    A caller takes from each pool what the earlier ones lacked, so that the pages of a search never overlap.
    """
    words = _Words(corpus, question.text, question.period)
    for count in _POOLS:
        if question.meaning:
            ranking = _by_meaning(corpus, question, question.meaning, words, count)
        else:
            ranking = Ranking(_best(words.ids, words.scores, count), words.weights, len(words.ids) > count)
        yield ranking
        if not ranking.more:
            return


def _by_meaning(
    corpus: Corpus, question: Question, meaning: QueryVector, words: "_Words", count: int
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
    keyword, named, literal = words.of(ids)
    embedded = vectors.any(axis=1)
    # A passage that awaits its vector is neither helped nor harmed by that.
    closeness = keyword.copy()
    closeness[embedded] = _closeness(meaning.vector, vectors[embedded])
    timely = _timeliness(occurred, period)
    floor = _floor(text, meaning, words_found=len(words.ids) > 0)
    near = (np.vecdot(vectors, meaning.vector) >= floor) & embedded
    related = near & (closeness + timely >= 0.25)
    more = near.sum() >= count or (with_words and len(words.ids) > count)

    scores = closeness
    if with_words:
        related |= keyword > 0
        scores = _KEYWORD_SHARE * keyword + (1 - _KEYWORD_SHARE) * closeness + _LITERAL_BONUS * literal
    scores = scores + _NAME_BONUS * named + _DATE_BONUS * timely
    return Ranking(_best(ids[related], scores[related], len(ids)), words.weights, bool(more))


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
        self._literal = (sums[places] > 0.9999 * whole) & any(map(is_literal, terms))
        damped = sums[places] / (0.9 + found.lengths[places].astype(np.float32) / 160)
        # Measured mostly against the whole query, so that the best of some poor matches stays poor.
        self._keyword = (damped / (damped.max(initial=0) ** 0.3 * whole**0.7)).astype(np.float32)

        named = np.zeros(len(found.ids), np.bool_)
        named[next((at for at in found.holders[len(terms) :] if len(at)), places[:0])] = True
        self._named = named[places]
        bonus = _NAME_BONUS * self._named + _DATE_BONUS * _timeliness(found.occurred[places], period)
        self.scores = (self._keyword + bonus + _LITERAL_BONUS * self._literal).astype(np.float32)

    def of(self, ids: Integers) -> tuple[Floats, Floats, Floats]:
        """Each passage's keyword score, whether it opens with the query's name, and whether it is literal."""
        theirs = self.ids.searchsorted(ids, "right") > self.ids.searchsorted(ids)
        mine = self.ids.searchsorted(ids[theirs])
        parts = np.zeros((3, len(ids)), np.float32)
        parts[:, theirs] = self._keyword[mine], self._named[mine], self._literal[mine]
        return parts[0], parts[1], parts[2]


def _rarities(corpus: Corpus, holders: list[Integers]) -> Floats:
    counts = np.array([len(places) for places in holders], np.float32)
    return (np.log1p((corpus.size - counts + 0.5) / (counts + 0.5)) ** 1.5).astype(np.float32)


def _sums(found: Matches, weights: Floats) -> Floats:
    sums = np.zeros(len(found.ids), np.float32)
    for places, weight in zip(found.holders, weights, strict=False):
        sums[places] += weight
    return sums


def _closeness(query: Floats, vectors: Floats) -> Floats:
    """From 1 for the nearest down to 0.

    What all candidates have in common is taken out first. Otherwise a vague passage, which is near to
    everything on the topic, beats the one that answers.
    """
    centre = 0.9 * vectors.sum(axis=0) / (len(vectors) + 1)
    cosines = np.vecdot(unit(vectors - centre), unit(query - centre))
    best = cosines.max(initial=-1)
    closeness: Floats = 1 - (best - cosines) / max(best - cosines.min(initial=1), 0.3)
    return closeness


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
