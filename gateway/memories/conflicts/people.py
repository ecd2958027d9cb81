"""Tells whether two texts are about different people, in which case neither contradicts the other."""

import re
import tomllib
from functools import cache
from pathlib import Path

from gateway.memories.conflicts import lexicon

_OPENING_WORDS = 3
_OPENING_CHARACTERS = 4
"""In a script without spaces."""
_READ_CHARACTERS = 600
_WORD = re.compile(r"[^\W\d_]+")
_POSSESSIVE = re.compile("['’]s\\b")
_UNSPACED = "\u3040"
_NOT_NAMES = lexicon.FILLERS | lexicon.CHANGES | lexicon.NEGATIONS
_SELF = ("i", "user")


def different_people(one: str, other: str) -> bool:
    """Whether one opens with a relative or friend whom the other never mentions, or each with another name."""
    one, other = one[:_READ_CHARACTERS], other[:_READ_CHARACTERS]
    return _has_own_relative(one, other) or _has_own_relative(other, one) or _named_apart(one, other)


def _has_own_relative(text: str, other: str) -> bool:
    words = _WORD.findall(_POSSESSIVE.sub("", text))
    opening = " ".join(words[:_OPENING_WORDS])
    if max(opening, default="") >= _UNSPACED:
        opening = opening[:_OPENING_CHARACTERS]
    subject = _relatives(opening)
    # `Son Femi is at school`, and later `Femi has started university`.
    names = {word for word in words[1 : _OPENING_WORDS + 1] if word.istitle() and len(word) > 1}
    return bool(subject) and subject.isdisjoint(_relatives(other)) and names.isdisjoint(_WORD.findall(other))


def _named_apart(one: str, other: str) -> bool:
    """`Anna lives in Porto` and `Ben lives in Leeds`: two subjects of one verb."""
    first, second = (_WORD.findall(text)[:3] for text in (one, other))
    if len(first) < 3 or len(second) < 3 or first[0].lower() == second[0].lower():
        return False
    names = [words[0].istitle() and words[0].lower() not in _NOT_NAMES for words in (first, second)]
    selves = [words[0].lower() in _SELF for words in (first, second)]
    if not (all(names) or (any(names) and any(selves))) or not first[1].islower():
        return False
    # `Ben has taken over from Anna` is about both.
    if (names[0] and first[0] in _WORD.findall(other)) != (names[1] and second[0] in _WORD.findall(one)):
        return False
    verb, following = (lexicon.stem(word.lower()) for word in first[1:])
    # What only one holds at a time, as in `Anna leads it`, can pass to another.
    if verb != lexicon.stem(second[1].lower()) or {verb, following} & lexicon.SOLE:
        return False
    alike = following == lexicon.stem(second[2].lower()) and not _NOT_NAMES.issuperset(first[1:])
    return (
        alike
        or (verb in lexicon.VERBS and first[1].rstrip("s") == second[1].rstrip("s"))
        or first[2] == second[0]
    )


def _relatives(text: str) -> set[str]:
    spaced, unspaced = _relations()
    found = {spaced[word] for word in _WORD.findall(text.lower()) if word in spaced}
    return found | {relation for word, relation in unspaced.items() if word in text}


@cache
def _relations() -> tuple[dict[str, str], dict[str, str]]:
    """The relation that each word names: for scripts with spaces, and for those without."""
    listed = tomllib.loads(Path(__file__).with_name("people.toml").read_text(encoding="utf-8"))
    words = {word: relation for relation, text in listed.items() for word in text.split()}
    unspaced = {word: relation for word, relation in words.items() if word >= _UNSPACED}
    return {word: relation for word, relation in words.items() if word not in unspaced}, unspaced
