"""Estimates how likely it is that a newer passage makes an older one untrue.

Being about the same thing is most of the evidence, and it is weak: many of the likely pairs are wrong.
So an estimate only orders and labels.
"""

import math
import re

import numpy as np
from numpy.typing import NDArray

from gateway.models.embedder import unit
from gateway.search.corpus import Floats
from gateway.search.fitted import Weights, probability
from gateway.search.thresholds import LIKELY

NEIGHBOURS = 50
"""A new passage is compared with this many."""

_UNRANKED_COSINE = -0.1
_SENTENCE = re.compile(r"[^\s.!?。！？](?:[.!?]+(?=\s)|[。！？\n]|[.!?]*$)")
_COUNTED_CHARACTERS = 2000
_ON_SUBJECT = 0.4
_RUNNERS_UP = 3
_PRIOR = 2
"""The typical vector counts as this many passages, so that a store of one or two has a centre too."""


def likelihoods(features: Floats, weights: Weights) -> Floats:
    """For each row of `pair_features`. A plainly shared subject is enough, however far apart the vectors are."""
    by_subject = probability(features, weights.by_subject)
    higher: Floats = np.maximum(
        probability(features, weights.replacement), by_subject * (by_subject >= LIKELY)
    )
    return higher


def subject_of(vector: Floats, weights: Weights) -> Floats | None:
    """The direction of the common subject that a passage is on, along which others on it can be found."""
    scores = weights.subjects @ weights.centred(vector)
    return unit(weights.subjects[scores.argmax()]) if scores.max() >= _ON_SUBJECT else None


def pair_features(vector: Floats, others: Floats, older: NDArray[np.bool_], weights: Weights) -> Floats:
    """One row for a passage and each of its neighbours. `older` says which of them came before it."""
    # Each centre leaves out its own pair, which it would otherwise push apart.
    centres = (others.sum(axis=0) - others + _PRIOR * weights.typical) / (len(others) - 1 + _PRIOR)
    ours, theirs = unit(vector - centres), unit(others - centres)
    centred = np.vecdot(ours, theirs)
    new, old = np.where(older[:, None], ours, theirs), np.where(older[:, None], theirs, ours)
    announces, changeable = weights.directions
    every = np.vstack([vector, others])
    plain, projected = weights.centred(every), weights.projected(every)
    # Row 0 is for the passage itself.
    alike = projected @ projected[1:].T - 2 * np.eye(len(every), len(others), -1)
    # Names dominate a vector, so two towns are far apart though both say where someone lives.
    scores = plain @ weights.subjects.T
    subject = _shared_subject(scores)
    # A subject that was not fitted still resembles some that were, in a mix that its statements share.
    mixes = unit(scores.clip(0))
    mix = np.vecdot(mixes[1:], mixes[0])
    columns = (
        centred,
        centred - centred.max(),
        np.vecdot(new, announces),
        np.vecdot(old, changeable),
        subject,
        subject - subject.max(),
        _shared_subject(plain @ weights.open_subjects.T),
        np.full(len(others), 1 / len(others)),
        mix,
        mix - mix.max(),
        alike[0],
        # Where a store has many passages on a topic, being near to one of them means less.
        alike[1:].max(axis=1).clip(0),
        np.full(len(others), np.sort(alike[0])[-1 - _RUNNERS_UP : -1].sum() / _RUNNERS_UP),
    )
    return np.stack(columns, axis=1).astype(np.float32)


def _shared_subject(scores: Floats) -> Floats:
    """How plainly the first row's passage and each of the others are on one of the subjects."""
    shared: Floats = np.minimum(scores[0], scores[1:]).max(axis=1)
    return shared


def discount(one: str, other: str) -> float:
    """The factor on a pair's likelihood for the length of its texts: one change seldom makes a long one untrue."""
    sentences = (len(_SENTENCE.findall(text[:_COUNTED_CHARACTERS])) for text in (one, other))
    return math.prod(1 / max(count - 1, 1) for count in sentences)


def lift_features(likelihood: float, newer_cosine: float | None, older_shortfall: float) -> Floats:
    """A pair's likelihood, the newer one's cosine with a query, and how far the older is from first."""
    bounded = min(max(likelihood, 1e-4), 1 - 1e-4)
    cosine = _UNRANKED_COSINE if newer_cosine is None else newer_cosine
    return np.array([math.log(bounded / (1 - bounded)), cosine, older_shortfall], np.float32)


def given_query(
    likelihood: float, newer_cosine: float | None, older_shortfall: float, weights: Weights
) -> float:
    """Two passages that both answer one question are more likely to be about the same thing."""
    return float(probability(lift_features(likelihood, newer_cosine, older_shortfall), weights.lift))
