"""What every dashboard page is given, and how it answers."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import TypeVar
from urllib.parse import parse_qsl, urlencode

from starlette.responses import Response
from starlette.routing import Route

from gateway.accounts import policy
from gateway.accounts.sharing.records import ShareState
from gateway.accounts.sharing.shares import Shares
from gateway.domain.errors import GatewayError, Invalid, NotFound, Stale
from gateway.domain.principal import Principal
from gateway.domain.records import LinkType, Memory, MemoryType
from gateway.domain.times import Clock
from gateway.domain.zones import in_zone, local
from gateway.memories.browsing import Browsing
from gateway.memories.conflicts.resolution import Conflicts
from gateway.safety.invisible import strip_invisible
from gateway.web import markdown
from gateway.web.dashboard import wording
from gateway.web.gate import status_of
from gateway.web.pages import page, redirect
from gateway.web.sessions import SessionGate, Visit, own_path

Choice = TypeVar("Choice", bound=StrEnum)


@dataclass(frozen=True)
class Layout:
    """What the frame around every page shows: the time, the inbox's count and the replica's warning."""

    clock: Clock
    browsing: Browsing
    conflicts: Conflicts
    shares: Shares
    unreplicated: Callable[[], str | None]

    def waiting(self, person: Principal) -> int:
        return self.browsing.pending(person) + self.conflicts.count(person)

    def offers(self, person: Principal) -> int:
        return sum(share.state is ShareState.OFFERED for share in self.shares.received(person))


@dataclass(frozen=True)
class View:
    layout: Layout
    visit: Visit

    @property
    def person(self) -> Principal:
        return self.visit.principal

    @property
    def now(self) -> datetime:
        return self.layout.clock()

    @property
    def id(self) -> str:
        return str(self.visit.request.path_params["id"])

    def may_edit(self, memory: Memory) -> bool:
        """Whether the person may at least propose a new version. A reader of a share may not."""
        return policy.may_write_in(self.person, memory.scope)

    def may_alter(self, memory: Memory) -> bool:
        return policy.may_alter(self.person, memory)

    def asked(self, name: str) -> str:
        """A value from the query string."""
        return strip_invisible(self.visit.request.query_params.get(name, "")).strip()

    def sent(self, name: str) -> str:
        """A field of the form."""
        return str(self.visit.form.get(name, ""))

    def here(self, **changes: object) -> str:
        """This page's address with some of its query changed, on its first page of results."""
        kept = {**self.visit.request.query_params, "cursor": None, "done": None, "redacted": None}
        return address(self.visit.request.url.path, **(kept | changes))

    def show(self, template: str, *, status: int = 200, **context: object) -> Response:
        shared = {
            "view": self,
            "types": list(MemoryType),
            "link_types": list(LinkType),
            "address": address,
            "words": wording,
            "local": local,
            "markdown": markdown.render,
            "error": None,
            "done": wording.DONE.get(self.asked("done")),
            "unreplicated": self.layout.unreplicated(),
            "offers": self.layout.offers(self.person),
            "waiting": self.layout.waiting(self.person),
        }
        return page(f"dashboard/{template}.html", shared | context, status=status)

    def go(self, path: str, done: str, **query: object) -> Response:
        """Answer a change with a redirect, so that reloading the page does not repeat it.

        A form on a list names that list as `back`, to return there with its filters.
        """
        path, _, filters = own_path(self.sent("back"), path).partition("?")
        return redirect(address(path, **(dict(parse_qsl(filters)) | query | {"done": done})))


Handler = Callable[[View], Response]
Routes = list[tuple[str, str, Handler]]
"""Each page's method, path and handler."""


def route(gate: SessionGate, layout: Layout, method: str, path: str, handler: Handler) -> Route:
    def handle(visit: Visit) -> Response:
        view = View(layout, visit)
        try:
            with in_zone(view.person.zone):
                return handler(view)
        except NotFound:
            return view.show("problem", status=404, missing=True)
        except Stale as error:
            return view.show("problem", status=409, missing=False, stale=error)
        except GatewayError as error:
            return view.show("problem", status=status_of(error), missing=False, error=error)

    return Route(path, gate.signed_in(handle), methods=[method])


def address(path: str, /, **query: object) -> str:
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


def choice(kind: type[Choice], name: str, text: str) -> Choice:
    try:
        return kind(text)
    except ValueError:
        raise Invalid(f"The {name} must be one of: {', '.join(kind)}.") from None
