"""Finding and reading memories."""

from dataclasses import dataclass

from starlette.responses import Response

from gateway.domain.records import Memory, MemoryType
from gateway.memories.browsing import Shelf
from gateway.memories.queries import Follow, Query
from gateway.web.dashboard.differences import Difference, compare
from gateway.web.dashboard.view import View, choice

_PAGE = 25
_VERSIONS = 20


@dataclass(frozen=True)
class VersionChanges:
    memory: Memory
    differences: list[Difference]
    """From each version that it replaced: none for the first, several for a merge."""


def asked_query(view: View, limit: int) -> Query:
    type = view.asked("type")
    return Query(
        text=view.asked("q") or None,
        scope=view.asked("scope") or None,
        type=choice(MemoryType, "type", type) if type else None,
        tags=tuple(view.asked("tag").replace(",", " ").split()),
        limit=limit,
        cursor=view.asked("cursor") or None,
    )


def exact(view: View, id: str) -> Memory:
    """That very version, since a citation must show what was cited."""
    return view.services.reader.get(view.person, id, Follow.ALL)[0]


def listing(view: View) -> Response:
    services, person = view.services, view.person
    shelf = choice(Shelf, "shelf", view.asked("shelf") or Shelf.CURRENT)
    found = services.browsing.listing(person, asked_query(view, _PAGE), shelf, view.asked("client") or None)
    return view.show(
        "memories",
        listing=found,
        shelf=shelf,
        scopes=services.reader.scopes(person),
        clients=services.clients.every(person),
    )


def one(view: View) -> Response:
    services, person = view.services, view.person
    memory = exact(view, view.id)
    history = services.reader.get(person, memory.id, Follow.FULL_HISTORY)
    # The versions up to this one, with the newer ones if there is room.
    end = max([version.id for version in history].index(memory.id) + 1, min(len(history), _VERSIONS))
    versions = [
        VersionChanges(new, [compare(old, new) for old in history if old.superseded_by == new.id])
        for new in reversed(history[max(end - _VERSIONS, 0) : end])
    ]
    return view.show(
        "memory",
        memory=memory,
        current=history[-1],
        versions=versions,
        older=history[end - _VERSIONS - 1] if end > _VERSIONS else None,
        neighbours=services.links.of(person, memory),
        readers=services.activity.readers(person, memory),
    )


def link_picker(view: View) -> Response:
    memory = exact(view, view.id)
    query = Query(text=view.asked("q") or None, limit=10)
    found = view.services.browsing.listing(view.person, query).page.memories
    return view.show("link", memory=memory, candidates=[other for other in found if other.id != memory.id])


ROUTES = [
    ("GET", "/memories", listing),
    ("GET", "/memories/{id}", one),
    ("GET", "/memories/{id}/link", link_picker),
]
