"""Folds the characters that a reader could take for those of a `memory` tag, such as small capitals."""

import json
import re
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files

QUOTE = "«"
"""What a mark folds to if it resembles `<` less closely, and has uses of its own, as `≤` and `《` have."""

_NAMED_LETTER = re.compile(r"(?:LATIN|INDICATOR|MODIFIER).* (?:LETTER|CAPITAL|SMALL) ([MEORY])(?: WITH .*)?$")
_NAMED_OPENER = re.compile(r"LESS-THAN|PRECEDES|LEFT.*(?:ANGLE|ARROWHEAD)")
_NAMED_SLASH = re.compile(r"SOLIDUS|SLASH|DIAGONAL")


def fold(text: str) -> str:
    """Replace each such character by the ASCII one, and each that is not seen by a space. Positions hold."""
    if text.isascii():
        return text
    return text.translate({ord(one): _folded(one) for one in set(text) if not one.isascii()})


@lru_cache(maxsize=8192)
def _folded(character: str) -> str:
    base = unicodedata.normalize("NFKD", character)[0]
    for form in (character, base, base.upper(), base.lower()):
        if form in _confusables():
            return _confusables()[form]
    name = unicodedata.name(character, "")
    if letter := _NAMED_LETTER.search(name):
        return letter[1].lower()
    if unicodedata.category(character)[0] in "CMZ":
        return " "
    if _NAMED_OPENER.search(name):
        return QUOTE if re.search("DOUBLE|EQUAL", name) else "<"
    return "/" if _NAMED_SLASH.search(name) else character


@cache
def _confusables() -> dict[str, str]:
    """From Unicode's confusables (UTS 39). The library's own module would keep the whole table in memory."""
    table = json.loads(files("confusable_homoglyphs").joinpath("confusables.json").read_bytes())
    meant = {"rn": "m", "ʍ": "m", "❬": "<", "\\": "/"} | {one: one.lower() for one in "</meoryMEORY"}
    alike = {one["c"].strip("\u200e"): plain for key, plain in meant.items() for one in table[key]}
    return alike | meant
