"""Ranks a repository's modules and definitions by name, by words and by meaning."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from functools import cached_property
from itertools import accumulate
from pathlib import PurePosixPath

import numpy as np

from gateway.codeindex import keywords
from gateway.codeindex.graph import ImportGraph
from gateway.codeindex.passages import plain_summary
from gateway.codeindex.records import Definition, DefinitionKind, Module
from gateway.models.embedder import Floats

_MEANING_SHARE = 0.55
_FROM_MEMBER, _FROM_FILE = 0.25, 0.15
# Enough that a name outranks any description.
_NAMED = 4
_LONGEST_NAME = 200


@dataclass(frozen=True)
class CodeQueryVector:
    vector: Floats
    floor: float


@dataclass(frozen=True)
class IndexedFile:
    """One file. Its places are the module and then each definition."""

    revision: int
    module: Module
    written_summary: str
    vectors: Floats | None
    """A row for each place, of zeros where there is none yet."""

    @property
    def summary(self) -> str:
        return self.written_summary or plain_summary(self.module)

    @cached_property
    def postings(self) -> keywords.Postings:
        return keywords.postings(self.module, self.summary)


@dataclass(frozen=True)
class Symbol:
    entry: IndexedFile
    definition: Definition | None


class Catalog:
    """One revision of a repository. It never changes, so threads share it."""

    def __init__(self, scope: str, revision: int, entries: Sequence[IndexedFile]) -> None:
        self.scope = scope
        self.revision = revision
        self.entries = entries
        self.places = [Symbol(entry, d) for entry in entries for d in (None, *entry.module.definitions)]
        self.starts = [0, *accumulate(1 + len(entry.module.definitions) for entry in entries)][:-1]

    @cached_property
    def graph(self) -> ImportGraph:
        return ImportGraph([entry.module for entry in self.entries])

    def users(self, place: Symbol) -> list[str]:
        path = place.entry.module.path
        return (
            self.graph.users(path, place.definition)
            if place.definition
            else self.graph.importers.get(path, [])
        )

    def in_context(self, scores: Floats) -> Floats:
        """A class does what its methods do, and a match counts for more in a file with a better one."""
        if not self.places:
            return scores
        best_member = scores.copy()
        np.maximum.at(best_member, self._owners, scores)
        scores = scores + _FROM_MEMBER * (best_member - scores)
        sizes = np.diff([*self.starts, len(scores)])
        best_in_file = np.repeat(np.maximum.reduceat(scores, self.starts), sizes)
        lifted: Floats = (scores + _FROM_FILE * (best_in_file - scores)) * (scores > 0) * self._prominence
        return lifted

    @cached_property
    def _prominence(self) -> Floats:
        return np.array([_prominence(place, len(self.users(place))) for place in self.places], np.float32)

    @cached_property
    def _owners(self) -> list[int]:
        """For each place, that of the class that holds it, or else its own."""
        owners = []
        for start, entry in zip(self.starts, self.entries, strict=True):
            numbered = list(enumerate(entry.module.definitions, start + 1))
            places = {definition.name: place for place, definition in numbered}
            owners += [start, *(places.get(definition.owner, place) for place, definition in numbered)]
        return owners

    def by_words(self, query: str) -> Floats:
        files = [(start, entry.postings) for start, entry in zip(self.starts, self.entries, strict=True)]
        return keywords.by_words(query, files, len(self.places))

    def cosines(self, meaning: CodeQueryVector) -> Floats:
        cosines = np.zeros(len(self.places), np.float32)
        for start, entry in zip(self.starts, self.entries, strict=True):
            if entry.vectors is not None:
                cosines[start : start + len(entry.vectors)] = entry.vectors @ meaning.vector
        return cosines

    def by_name(self, query: str) -> Floats:
        """1 for the very name or path, and less for a part, a misspelling or an abbreviation of one."""
        scores = np.zeros(len(self.places), np.float32)
        wanted = _squashed(query)
        if not wanted or len(wanted) > _LONGEST_NAME or len(query.split()) > 3:
            return scores
        likeness = {wanted: 1.0} if wanted in self._names else {}
        # A few plain words are a description, unless they spell a name.
        if len(query.split()) == 1 and len(wanted) > 2:
            for name in get_close_matches(wanted, self._names, n=20, cutoff=0.78):
                likeness.setdefault(name, 0.8 * SequenceMatcher(None, wanted, name).ratio())
            for name in self._names:
                if wanted in name:
                    likeness.setdefault(name, 0.3 + 0.4 * len(wanted) / len(name))
                elif not likeness.get(wanted) and _abbreviates(wanted, name):
                    likeness.setdefault(name, 0.4 * len(wanted) / len(name))
        for name, score in likeness.items():
            scores[self._names[name]] = np.maximum(scores[self._names[name]], score)
        for index in self._names.get(wanted, ()):
            definition = self.places[index].definition
            scores[index] += 0.2 * bool(
                definition and query.strip() in (definition.name, definition.short_name)
            )
        return scores

    @cached_property
    def _names(self) -> dict[str, list[int]]:
        names = defaultdict(list)
        for index, place in enumerate(self.places):
            if place.definition:
                forms = {place.definition.name, place.definition.short_name}
            else:
                path = PurePosixPath(place.entry.module.path)
                forms = {path.stem, *("/".join(path.parts[start:]) for start in range(len(path.parts)))}
            for form in set(map(_squashed, forms)):
                names[form].append(index)
        return dict(names)


def score(
    catalogs: Sequence[Catalog], query: str, meaning: CodeQueryVector | None, *, literal: bool = True
) -> Floats:
    """For the places of each catalog in turn, and 0 for no match. `literal` counts names and words."""
    total = np.zeros(sum(len(catalog.places) for catalog in catalogs), np.float32)
    if not total.size:
        return total
    if meaning:
        cosines = np.concatenate([catalog.cosines(meaning) for catalog in catalogs])
        # Cosines crowd together, so what counts is the lead over the usual one.
        usual = min(float(np.median(cosines[cosines != 0])) if cosines.any() else 0, cosines.max() - 0.05)
        total += _MEANING_SHARE * _scaled(np.where(cosines >= meaning.floor, cosines - usual, 0).clip(0))
    if literal:
        total += (1 - _MEANING_SHARE) * _scaled(np.concatenate([c.by_words(query) for c in catalogs]))
    parts = np.split(total, np.cumsum([len(catalog.places) for catalog in catalogs])[:-1])
    total = np.concatenate([c.in_context(part) for c, part in zip(catalogs, parts, strict=True)])
    return total + _NAMED * np.concatenate([c.by_name(query) for c in catalogs]) if literal else total


def _scaled(scores: Floats) -> Floats:
    return scores / max(float(scores.max()), 1e-9)


def _prominence(place: Symbol, users: int) -> float:
    """Someone who describes code most often wants a public class or function that is in use."""
    found = place.definition
    standing = 0.85 if found is None else (0.95 if found.owner else 1) * (0.87 if found.is_minor else 1)
    if found and (found.kind == DefinitionKind.CONSTANT or found.short_name.startswith("__")):
        standing *= 0.85
    return standing * (0.9 if place.entry.module.is_test else 1) + 0.02 * math.log1p(users)


def _squashed(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _abbreviates(short: str, name: str) -> bool:
    letters = iter(name)
    return name[:1] == short[0] and len(name) <= 3 * len(short) and all(letter in letters for letter in short)
