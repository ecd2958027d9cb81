"""Whether two texts are likely to disagree. A heuristic, so it only ever flags.

Two sentences conflict when they say the same thing but for one difference that matters: a value, a name,
a negation or an opposite. A second difference usually means that they are about different things.
"""

from collections.abc import Sequence
from enum import StrEnum
from itertools import takewhile

from gateway.domain.records import Memory, MemoryType, Status
from gateway.domain.scopes import within
from gateway.memories.conflicts import lexicon
from gateway.memories.conflicts.people import different_people
from gateway.memories.conflicts.statements import LITERAL, NAME, WORD, Statement, Term, statements
from gateway.memories.conflicts.values import DATE_KINDS

# Work items, manuals and headings assert nothing.
CLAIMS = tuple(
    type
    for type in MemoryType
    if type not in (MemoryType.TODO, MemoryType.ISSUE, MemoryType.GUIDE, MemoryType.SECTION)
)


class Reason(StrEnum):
    NUMBER = "a changed number"
    DATE = "a changed date or time"
    NAME = "a changed name"
    VALUE = "a changed value"
    NEGATION = "a negation"
    OPPOSITE = "an opposite word"


def may_conflict(old: Memory, type: MemoryType, scope: str) -> bool:
    """Two projects may differ, and a project may depart from what is global. So may a temporary fact."""
    return (
        old.status is Status.ACTIVE
        and not old.valid_until
        and old.type in CLAIMS
        and type in CLAIMS
        and (within(old.scope, scope) or within(scope, old.scope))
    )


def conflict(old_text: str, new_text: str) -> Reason | None:
    reason = disagreement(statements(old_text), statements(new_text))
    return None if reason and different_people(old_text, new_text) else reason


def disagreement(old: Sequence[Statement], new: Sequence[Statement]) -> Reason | None:
    """`conflict`, for texts that are already parsed."""
    # One sentence among many may lean on the others for its subject, so it needs more in common.
    needed = 1 if len(old) == len(new) == 1 else 2 if min(len(old), len(new)) == 1 else 3
    for before in old:
        for after in new:
            if (
                len(before.topic & after.topic) >= needed
                and (reason := _Difference(before, after).reason())
                and before not in new
                and after not in old
            ):
                return reason
    return None


