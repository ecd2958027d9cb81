"""Stems, by Snowball: in C where PyStemmer is installed, and otherwise in Python."""

import re

import snowballstemmer

from gateway.search.folding import PLAIN, fold
from gateway.search.languages import Language

_SHORTEST_NAME = 3


def english_stem(word: str) -> str:
    return _snowball("english", word)


def stems(language: Language, word: str, *, name: bool) -> list[str]:
    """The folded stems of a lower-case word that still has its accents.

    Snowball takes the end of many a name for a verb's, so a `name` is also kept whole, and without
    just its case ending.
    """
    found = [_plain(_snowball(language.stemmer, word))] if language.stemmer else []
    if name and language.stemmer:
        found += [_plain(word), _without_case_ending(language, _plain(word))]
    return [stem for stem in dict.fromkeys(found) if stem]


def _without_case_ending(language: Language, name: str) -> str:
    for ending, replacement in language.name_endings:
        if (bare := re.sub(ending, replacement, name)) != name and len(bare) >= _SHORTEST_NAME:
            return bare
    return name


def _plain(word: str) -> str:
    return re.sub(r"[\s\x00-/:-@\[-`{-\x7f]", "", fold(word).casefold().translate(PLAIN))


def _snowball(algorithm: str, word: str) -> str:
    # A stemmer must not be shared between threads, and costs little to make.
    return str(snowballstemmer.stemmer(algorithm).stemWord(word))
