"""Other tools' words for types, projects and links, in ours."""

import re

from gateway.domain.errors import Invalid
from gateway.domain.fields import check_fields
from gateway.domain.records import GLOBAL, LinkType, MemoryType, Metadata, Scalar
from gateway.transfer.bundle import Relation
from gateway.transfer.fields import fold_key, member

PROJECTS = "projects"

_TYPES = {
    "observation": MemoryType.FACT,
    "learning": MemoryType.LESSON,
    "insight": MemoryType.LESSON,
    "error": MemoryType.WARNING,
    "task": MemoryType.TODO,
    "bug": MemoryType.ISSUE,
}
_CLOSED = ("done", "complete", "completed", "resolved", "fixed", "cancelled", "canceled", "wontfix")
_PASSIVE = {
    "supersededby": LinkType.SUPERSEDES,
    "replacedby": LinkType.SUPERSEDES,
    "contradictedby": LinkType.CONTRADICTS,
    "supportedby": LinkType.SUPPORTS,
    "implementedby": LinkType.IMPLEMENTS,
    "extendedby": LinkType.EXTENDS,
    "referencedby": LinkType.REFERENCES,
}

_LIKING = (
    r"prefer\w*|likes|dislikes|loves|hates|favou?rite|would rather|i (?:like|dislike|love|hate)"
    r"|wants? (?:\w+ ){0,3}(?:answers|replies|responses|explanations|code)|(?:does not|doesn['’]t) (?:like|want)"
    r"|bevorzug\w+|präferenz\w*|vorlieben|préf[éè]r\w+|prefier\w+|предпоч\w+|woli|tercih\w*|voorkeur\w*"
)
_PREFERENCE = re.compile(
    rf"\b(?:{_LIKING})\b|^\W*(?:always|never|avoid|do not|don['’]t)\b|好み|好む|喜欢|偏好|선호", re.IGNORECASE
)


def likely_type(*texts: str) -> MemoryType:
    """For a source with no types: a preference if the text or a heading is worded as one, and else a fact."""
    return MemoryType.PREFERENCE if any(_PREFERENCE.search(text[:500]) for text in texts) else MemoryType.FACT


def memory_type(word: str | None, default: MemoryType) -> tuple[MemoryType, dict[str, Scalar]]:
    """The nearest type, and the metadata that keeps a word that is not one of ours."""
    if word is None:
        return default, {}
    if ours := member(MemoryType, word):
        return ours, {}
    return _TYPES.get(fold_key(word), default), {"original_type": word}


def fitted(type: MemoryType, metadata: Metadata) -> dict[str, Scalar]:
    """A todo's or issue's fields take only certain values. Another tool's value is kept under another key."""
    fields: dict[str, Scalar] = {}
    for key, value in metadata.items():
        try:
            check_fields(type, {key: value})
            fields[key] = value
        except Invalid:
            fields[f"original_{key}"] = value
            if key == "status" and fold_key(str(value)) in _CLOSED:
                fields[key] = "closed"
    return fields


def project_scope(project: str | None) -> str | None:
    if project is None or project.lower() == GLOBAL:
        return None
    return f"{PROJECTS}/{project.removeprefix(PROJECTS + '/')}"


def is_link_word(verb: str) -> bool:
    return fold_key(verb) in _PASSIVE or member(LinkType, verb) is not None


def relation(source: str, verb: str, target: str, where: str = "") -> Relation:
    """A passive verb turns the link round, and an unknown one becomes `related_to`."""
    if turned := _PASSIVE.get(fold_key(verb)):
        return Relation(target, turned, source, where)
    return Relation(source, member(LinkType, verb) or LinkType.RELATED_TO, target, where)