class _Difference:
    """What two statements share, and what each says alone."""

    def __init__(self, old: Statement, new: Statement) -> None:
        self.old, self.new = old, new
        self.shared = [(term, new.terms[key]) for key, term in old.terms.items() if key in new.terms]
        self.gone, self.come = _alone(old, new), _alone(new, old)
        for before in list(self.gone):
            if after := next((term for term in self.come if _prefixed(before.key, term.key)), None):
                self.gone.remove(before)
                self.come.remove(after)
                self.shared.append((before, after._replace(opposite=not after.opposite)))

    def reason(self) -> Reason | None:
        if len({self.old.speaker, self.new.speaker} - {None}) == 2:
            return None
        if max(len(self.gone), len(self.come)) > 2 * len(self.shared) + 2:
            return None
        if _any_in_subject(self.gone) and _any_in_subject(self.come):
            return Reason.NAME if self._changes_holder() else None
        reversed = [(a, b) for a, b in self.shared if a.opposite != b.opposite]
        if reversed:
            return Reason.OPPOSITE if self._opposes(reversed) else None
        if any(a.denied != b.denied for a, b in self.shared):
            return self._denial()
        if not (self.gone and self.come) or (self.shared and all(a.denied for a, _ in self.shared)):
            return None
        if not self.new.words.isdisjoint(lexicon.ADDITIONS - self.old.words):
            return None
        return self._changed_value() or self._changed_word()

    def _changes_holder(self) -> bool:
        """`Alice owns it`, then `Bob owns it`."""
        named = all(term.kind == NAME for term in self.gone + self.come)
        whole = not any(a.in_subject or a.denied or b.denied for a, b in self.shared)
        return named and whole and self._has(lexicon.SOLE) and self.old.words.isdisjoint(("a", "an"))

    def _opposes(self, reversed: list[tuple[Term, Term]]) -> bool:
        # `The minimum is 5` and `The maximum is 5` have different subjects; `not enabled` is `disabled`.
        flips = [a.denied == b.denied and not (a.in_subject and b.in_subject) for a, b in reversed]
        return sum(flips) == 1 and len(self.shared) > 1 and self._same_matter(self.gone, self.come)

    def _denial(self) -> Reason | None:
        for denying, other in ((self.new, self.old), (self.old, self.new)):
            denied = {key for key, term in denying.terms.items() if term.denied}
            affirmed = {key for key, term in other.terms.items() if not term.denied}
            # `must not` and `forbidden` agree.
            if not denied & affirmed or any(
                other.terms[key].opposite for key in affirmed - denying.terms.keys()
            ):
                continue
            if denied <= affirmed and len(denied) < len(denying.terms):
                return Reason.NEGATION  # `JSON instead of XML` names what it replaces.
            if self._same_matter(self.gone, self.come) and len(denied & affirmed) * 2 >= len(denied):
                return Reason.NEGATION
        return None

    def _changed_value(self) -> Reason | None:
        kinds = {a.kind for a in self.gone for b in self.come if a.is_value and _disagree(a, b)}
        dates = kinds & DATE_KINDS
        # Another amount on another day is another event.
        if not kinds or (dates and kinds - dates and not self.new.announces_change):
            return None
        gone, come = ([term for term in side if not term.is_value] for side in (self.gone, self.come))
        if not self._same_matter(gone, come):
            return None
        return Reason.DATE if dates else Reason.NUMBER

    def _changed_word(self) -> Reason | None:
        for before in self.gone:
            for after in self.come:
                if self._displaces(before, after) and not (
                    _apart_from(before, self.gone, self.old) and _apart_from(after, self.come, self.new)
                ):
                    return Reason.NAME if before.kind == after.kind == NAME else Reason.VALUE
        return None

    def _displaces(self, before: Term, after: Term) -> bool:
        if before.is_value or after.is_value or before.denied or after.denied:
            return False
        if before.in_subject or after.in_subject:
            return before.kind == after.kind == NAME and self._has(lexicon.SOLE)
        same_place = before.lead == after.lead
        if self._is_one_of_many(before) and not self._has(lexicon.ATTRIBUTES | lexicon.SOLE):
            return same_place and before.lead in ("through", "via")
        family = lexicon.FAMILIES.get(before.key)
        if family and family == lexicon.FAMILIES.get(after.key):
            return True
        if same_place and lexicon.stem(before.lead) in lexicon.CHOOSING:
            purpose = any(not a.in_subject and a.key not in lexicon.CHOOSING for a, _ in self.shared)
            return purpose or self.new.announces_change
        if WORD not in (before.kind, after.kind):
            return same_place or self.new.announces_change or self._has(lexicon.ATTRIBUTES | lexicon.SOLE)
        if self._has(lexicon.ATTRIBUTES):
            return same_place or self.new.announces_change
        describes = "user" in self.old.words or any(a.in_subject for a, _ in self.shared)
        if len(self.gone) > 2 or len(self.come) > 2 or not describes:
            return same_place and before.lead == "with" and len(self.shared) > 1
        # A bare adjective adds to a description: a car can be both red and electric.
        return same_place and (
            before.lead in lexicon.PREPOSITIONS
            or before.lead in (":", "=")
            or (before.lead == "a" and "is" in self.old.words & self.new.words)
        )

    def _is_one_of_many(self, term: Term) -> bool:
        earlier = takewhile(lambda other: other != term, self.old.terms.values())
        return any(other.key in lexicon.MANY and not other.in_subject for other in earlier)

    def _same_matter(self, gone: list[Term], come: list[Term]) -> bool:
        """Whether the leftover terms are only added detail or other wording."""
        if not gone or not come:
            return True
        if any(a.lead == b.lead or (a.kind == b.kind != WORD) for a in gone for b in come):
            return False
        return len(self.shared) + self.new.announces_change >= 2 * min(len(gone), len(come)) + 1

    def _has(self, stems: frozenset[str]) -> bool:
        return any(a.key in stems for a, _ in self.shared)


def _alone(statement: Statement, other: Statement) -> list[Term]:
    return [term for key, term in statement.terms.items() if key not in other.terms]


def _any_in_subject(terms: list[Term]) -> bool:
    return any(term.in_subject for term in terms)


def _prefixed(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return len(short) > 3 and long.endswith(short) and long[: -len(short)] in lexicon.NEGATIVE_PREFIXES


def _disagree(one: Term, other: Term) -> bool:
    """Version 3.12 only refines version 3."""
    refines = one.key.startswith(other.key + ".") or other.key.startswith(one.key + ".")
    return one.kind == other.kind and not refines and not one.denied and not other.denied


def _apart_from(term: Term, leftovers: list[Term], statement: Statement) -> bool:
    """Whether there are leftovers beyond the phrase that starts at `term`, such as `Cloudflare Pages`."""
    keys = list(statement.terms)
    phrase = {term.key}
    for key in keys[keys.index(term.key) + 1 :]:
        following = statement.terms[key]
        joined = lexicon.stem(following.lead) in phrase
        if not joined or (following.kind == WORD and term.kind in (NAME, LITERAL)):
            break
        phrase.add(key)
    return any(other.key not in phrase for other in leftovers)
