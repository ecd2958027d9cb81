"""Estimates whether a passage answers a query at all, on a scale from 0 to 1 that no other passage affects."""

import numpy as np

from gateway.search.corpus import Floats
from gateway.search.fitted import Weights, probability

CLOSE = 0.5
"""A search whose best passage is below this says that it has no close match."""
STRONG = 0.85
"""A passage this high is nearly always on the subject of the query."""

_WORDS_WEIGHT = 0.14


def by_words(coverage: Floats) -> Floats:
    """Without a vector. `coverage` is the share of the query's terms, by weight, that each passage holds."""
    return np.interp(coverage, (0, 0.25, 0.75, 1), (0, CLOSE, STRONG, 1)).astype(np.float32)


def by_meaning(query: Floats, cosines: Floats, coverage: Floats, weights: Weights) -> Floats:
    """A passage that holds every word is close, whatever the model makes of a bare name or number.

    "Who is my dentist?" has an answer very near to it or none, while "What do I do for fun?" is far from
    its answer. So the evidence is measured against what such a question's answer usually has.
    """
    surplus = evidence(cosines, coverage) - weights.centred(query) @ weights.expectation
    estimate = probability(surplus[:, None], weights.closeness)
    closeness: Floats = np.maximum(estimate, np.float32(CLOSE) * (coverage > 0.999))
    return closeness


def evidence(cosines: Floats, coverage: Floats) -> Floats:
    """The cosines of projected vectors with the query's, and a little more for shared words."""
    return (cosines + _WORDS_WEIGHT * np.sqrt(coverage)).astype(np.float32)
