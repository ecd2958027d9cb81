"""A sentence reduced to what the conflict rules compare: its terms, their roles, and what it denies."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from gateway.memories.conflicts import lexicon
from gateway.memories.conflicts.lexicon import stem
from gateway.memories.conflicts.values import read_values

WORD, NAME, LITERAL = "word", "name", "literal"

# A long document is checked by its opening, so that no write waits on this.
READ_CHARACTERS = 4000
_READ_SENTENCES = 24

_IDEOGRAPH = "\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W{_IDEOGRAPH}]"
_TOKEN = re.compile(
    rf"ない|ません|[{_IDEOGRAPH}]|(?:~?/|-(?=\d))?{_LETTER}+(?:(?:[-./@]|://|(?<=\d)[:,](?=\d)){_LETTER}+)*[+#%]*|[,;:=%]"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_REWORDINGS = {
    "can't": "will not",
    "won't": "will not",
    "n't": " not",
    "no longer": "not",
    "gave up": "stopped",
    "given up": "stopped",
    "called": "named",
    "instead of": ", not",
    "rather than": ", not",
    "not only": "",
    "after all": "",
    "as well": "too",
}
# What matches here and is not listed above is dropped.
_REWORDED = re.compile(
    rf"\b(?:{'|'.join(_REWORDINGS)})\b|n't\b|'(?:s|m|re|ve|ll|d)\b|\[REDACTED:[^\]]{{0,60}}\]", re.IGNORECASE
)
_SPEAKER = re.compile(r"([A-Z]\w{0,30}): (?=[A-Z].{0,80}?(?: [a-z]|[,!]))")
_NAMES_TOO = ("A", "D", "Go", "IT", "Make", "US")
_LITERAL = re.compile(r"[\d/@_.]")
_CLAUSE_ENDS = frozenset(
    {",", ";", "and", "but", "because", "so", "while", "although", "unless", "if", "when"}
)


class Term(NamedTuple):
    key: str
    kind: str
    """WORD, NAME, LITERAL, or a value's kind."""
    lead: str
    """The word before it, articles aside."""
    in_subject: bool
    denied: bool
    opposite: bool = False
    """Whether it names the opposite of its key, as `disabled` does of `enabled`."""

    @property
    def is_value(self) -> bool:
        return self.kind not in (WORD, NAME, LITERAL)


@dataclass(frozen=True)
class Statement:
    terms: dict[str, Term]
    """By key, in the order written."""
    words: frozenset[str]
    topic: frozenset[str]
    """The keys of the terms that are not values, with one key for a family of alternatives."""
    speaker: str | None
    """Who says it, in a line of a transcript."""

    @property
    def wording(self) -> tuple[object, ...]:
        """Equal for two statements that the rules cannot tell apart."""
        return self.speaker, *self.terms.values()

    @property
    def announces_change(self) -> bool:
        return not self.words.isdisjoint(lexicon.CHANGES)


def statements(text: str) -> tuple[Statement, ...]:
    return _statements(text[:READ_CHARACTERS])


# Each write is compared with its neighbours, and the next write often has the same ones.
@lru_cache(maxsize=256)
def _statements(text: str) -> tuple[Statement, ...]:
    text = unicodedata.normalize("NFKC", text).replace("’", "'")
    text = _REWORDED.sub(lambda found: _REWORDINGS.get(found[0].lower(), ""), text)
    speaker = None
    if label := _SPEAKER.match(text):
        speaker, text = label[1], text[label.end() :]
    sentences = [part for part in _SENTENCE_END.split(text) if part.strip() and not part.endswith("?")]
    parsed = (_statement(_TOKEN.findall(sentence), speaker) for sentence in sentences[:_READ_SENTENCES])
    return tuple(statement for statement in parsed if statement.topic)


def _statement(tokens: list[str], speaker: str | None) -> Statement:
    words = [token.lower() for token in tokens]
    terms: dict[str, Term] = {}
    for term in _terms(tokens, words):
        terms.setdefault(term.key, term)
    topic = frozenset(lexicon.FAMILIES.get(key, key) for key, term in terms.items() if not term.is_value)
    return Statement(terms, frozenset(words), topic, speaker)


