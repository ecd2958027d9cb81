"""Text analysis. Both engines index these terms as they are, so both find the same things.

Every word has a main term, which does not depend on the language around it: its folded, English stem. A word
of a text in another language also has that language's stems, marked with its code. A wrong guess at a
language so loses no match.

A term holds only lower-case ASCII letters, digits and non-ASCII characters. ASCII punctuation is moved
to its full-width twin, which folded text never contains, so no term needs quoting in a query language.
"""

import re
import string
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from functools import cache, lru_cache

from gateway.domain.text import normalized
from gateway.search import languages
from gateway.search.folding import PLAIN, UNSPACED, WORD, fold
from gateway.search.languages import LATIN, Guess, Language
from gateway.search.segments import segments
from gateway.search.stems import english_stem, stems

VERSION = 2
"""Raise it when `index_terms` changes what it gives. Stores then analyse their text again."""
STOP_WORDS = languages.english().stop_words

_LONGEST = 64
_UNPLACED_WORDS = 8
"""So many words of a query may be tried in every language."""
_FULL_WIDTH = {ord(mark): ord(mark) + 0xFEE0 for mark in string.punctuation}
_MARKS = frozenset(map(chr, _FULL_WIDTH.values()))
_CAMEL = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


@dataclass(frozen=True)
class QueryWord:
    term: str
    stems: tuple[str, ...] = ()
    """Terms of other languages that count as the same word."""
    typed: str | None = None
    """The folded word, if it is of letters only and so may be misspelt."""


def index_terms(text: str, labels: str = "") -> tuple[list[str], int]:
    """A text's distinct terms, and its length in words that carry meaning. `labels` add only terms."""
    guess = languages.guess(text)
    found, labelled = _Analysis(text, guess, indexing=True), _Analysis(labels, guess, indexing=True)
    opening = [opening_term(found.words[0])] if found.words else []
    foreign = _foreign_terms(text, guess.likely, guess.stop_words)
    if labels:
        foreign += _foreign_terms(labels, {*guess.likely, *languages.guess(labels).likely}, frozenset())
    return list(dict.fromkeys([*found.every(), *labelled.every(), *foreign, *opening])), len(found.words)


def query_terms(text: str) -> list[str]:
    """The main terms. Stop words count only when there is nothing else, and punctuation when there is no word."""
    return _Analysis(text, languages.guess(text), indexing=False).wanted()


def query_words(text: str) -> list[QueryWord]:
    """Each of `query_terms`, with the other forms that it may be stored in."""
    guess = languages.guess(text)
    terms = _Analysis(text, guess, indexing=False).wanted()
    latin = [language for language in languages.every().values() if language.script == LATIN]
    others: defaultdict[str, list[str]] = defaultdict(list)
    typed, unplaced = {}, 0
    for word in dict.fromkeys(_spelled_words(text)):
        lower = fold(word).casefold()[:_LONGEST]
        if (term := _stem(lower)) not in terms:
            continue
        if re.fullmatch(WORD, lower) and not any(letter.isdigit() for letter in lower):
            typed[term] = lower.translate(PLAIN)
        tried = [*guess.likely]
        # A few bare keywords show no language, and a name keeps its own in an English question.
        plain_english = guess.english and word.isascii() and word.islower()
        if not (guess.stop_words or plain_english) and (unplaced := unplaced + 1) <= _UNPLACED_WORDS:
            tried += latin
        others[term] += [stem for language in tried for stem in _marked_stems(language, word, True)]
    return [QueryWord(term, tuple(dict.fromkeys(others[term])), typed.get(term)) for term in terms]


def names(text: str) -> list[str]:
    """The terms of the words that are written with a capital, in order."""
    common = STOP_WORDS | languages.guess(text).stop_words
    capitalised = (word for word in re.findall(r"[^\W\d_]+", fold(text)) if word[0].isupper())
    return [_stem(word.casefold()[:_LONGEST]) for word in capitalised if word.casefold() not in common]


def is_literal(term: str) -> bool:
    """Whether the term holds punctuation, as `c++` and `pol-358` do."""
    return not _MARKS.isdisjoint(term)


def is_prose(text: str) -> bool:
    """Whether the text is surely in a language, and not keywords or random letters."""
    if text.rstrip().endswith(("?", "？", "؟")) or languages.guess(text).stop_words:
        return True
    return any(len(word) > 1 and word in STOP_WORDS for word in text.lower().split())


