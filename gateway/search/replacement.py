"""Estimates how likely it is that a newer passage makes an older one untrue.

Being about the same thing is most of the evidence, and it is weak: about half of the likely pairs are right.
So an estimate only orders and labels.
"""

import math

import numpy as np
from numpy.typing import NDArray

from gateway.models.embedder import unit
from gateway.search.corpus import Floats
from gateway.search.fitted import Weights, probability

NEIGHBOURS = 50
"""A new passage is compared with this many."""
POSSIBLE = 0.02
"""From this likelihood a pair is worth keeping, since a query may add to the evidence."""
LIKELY = 0.3
"""From this one it is shown without any."""
LIFTED = 0.08
"""The likelihood, given a query, from which the newer passage ranks above the older."""

_UNRANKED_COSINE = -0.1
_PRIOR = 2
"""The typical vector counts as this many passages, so that a store of one or two has a centre too."""


def pair_features(
    vector: Floats, length: int, others: Floats, lengths: Floats, older: NDArray[np.bool_], weights: Weights
) -> Floats:
    """One row for a passage and each of its neighbours. `older` says which of them came before it."""
    # Each centre leaves out its own pair, which it would otherwise push apart.
    centres = (others.sum(axis=0) - others + _PRIOR * weights.typical) / (len(others) - 1 + _PRIOR)
    ours, theirs = unit(vector - centres), unit(others - centres)
    centred = np.vecdot(ours, theirs)
    new, old = np.where(older[:, None], ours, theirs), np.where(older[:, None], theirs, ours)
    growth = np.log(length / lengths).clip(-1, 1) * np.where(older, 1, -1)
    announces, changeable = weights.directions
    columns = (
        centred,
        centred - centred.max(),
        growth,
        np.vecdot(others, vector),
        np.vecdot(new, announces),
        np.vecdot(old, changeable),
    )
    return np.stack(columns, axis=1).astype(np.float32)


def lift_features(likelihood: float, newer_cosine: float | None, older_shortfall: float) -> Floats:
    """A pair's likelihood, the newer one's centred cosine with a query, and how far the older is from first."""
    bounded = min(max(likelihood, 1e-4), 1 - 1e-4)
    cosine = _UNRANKED_COSINE if newer_cosine is None else newer_cosine
    return np.array([math.log(bounded / (1 - bounded)), cosine, older_shortfall], np.float32)


def given_query(
    likelihood: float, newer_cosine: float | None, older_shortfall: float, weights: Weights
) -> float:
    """Two passages that both answer one question are more likely to be about the same thing."""
    return float(probability(lift_features(likelihood, newer_cosine, older_shortfall), weights.lift))
