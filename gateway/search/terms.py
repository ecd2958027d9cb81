"""Text analysis. Both engines index these terms as they are, so both find the same things.

A term holds only lower-case ASCII letters, digits and non-ASCII characters. ASCII punctuation is moved
to its full-width twin, which folded text never contains, so no term needs quoting in a query language.
"""

import re
import string
import unicodedata
from functools import cache, lru_cache

from gateway.domain.text import normalized
from gateway.search.stems import english_stem

STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be been before being both but by can could d did didn
    do does doesn doing don during each for from had has have having he her hers him his how i if in into is
    isn it its just ll m me might more most my no nor not of on or other our re s shall she should so some
    such t than that the their them then there these they this those to too us ve very was wasn we were what
    when where which while who whom whose why will with would you your""".split()  # noqa: SIM905
)

_LONGEST = 64
_FULL_WIDTH = {ord(mark): ord(mark) + 0xFEE0 for mark in string.punctuation}
_MARKS = frozenset(map(chr, _FULL_WIDTH.values()))
_PLAIN = str.maketrans(
    {"ı": "i", "ø": "o", "đ": "d", "ł": "l", "æ": "ae", "œ": "oe", "’": "'", "‘": "'", "“": '"', "”": '"'}
    | dict.fromkeys("‐–", "-")
)
# Accents of Latin, Greek and Cyrillic, and the optional vowel points of Hebrew and Arabic.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\ufe0f]")
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: a space does not end each word.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003134f"
)
# Python's \w leaves out the vowel signs of Indic scripts.
_WORD = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"
_CAMEL = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


def index_terms(text: str) -> tuple[list[str], int]:
    """A text's distinct terms, and its length in words that carry meaning."""
    words, common, literals, symbols = _analyse(text, singles=True)
    opening = [opening_term(words[0])] if words else []
    return list(dict.fromkeys([*words, *common, *literals, *symbols, *opening])), len(words)


def query_terms(text: str) -> list[str]:
    """Stop words count only when there is nothing else, and punctuation only when there is no word."""
    words, common, literals, symbols = _analyse(text, singles=False)
    pictures = [symbol for symbol in symbols if unicodedata.category(symbol) == "So"]
    return list(dict.fromkeys([*(words or common), *literals, *pictures] or symbols))


def names(text: str) -> list[str]:
    """The terms of the words that are written with a capital, in order."""
    capitalised = (word for word in re.findall(r"[^\W\d_]+", _fold(text)) if word[0].isupper())
    return [_stem(word.casefold()[:_LONGEST]) for word in capitalised if word.lower() not in STOP_WORDS]


def is_literal(term: str) -> bool:
    """Whether the term holds punctuation, as `c++` and `pol-358` do."""
    return not _MARKS.isdisjoint(term)


def is_prose(text: str) -> bool:
    if text.rstrip().endswith(("?", "？", "؟")):
        return True
    return any(len(word) > 1 and word in STOP_WORDS for word in text.lower().split())


def opening_term(term: str) -> str:
    """The mark of a text whose first word is `term`, which is most often what the text is about."""
    return "＾" + term


def _analyse(text: str, *, singles: bool) -> tuple[list[str], list[str], list[str], list[str]]:
    """Words, stop words, literal forms such as `c++` and `pol-358`, and other symbols."""
    words: list[str] = []
    common: list[str] = []
    literals: list[str] = []
    symbols: list[str] = []
    for token in _fold(text).split():
        if token.isascii() and token.isalpha():
            _add_word(token, words, common, literals)
            continue
        previous, joiner = "", ""
        for run, word, suffix, symbol in _pieces().findall(token):
            if run:
                pairs = [run[at : at + 2] for at in range(len(run) - 1)]
                words += pairs or [run]
                literals += run if singles else ""
                previous = ""
            elif word:
                _add_word(word, words, common, literals)
                if suffix:
                    literals.append(_literal(word + suffix))
                if previous and 0 < len(joiner) < 3 and (joiner + word).lower() != "'s":
                    literals.append(_literal(previous + joiner + word))
                previous, joiner = word, suffix
            else:
                symbols.append(_literal(symbol))
                joiner += symbol
    return words, common, literals, symbols


def _add_word(word: str, words: list[str], common: list[str], literals: list[str]) -> None:
    lower = word.casefold()
    if lower in STOP_WORDS:
        common.append(lower)
        if len(word) > 1 and word.isupper():  # US, IT, WHO, AND
            literals.append(_literal("!" + lower))
        return
    words.append(_stem(lower[:_LONGEST]))
    if word[1:] != lower[1:] and word.isascii() and len(parts := _CAMEL.findall(word[:_LONGEST])) > 1:
        literals += [_stem(part.lower()) for part in parts if len(part) > 2]


def _fold(text: str) -> str:
    if text.isascii():
        return text
    bare = _ACCENTS.sub("", normalized("NFKD", text))
    return normalized("NFC", bare).translate(_PLAIN)


def _literal(text: str) -> str:
    return text.casefold()[:_LONGEST].translate(_FULL_WIDTH)


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    return english_stem(word.translate(_PLAIN))


@cache
def _pieces() -> re.Pattern[str]:
    """Compiled on first use: its ranges take a while, and most commands search nothing."""
    return re.compile(rf"([{_UNSPACED}]+)|({_WORD})(\+\+|[#+](?!\w))?|([^\x00-\x20\x7f\ud800-\udfff])")
