"""The stored passages that are nearest in meaning to a new one."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from gateway.db.database import Transaction, moment
from gateway.domain.records import Memory
from gateway.memories.index import embeddings
from gateway.memories.index.keywords import PLACES
from gateway.search.corpus import Corpus, Floats
from gateway.search.fitted import weights_for
from gateway.search.ranking import QueryVector
from gateway.search.replacement import NEIGHBOURS, subject_of

_ON_ITS_SUBJECT = 5


@dataclass(frozen=True)
class Neighbours:
    """A passage has the same place in each field."""

    seqs: list[int]
    vectors: Floats
    occurred: list[datetime]
    complete: bool
    """False if some passages still await their vectors."""


def nearest(tx: Transaction, corpus: Corpus, meaning: QueryVector, before: Memory | None) -> Neighbours:
    ids = np.sort(corpus.nearest(meaning.vector, NEIGHBOURS))
    if (subject := subject_of(meaning.vector, weights_for(meaning.embedder))) is not None:
        ids = np.union1d(ids, corpus.nearest(subject, _ON_ITS_SUBJECT))
    if before:
        ids = ids[ids < before.seq * PLACES]
    vectors, occurred = corpus.describe(ids, len(meaning.vector))
    return Neighbours(
        seqs=(ids // PLACES).tolist(),
        vectors=vectors,
        occurred=[moment(time) for time in occurred.tolist()],
        complete=not embeddings.waiting(tx, meaning.embedder.key, 1),
    )


def first_vector(corpus: Corpus, memory: Memory, dimensions: int) -> Floats:
    """The vector of the memory's first passage, which is all zeros if it has none."""
    vector: Floats = corpus.describe(np.array([memory.seq * PLACES]), dimensions)[0].sum(axis=0)
    return vector
