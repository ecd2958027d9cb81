"""Finds the likely conflicts among many memories, with a bounded amount of work for each sentence."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import nlargest
from typing import NamedTuple

from gateway.domain.scopes import ancestry
from gateway.memories.conflicts.rules import conflict, disagreement
from gateway.memories.conflicts.statements import Statement, statements
from gateway.memories.sketches import Sketch
from gateway.search.overlap import likely_pairs

_RIVALS = 4
_RAREST_KEYS = 6
_LATEST_FOR_A_KEY = 20


class _Sentence(NamedTuple):
    claim: int
    """The place of its memory among those given."""
    statement: Statement
    keys: set[str]


class _Scope:
    """The sentences of one scope's own memories, oldest first."""

    def __init__(self, claims: Sequence[Sketch], places: Sequence[int]) -> None:
        # Boilerplate that many memories repeat is compared once, as the newest one's.
        unique = {one.wording: (at, one) for at in places for one in statements(claims[at].opening)}
        ordered = sorted(unique.values(), key=lambda sentence: sentence[0])
        self.sentences = [_Sentence(at, one, _keys(one)) for at, one in ordered]
        self._holders: defaultdict[str, list[int]] = defaultdict(list)

    def pairs(self) -> Iterator[tuple[_Sentence, _Sentence]]:
        for earlier, later in likely_pairs([one.keys for one in self.sentences], _RIVALS):
            yield self.sentences[earlier], self.sentences[later]

    def rivals(self, other: _Sentence) -> list[_Sentence]:
        """Those that share the most with a sentence of a scope below."""
        if not self._holders:
            for at, one in enumerate(self.sentences):
                for key in one.keys:
                    self._holders[key].append(at)
        held = sorted((self._holders[key] for key in sorted(other.keys) if key in self._holders), key=len)
        near = {at for holders in held[:_RAREST_KEYS] for at in holders[-_LATEST_FOR_A_KEY:]}
        best = nlargest(_RIVALS, [(len(other.keys & self.sentences[at].keys), at) for at in near])
        return [self.sentences[at] for _, at in best]


def likely_conflicts(claims: Sequence[Sketch]) -> Iterator[tuple[str, str]]:
    """The ids of the pairs that the rules flag, among memories given oldest first. They are matched by sentence."""
    places: defaultdict[str, list[int]] = defaultdict(list)
    for at, claim in enumerate(claims):
        places[claim.scope].append(at)
    scopes = {name: _Scope(claims, own) for name, own in places.items()}
    for name, scope in scopes.items():
        above = [scopes[one] for one in ancestry(name)[:-1] if one in scopes]
        across = (
            (one, rival) if one.claim < rival.claim else (rival, one)
            for parent in above
            for one in scope.sentences
            for rival in parent.rivals(one)
        )
        flagged = {
            (old.claim, new.claim): None
            for old, new in (*across, *scope.pairs())
            if disagreement([old.statement], [new.statement])
        }
        for earlier, later in flagged:
            if conflict(claims[earlier].opening, claims[later].opening):
                yield claims[earlier].id, claims[later].id


def _keys(statement: Statement) -> set[str]:
    """Its words, and its whole topic and subject, which are rare even where every word is common."""
    subject = [key for key, term in statement.terms.items() if term.in_subject]
    return {*statement.topic, "=" + " ".join(sorted(statement.topic)), "^" + " ".join(sorted(subject))}
