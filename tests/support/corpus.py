"""A corpus in plain lists, for running the ranker with no store."""

import numpy as np

from gateway.models.embedder import unit
from gateway.search.corpus import Matches, top
from gateway.search.terms import index_terms


class Listed:
    """Passage n has id n. A vector of zeros stands for one that is not made yet."""

    def __init__(self, texts, times, vectors=None):
        self.size = len(texts)
        terms, lengths = zip(*map(index_terms, texts), strict=True)
        self.terms, self.lengths, self.ids = list(map(set, terms)), np.array(lengths), np.arange(self.size)
        self.occurred = np.array([int(time.timestamp()) * 10**6 for time in times])
        self.vectors = None if vectors is None else unit(np.array(vectors, np.float32))

    def matches(self, terms):
        holders = [np.flatnonzero([term in held for held in self.terms]) for term in terms]
        return Matches(self.ids, self.lengths, self.occurred, holders)

    def nearest(self, vector, count, during=None):
        start, stop = during or (0, 2**62)
        ids = self.ids[self.vectors.any(axis=1) & (self.occurred >= start) & (self.occurred < stop)]
        return ids[top(self.vectors[ids] @ vector, count)]

    def describe(self, ids, dimensions):
        return self.vectors[ids], self.occurred[ids]
