"""Scores a repository's modules and definitions by the words of a query, with BM25F."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from functools import lru_cache
from itertools import pairwise
from pathlib import PurePosixPath

import numpy as np

from gateway.codeindex.passages import members, words
from gateway.codeindex.records import Module, first_sentence
from gateway.models.embedder import Floats
from gateway.search.terms import STOP_WORDS, query_terms


class Field(Enum):
    """What a term in it is worth, and its usual length."""

    NAME = 1.5, 3
    SUMMARY = 2.0, 7
    DOC = 1.0, 25
    PLACE = 0.7, 6
    SURROUNDINGS = 0.5, 12
    USES = 1.0, 20
    WORDS = 0.7, 15
    MEMBERS = 0.4, 40


_SATURATION, _LENGTH_EFFECT = 1.0, 0.5
_SHORTENED = 0.5
_MOST_TERMS = 64

Postings = Mapping[str, Sequence[tuple[int, float]]]
"""For each term, the places in one file that hold it and how densely."""


def postings(module: Module, summary: str) -> Postings:
    found = defaultdict(list)
    for place, fields in enumerate(_fields(module, summary)):
        density: dict[str, float] = defaultdict(float)
        for field, text in fields.items():
            weight, usual = field.value
            counts = Counter(term for word in words(text).split() for term in _terms(word))
            length = 1 - _LENGTH_EFFECT + _LENGTH_EFFECT * counts.total() / usual
            for term, count in counts.items():
                density[term] += weight * count / length
        for term, amount in density.items():
            found[term].append((place, amount))
    return found


def by_words(query: str, files: Sequence[tuple[int, Postings]], places: int) -> Floats:
    """`files` holds each file's first place and its postings."""

    def matches(term: str) -> Floats:
        density = np.zeros(places, np.float32)
        for start, held in files:
            for place, amount in held.get(term, ()):
                density[start + place] = amount
        return density

    scores = np.zeros(places, np.float32)
    for forms in _wanted(query):
        density = sum((share * matches(form) for form, share in forms.items()), np.zeros_like(scores))
        holders = np.count_nonzero(density)
        scores += math.log(1 + (places - holders + 0.5) / (holders + 0.5)) * density / (density + _SATURATION)
    return scores


def _wanted(query: str) -> list[dict[str, float]]:
    """Each term, with the other ways in which code writes it: `env` for environment, `threadpool` for thread pool."""
    said = words(query).split()[:_MOST_TERMS]
    wanted: dict[str, dict[str, float]] = {}
    for word in said:
        for term in _terms(word):
            shortened = {word[:end]: _SHORTENED for end in range(3, min(len(word) - 2, 7))}
            wanted[term] = shortened | {term: 1.0}
    for first, second in pairwise(said):
        for joined in _terms(first + second):
            for term in (*_terms(first), *_terms(second)):
                wanted[term][joined] = 1.0
    return list(wanted.values())


@lru_cache(maxsize=50_000)
def _terms(word: str) -> tuple[str, ...]:
    return () if word in STOP_WORDS else tuple(query_terms(word))


def _fields(module: Module, summary: str) -> Iterator[dict[Field, str]]:
    path, owned = PurePosixPath(module.path), members(module)
    docs = {definition.name: first_sentence(definition.doc) for definition in module.definitions}
    about = first_sentence(module.doc)
    yield {
        Field.NAME: path.stem,
        Field.SUMMARY: summary,
        Field.DOC: module.doc,
        Field.PLACE: str(path.parent),
    }
    for definition in module.definitions:
        inner = owned.get(definition.name, ())
        yield {
            Field.NAME: definition.short_name,
            Field.SUMMARY: first_sentence(definition.doc),
            Field.DOC: definition.doc,
            Field.PLACE: f"{definition.owner} {path.with_suffix('')}",
            Field.SURROUNDINGS: f"{docs.get(definition.owner, '')} {about}",
            Field.USES: definition.uses,
            Field.WORDS: definition.words,
            Field.MEMBERS: " ".join(f"{m.short_name} {m.uses} {m.words}" for m in inner),
        }