def opening_term(term: str) -> str:
    """The mark of a text whose first word is `term`, which is most often what the text is about."""
    return "＾" + term


@dataclass
class _Analysis:
    text: str
    guess: Guess
    indexing: bool
    words: list[str] = field(default_factory=list)
    common: list[str] = field(default_factory=list)
    """Stop words."""
    literals: list[str] = field(default_factory=list)
    """Forms such as `c++` and `pol-358`, and the parts of words."""
    symbols: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for token in fold(self.text).split():
            if token.isascii() and token.isalpha():
                self._add_word(token)
            else:
                self._add_pieces(token)

    def every(self) -> list[str]:
        return [*self.words, *self.common, *self.literals, *self.symbols]

    def wanted(self) -> list[str]:
        pictures = [symbol for symbol in self.symbols if unicodedata.category(symbol[0]) == "So"]
        return list(dict.fromkeys([*(self.words or self.common), *self.literals, *pictures] or self.symbols))

    def _add_pieces(self, token: str) -> None:
        previous, joiner = "", ""
        for run, word, suffix, symbol in _pieces().findall(token):
            if run:
                self._add_run(run)
                previous = ""
            elif word:
                self._add_word(word)
                if suffix:
                    self.literals.append(_literal(word + suffix))
                if previous and 0 < len(joiner) < 3 and not self._is_grammar(previous, joiner, word):
                    self.literals.append(_literal(previous + joiner + word))
                previous, joiner = word, suffix
            else:
                self.symbols.append(_literal(symbol))
                joiner += symbol

    def _is_grammar(self, previous: str, joiner: str, word: str) -> bool:
        """Whether the pair is like `Lena's` or `j'habite`, which a query does not mean literally."""
        foreign = self.guess.stop_words
        elided = joiner == "'" and previous.casefold() in foreign
        inverted = joiner == "-" and word.casefold() in foreign
        return (joiner + word).lower() == "'s" or (not self.indexing and (elided or inverted))

    def _add_run(self, run: str) -> None:
        """Where no space ends a word, each pair of characters stands for one."""
        if self.indexing:
            self.words += _pairs(run)
            self.literals += run
        else:
            self.words += [pair for part in segments(run, self.guess.likely) for pair in _pairs(part)]
            self.common += _pairs(run)

    def _add_word(self, word: str) -> None:
        lower, acronym = word.casefold(), len(word) > 1 and word.isupper()
        if lower in STOP_WORDS:
            self.common.append(lower)
            if acronym:  # US, IT, WHO, AND
                self.literals.append(_literal("!" + lower))
        elif lower in self.guess.stop_words and not acronym:
            self.common.append(_stem(lower))
        else:
            self.words.append(_stem(lower[:_LONGEST]))
            if word[1:] != lower[1:] and word.isascii() and len(parts := _CAMEL.findall(word[:_LONGEST])) > 1:
                self.literals += [_stem(part.lower()) for part in parts if len(part) > 2]


def _foreign_terms(text: str, likely: Iterable[Language], stop_words: Set[str]) -> list[str]:
    stemmed = sorted((language for language in likely if language.stemmer), key=lambda one: one.code)
    words = dict.fromkeys(_spelled_words(text)) if stemmed else {}
    return [
        stem
        for word in words
        if fold(word).casefold() not in stop_words
        for language in stemmed
        for stem in _marked_stems(language, word, word[0].isupper())
    ]


@lru_cache(maxsize=20_000)
def _marked_stems(language: Language, word: str, name: bool) -> tuple[str, ...]:
    lower = word.replace("İ", "i").lower()[:_LONGEST]
    if len(lower) < 3 or not language.writes(lower[0]):
        return ()
    return tuple(f"§{language.code}{stem}"[:_LONGEST] for stem in stems(language, lower, name=name))


def _spelled_words(text: str) -> list[str]:
    """The words with their accents, which stemmers need."""
    return re.findall(WORD, re.sub("[\u0301\u064b-\u0652]", "", normalized("NFKC", text)))


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)] or [run]


def _literal(text: str) -> str:
    return text.casefold()[:_LONGEST].translate(_FULL_WIDTH)


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    return english_stem(word.translate(PLAIN))


@cache
def _pieces() -> re.Pattern[str]:
    """Compiled on first use: its ranges take a while, and most commands search nothing."""
    return re.compile(rf"([{UNSPACED}]+)|({WORD})(\+\+|[#+](?!\w))?|([^\x00-\x20\x7f\ud800-\udfff])")