def _terms(tokens: list[str], words: list[str]) -> Iterator[Term]:
    verb, denied = _verb(tokens, words), _denied(words)
    at, lead = 0, ""
    while at < len(words):
        word = words[at]
        role = (lead, at < verb, denied[at])
        values, taken = read_values(words, at)
        for value in values:
            kind = f"label {value.key}" if lead in lexicon.LABELS and value.kind == "number" else value.kind
            yield Term(f"{value.kind}:{value.key}", kind, *role)
        if word == "on" and _is_switched_on(words, at):
            yield Term(stem("enable"), WORD, *role)
        elif not values and (not _is_empty(word) or (at > 0 and tokens[at] in _NAMES_TOO)):
            key, opposite = lexicon.QUALITIES.get(stem(word), (stem(word), False))
            yield Term(key, _kind(tokens[at], at < verb or at > 0), *role, opposite)
        if word not in ("the", "now"):
            lead = "a" if word == "an" else word
        at += max(taken, 1)


@lru_cache(maxsize=20_000)
def _is_empty(word: str) -> bool:
    return (
        word in lexicon.FILLERS
        or word in _CLAUSE_ENDS
        or word in lexicon.NEGATIONS
        or word in lexicon.ENDINGS
        or (word in lexicon.CHANGES and word not in ("increased", "decreased"))
        or _is_among(word, lexicon.GENERIC_VERBS)
    )


def _is_among(word: str, verbs: frozenset[str]) -> bool:
    """`scheduler` has the stem of `schedule`, but is no verb."""
    noun = word.removesuffix("s").endswith(("er", "or", "ion")) and stem(word) != word.removesuffix("s")
    return stem(word) in verbs and not noun


def _is_switched_on(words: list[str], at: int) -> bool:
    """Whether this `on` is the opposite of `off`."""
    return (
        at == len(words) - 1
        or words[at - 1] in ("turn", "turned", "switched")
        or words[at + 1] in lexicon.PREPOSITIONS
    )


def _kind(token: str, may_be_name: bool) -> str:
    if _LITERAL.search(token) or (token[0].islower() and not token.islower()):
        return LITERAL
    return NAME if may_be_name and token[0].isupper() else WORD


def _verb(tokens: list[str], words: list[str]) -> int:
    """Where the subject ends. An order such as `Use tabs` has none."""
    if not words or words[0] in lexicon.PRONOUNS or words[0] in lexicon.NEGATIONS or words[0] == "always":
        return 0
    clause = next((at for at, word in enumerate(words) if word in _CLAUSE_ENDS and at > 1), len(words))
    for at in range(clause):
        if words[at] in lexicon.AUXILIARIES:
            return at
    plain = [
        at for at in range(1, clause) if tokens[at].islower() and words[at - 1] not in ("the", "a", "my")
    ]
    if _is_among(words[0], lexicon.VERBS):
        return 0
    known = (at for at in plain if _is_among(words[at], lexicon.VERBS) or words[at] in lexicon.CHANGES)
    inflected = (at for at in plain if words[at].endswith(("s", "ed")) and not read_values(words, at - 1)[0])
    return min(next(known, clause), next(inflected, clause)) % clause or 1


def _denied(words: list[str]) -> list[bool]:
    """For each word, whether the sentence says that it does not hold."""
    denied = [False] * len(words)
    changing = not lexicon.CHANGES.isdisjoint(words) and "to" in words
    preferring = any(word.startswith("prefer") for word in words)
    start, negative, replaced = 0, False, False
    for at, word in enumerate([*words, ","]):
        if word in _CLAUSE_ENDS:
            if negative:
                denied[start:at] = [True] * (at - start)
            start, negative, replaced = at, False, False
        elif word == "without" or (word == "over" and preferring) or (word == "from" and changing):
            replaced = True
        elif word in lexicon.NEGATIONS or word in lexicon.ENDINGS:
            negative = not negative or word in lexicon.NEGATIONS
        else:
            replaced = replaced and word != "to"
            denied[at] = replaced
    return denied
