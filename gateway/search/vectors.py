"""Vectors in memory, at one byte for each dimension, and the search for the nearest."""

import copy
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gateway.search.corpus import Floats, Integers, top

Bytes = NDArray[np.int8]

_SHORTLIST = 1500
"""Up to this many rows are compared exactly. Of more, sign bits choose which."""
_BLOCK = 256
_SCANNED = 32_768


def quantise(vectors: Floats) -> Bytes:
    """Only direction counts, so each vector is stretched to use the whole range of a byte."""
    largest = np.abs(vectors).max(axis=-1, keepdims=True)
    rounded: Bytes = np.rint(vectors * (127 / np.maximum(largest, 1e-12))).astype(np.int8)
    return rounded


class Signs:
    """One bit for each dimension of each vector, which is enough to choose a shortlist. Only appended to."""

    def __init__(self, centre: Floats) -> None:
        """`centre` is about the mean of the vectors. A bit says on which side of it a vector lies."""
        self.count = 0
        self._centre = centre
        self._words = np.empty((-(-len(centre) // 64), 0), np.uint64)

    def extend(self, vectors: Floats) -> None:
        """They must have unit length."""
        start, stop = self.count, self.count + len(vectors)
        if stop > self._words.shape[1]:
            words = np.empty((len(self._words), 2 * stop), np.uint64)
            words[:, :start] = self._words[:, :start]
            self._words = words
        self._words[:, start:stop] = self._packed(vectors > self._centre)
        self.count = stop

    def shortlist(self, query: Floats, allowed: NDArray[np.bool_], size: int) -> Integers:
        """The places of about `size` allowed vectors, among which the nearest are likely to be."""
        if np.count_nonzero(allowed) <= size:
            return np.flatnonzero(allowed)
        distances = self._distances(query)
        distances[~allowed] = farthest = 128 * len(self._words) + 1
        reach = np.searchsorted(np.bincount(distances, minlength=farthest).cumsum(), size)
        # Many copies of one text are all equally far.
        places = np.flatnonzero(distances <= int(reach))
        return places[top(-distances[places].astype(np.float32), 2 * size)]

    def _distances(self, query: Floats) -> NDArray[np.uint16]:
        # Without the direction that all vectors share, what is left of the query tells rows apart.
        lean = query - self._centre * (query @ self._centre) / max(self._centre @ self._centre, 1e-6)
        # Where the query is near zero its sign is noise, and where it is large it counts twice.
        low, high = np.sort(abs(lean))[[len(lean) * 3 // 10, len(lean) * 7 // 10]]
        signs, some, strong = self._packed(np.stack([lean > 0, abs(lean) > low, abs(lean) > high])).T
        distances = np.zeros(self.count, np.uint16)
        for at in range(0, self.count, _SCANNED):  # So that the steps between stay in the processor's cache.
            block = slice(at, min(at + _SCANNED, self.count))
            for word, column in enumerate(self._words):
                differing = (column[block] ^ signs[word]) & some[word]
                distances[block] += np.bitwise_count(differing) + np.bitwise_count(differing & strong[word])
        return distances

    def _packed(self, flags: NDArray[np.bool_]) -> NDArray[np.uint64]:
        """One column for each row of flags, so that a scan reads each word of all rows in sequence."""
        padded = np.zeros((len(flags), 64 * len(self._words)), np.bool_)
        padded[:, : flags.shape[1]] = flags
        return np.packbits(padded, axis=1).view(np.uint64).T


class Vectors:
    """Rows are only ever appended."""

    def __init__(self, dimensions: int) -> None:
        self.count = 0
        self._rows = np.empty((0, dimensions), np.int8)
        self._scales = np.empty(0, np.float32)
        self._signs = Signs(np.zeros(dimensions, np.float32))
        self._centred_at = 0

    def extend(self, rows: Bytes) -> None:
        start, stop = self.count, self.count + len(rows)
        if stop > len(self._rows):
            self._reserve(2 * stop)
        self._rows[start:stop] = rows
        squares = np.einsum("ij,ij->i", rows, rows, dtype=np.float32)
        self._scales[start:stop] = 1 / np.sqrt(np.maximum(squares, 1))
        self.count = stop

    def snapshot(self) -> Self:
        """The rows so far, which any thread may search while more are appended here."""
        if self.count > _SHORTLIST:
            self._sign_new_rows()
        frozen = copy.copy(self)
        frozen._signs = copy.copy(self._signs)
        return frozen

    def rows(self, places: Integers) -> Floats:
        """At unit length."""
        return self._rows[places] * self._scales[places, None]

    def cosines(self, query: Floats, places: Integers) -> Floats:
        products = np.empty(len(places), np.float32)
        # In blocks, so that the widened copy stays in the processor's cache.
        for at in range(0, len(places), _BLOCK):
            block = self._rows.take(places[at : at + _BLOCK], axis=0)
            products[at : at + _BLOCK] = block.astype(np.float32) @ query
        return products * self._scales[places]

    def nearest(self, query: Floats, allowed: NDArray[np.bool_], count: int) -> Integers:
        """The places of the nearest allowed rows. `allowed` has one flag for each row."""
        if np.count_nonzero(allowed) > (size := max(_SHORTLIST, count)):
            self._sign_new_rows()
            places = self._signs.shortlist(query, allowed, size)
        else:
            places = np.flatnonzero(allowed)
        return places[top(self.cosines(query, places), count)]

    def _sign_new_rows(self) -> None:
        if self.count > 2 * self._centred_at:
            sample = np.arange(0, self.count, self.count // 2000 + 1)
            self._signs, self._centred_at = Signs(self.rows(sample).mean(axis=0)), self.count
        for at in range(self._signs.count, self.count, _BLOCK):
            self._signs.extend(self.rows(np.arange(at, min(at + _BLOCK, self.count))))

    def _reserve(self, capacity: int) -> None:
        """Pages that are reserved but not yet written take no memory."""
        rows = np.empty((capacity, self._rows.shape[1]), np.int8)
        scales = np.empty(capacity, np.float32)
        rows[: self.count], scales[: self.count] = self._rows[: self.count], self._scales[: self.count]
        self._rows, self._scales = rows, scales
