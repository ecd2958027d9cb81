"""Finding and reading memories."""

from dataclasses import dataclass

from starlette.responses import Response

from gateway.accounts.clients import Clients
from gateway.domain.records import Memory, MemoryType
from gateway.memories.activity import Activity
from gateway.memories.browsing import Browsing, Shelf
from gateway.memories.links import Links
from gateway.memories.queries import Follow, Query
from gateway.memories.reader import Reader
from gateway.web.dashboard.differences import Difference, compare
from gateway.web.dashboard.view import Routes, View, choice

_PAGE = 25
_VERSIONS = 20
LINKS_SHOWN = 50


@dataclass(frozen=True)
class VersionChanges:
    memory: Memory
    differences: list[Difference]
    """From each version that it replaced: none for the first, several for a merge."""


def asked_query(view: View, limit: int = _PAGE) -> Query:
    type = view.asked("type")
    return Query(
        text=view.asked("q") or None,
        scope=view.asked("scope") or None,
        type=choice(MemoryType, "type", type) if type else None,
        tags=tuple(view.asked("tag").split(",")),
        limit=limit,
        cursor=view.asked("cursor") or None,
    )


def exact_version(reader: Reader, view: View, id: str) -> Memory:
    """Fetch that version and not its successor, since a citation must show what was cited."""
    return reader.get(view.person, id, Follow.ALL)[0]


@dataclass(frozen=True)
class MemoryPages:
    reader: Reader
    browsing: Browsing
    links: Links
    activity: Activity
    clients: Clients

    def routes(self) -> Routes:
        return [
            ("GET", "/memories", self.listing),
            ("GET", "/memories/{id}", self.one),
            ("GET", "/memories/{id}/link", self.link_picker),
        ]

    def listing(self, view: View) -> Response:
        person = view.person
        shelf = choice(Shelf, "shelf", view.asked("shelf") or Shelf.CURRENT)
        found = self.browsing.listing(person, asked_query(view, _PAGE), shelf, view.asked("client") or None)
        return view.show(
            "memories",
            listing=found,
            shelf=shelf,
            scopes=self.reader.scopes(person),
            clients=self.clients.every(person),
        )

    def one(self, view: View) -> Response:
        person = view.person
        memory = exact_version(self.reader, view, view.id)
        history = self.reader.get(person, memory.id, Follow.FULL_HISTORY)
        # The versions up to this one, with the newer ones if there is room.
        end = max([version.id for version in history].index(memory.id) + 1, min(len(history), _VERSIONS))
        versions = [
            VersionChanges(new, [compare(old, new) for old in history if old.superseded_by == new.id])
            for new in reversed(history[max(end - _VERSIONS, 0) : end])
        ]
        links, next_links = (
            self.links.page(person, memory, LINKS_SHOWN, view.skipped),
            view.skipped + LINKS_SHOWN,
        )
        return view.show(
            "memory",
            memory=memory,
            current=history[-1],
            versions=versions,
            older=history[end - _VERSIONS - 1] if end > _VERSIONS else None,
            links=links,
            cursor=next_links if next_links < links.total else None,
            readers=self.activity.readers(person, memory),
        )

    def link_picker(self, view: View) -> Response:
        memory = exact_version(self.reader, view, view.id)
        query = Query(text=view.asked("q") or None, limit=_PAGE)
        found = self.browsing.listing(view.person, query).page.memories
        return view.show(
            "link", memory=memory, candidates=[other for other in found if other.id != memory.id]
        )
