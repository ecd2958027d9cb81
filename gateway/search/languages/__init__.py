"""The languages that text analysis knows, and a guess at which of them a text is in.

Each is a TOML file here, named by its code. Its keys are the fields of `Language`.
"""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from gateway.search.folding import WORD, fold

LATIN = "a-zß-ɏ"
_FOLDER = Path(__file__).parent
_SURE = 2
"""One stop word proves nothing: "war", "son" and "hat" are English too."""


@dataclass(frozen=True, eq=False)
class Language:
    code: str
    script: str
    """Its alphabet, as the inside of a regular expression's character class."""
    stop_words: frozenset[str]
    """Folded."""
    dates: Mapping[str, Any]
    """The patterns that `dates.py` reads."""
    stemmer: str | None = None
    """Snowball's name for it."""
    letters: str = ""
    """Those that hint at it, among the languages of the Latin script."""
    name_endings: tuple[tuple[str, str], ...] = ()
    """Patterns for the case endings of a name, and what replaces each. The first that fits applies."""
    particles: str = ""
    """A pattern for grammar that is attached to words."""

    def writes(self, text: str) -> bool:
        """Whether its script occurs in a lower-case text."""
        return bool(_script(self.script).search(text))


@dataclass(frozen=True)
class Guess:
    likely: tuple[Language, ...] = ()
    """Those other than English whose stems are worth having."""
    stop_words: frozenset[str] = frozenset()
    """Those of the languages, other than English, that the text is surely in."""
    english: bool = False


@cache
def every() -> dict[str, Language]:
    codes = ["en", *sorted(path.stem for path in _FOLDER.glob("*.toml"))]
    return {code: _read(code) for code in codes}


def english() -> Language:
    return _read("en")


def written_in(text: str) -> list[Language]:
    """The languages whose script occurs in a lower-case text, English first."""
    return [language for language in every().values() if language.writes(text)]


def guess(text: str) -> Guess:
    """A script other than Latin names its language. Within Latin, stop words and letters are counted."""
    lower = text.lower()
    words = set(re.findall(WORD, fold(lower)))
    english = words & every()["en"].stop_words
    likely, scores = [], {}
    for language in written_in(lower):
        if language.script != LATIN:
            likely.append(language)
            continue
        stops = words & language.stop_words
        lettered = any(letter in lower for letter in language.letters)
        if stops - english or lettered:
            scores[language] = len(stops) + lettered
    best = max([len(english), *scores.values()])
    leading = [language for language, score in scores.items() if score == best]
    sure = likely + (leading if best >= max(_SURE, len(english) + 1) else [])
    stop_words = frozenset().union(*(language.stop_words for language in sure))
    return Guess((*likely, *leading), stop_words, bool(english) and len(english) == best)


@cache
def _script(letters: str) -> re.Pattern[str]:
    return re.compile(f"[{letters}]")


@cache
def _read(code: str) -> Language:
    fields: dict[str, Any] = {"script": LATIN, "dates": {}}
    fields |= tomllib.loads((_FOLDER / f"{code}.toml").read_text(encoding="utf-8"))
    fields["stop_words"] = frozenset(fold(fields["stop_words"]).casefold().split())
    return Language(code, **fields)
