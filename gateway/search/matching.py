"""Finds the passages that hold a query's words: as typed, inflected, completed or nearly spelt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Protocol, runtime_checkable

import numpy as np

from gateway.search.corpus import Corpus, Floats, Integers, Matches
from gateway.search.terms import QueryWord, is_literal, is_prose, query_words

_WORDS = 64
_CORRECTED_WORDS = 4
_CORRECTIONS = 8
_CORRECTED_WEIGHT = 0.7
_OPENING = 2
"""A correction keeps this many first letters, so that only a small part of the vocabulary is read."""
_LONGEST_ENDING = 4
_LETTERS_AN_EDIT = 5


@runtime_checkable
class Vocabulary(Protocol):
    """A corpus that can list its terms. Only in such a one are words corrected."""

    def terms_starting(self, opening: str) -> list[str]:
        """These may include terms that no passage inside the filter holds."""


@dataclass(frozen=True)
class WordMatches:
    terms: list[str]
    """One for each word of the query: its own, or its best correction."""
    weights: Floats
    """1 for each word, or less if it was corrected."""
    found: Matches
    """The holders of each word in any of its forms, and then those of each extra term."""


@dataclass(frozen=True)
class _Lengths:
    """How many letters a word needs before each kind of correction applies."""

    completed: int
    one_edit: int
    two_edits: int


_KEYWORDS = _Lengths(completed=4, one_edit=5, two_edits=9)
# Most words of a sentence that no passage holds are spelt rightly, and short ones have many neighbours.
_PROSE = _Lengths(completed=6, one_edit=7, two_edits=11)


def match(corpus: Corpus, text: str, extra: Sequence[str] = ()) -> WordMatches:
    """A word is corrected only if no passage holds it, and only to words that some passage does."""
    words = query_words(text)[:_WORDS]
    forms = [[word.term, *word.stems] for word in words] + [[term] for term in extra]
    found, weights = _holders(corpus, forms), np.ones(len(words), np.float32)
    missing = [at for at, word in enumerate(words) if word.typed and not len(found.holders[at])]
    if missing and isinstance(corpus, Vocabulary):
        lengths = _PROSE if is_prose(text) else _KEYWORDS
        long_enough = (at for at in missing if len(words[at].typed or "") >= lengths.completed)
        for at in islice(long_enough, _CORRECTED_WORDS):
            if corrections := _held(corpus, _similar(corpus, words[at], lengths)):
                forms[at], weights[at] = corrections, _CORRECTED_WEIGHT
        if (weights < 1).any():
            found = _holders(corpus, forms)
    return WordMatches([terms[0] for terms in forms[: len(words)]], weights, found)


def _holders(corpus: Corpus, forms: list[list[str]]) -> Matches:
    found = corpus.matches([term for terms in forms for term in terms])
    holders = iter(found.holders)
    return replace(found, holders=[_union(list(islice(holders, len(terms)))) for terms in forms])


def _union(holders: list[Integers]) -> Integers:
    held = [places for places in holders if len(places)] or holders[:1]
    if len(held) == 1:
        return held[0]
    # A stable sort merges the sorted runs. np.unique hashes, which is far slower on a large index.
    merged: Integers = np.sort(np.concatenate(held), kind="stable")
    return merged.compress(np.append(True, merged[1:] != merged[:-1]))


def _similar(vocabulary: Vocabulary, word: QueryWord, lengths: _Lengths) -> list[str]:
    """The terms that the word may have been meant for, the nearest first."""
    # Imported here, since most queries need no correction.
    from rapidfuzz.distance import OSA

    typed = word.typed or word.term
    edits = (len(typed) >= lengths.one_edit) + (len(typed) >= lengths.two_edits)
    # A long word can have a short stem, which is one edit from many others.
    stem_edits = min(edits, len(word.term) // _LETTERS_AN_EDIT)
    similar = []
    for term in vocabulary.terms_starting(typed[:_OPENING]):
        from_typed, from_stem = OSA.distance(typed, term), OSA.distance(word.term, term)
        # Terms are stems, so a slip in a word's ending leaves its term as the beginning of what was typed.
        slipped = typed.startswith(term) and len(term) >= max(lengths.one_edit, len(typed) - _LONGEST_ENDING)
        # Stems that differ in one letter, as `regard` and `reward` do, are most often two real words.
        replaced = len(term) == len(word.term) and sorted(term) != sorted(word.term)
        near = from_typed <= edits or (from_stem <= stem_edits and not replaced)
        if (near or slipped or term.startswith(typed)) and not is_literal(term):
            similar.append((min(from_typed, from_stem), term))
    return [term for _, term in sorted(similar)]


def _held(corpus: Corpus, terms: list[str]) -> list[str]:
    """The first few that the caller may read. Limiting before this would let others' words crowd them out."""
    held: list[str] = []
    for start in range(0, len(terms), _CORRECTIONS):
        batch = terms[start : start + _CORRECTIONS]
        held += [
            term for term, places in zip(batch, corpus.matches(batch).holders, strict=True) if len(places)
        ]
        if len(held) >= _CORRECTIONS:
            break
    return held[:_CORRECTIONS]
