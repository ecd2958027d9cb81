"""What every dashboard page is given, and how it answers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from hashlib import sha256
from typing import TypeVar
from urllib.parse import parse_qsl, urlencode

from starlette.responses import Response
from starlette.routing import Route

from gateway.accounts import policy
from gateway.accounts.sharing.records import ShareState
from gateway.accounts.sharing.shares import Shares
from gateway.db.changes import one_unit
from gateway.domain.errors import GatewayError, Invalid, NotFound, Stale
from gateway.domain.principal import Principal
from gateway.domain.records import LinkType, Memory, MemoryType
from gateway.domain.times import Clock
from gateway.domain.zones import in_zone, local
from gateway.memories.activity import Activity
from gateway.memories.browsing import Browsing
from gateway.memories.conflicts.resolution import Conflicts
from gateway.safety.invisible import strip_invisible
from gateway.web import markdown
from gateway.web.dashboard import wording
from gateway.web.gate import status_of
from gateway.web.pages import page, redirect
from gateway.web.sessions import SessionGate, Visit, own_path

Choice = TypeVar("Choice", bound=StrEnum)

_RECEIPT = ("done", "unit", "redacted", "skipped")
"""The parts of an address that tell of the last action."""


@dataclass(frozen=True)
class Layout:
    """What the frame around every page shows: the time, the menu's counts, the last action and warnings."""

    clock: Clock
    browsing: Browsing
    conflicts: Conflicts
    shares: Shares
    activity: Activity
    unreplicated: Callable[[], str | None]

    def waiting(self, person: Principal) -> int:
        return self.browsing.pending(person) + self.conflicts.count(person)

    def offers(self, person: Principal) -> int:
        return sum(share.state is ShareState.OFFERED for share in self.shares.received(person))


@dataclass(frozen=True)
class View:
    layout: Layout
    visit: Visit
    unit: str
    """Whatever this request changes is logged as this one unit."""

    @property
    def person(self) -> Principal:
        return self.visit.principal

    @property
    def now(self) -> datetime:
        return self.layout.clock()

    @property
    def id(self) -> str:
        return str(self.visit.request.path_params["id"])

    @property
    def skipped(self) -> int:
        """How many rows come before this page, on a list whose cursor counts them."""
        if not re.fullmatch(r"[0-9]{0,9}", self.asked("cursor")):
            raise Invalid("That page of the list does not exist. Open the list from its start.")
        return int(self.asked("cursor") or 0)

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

    def stamp(self, *shown: object) -> str:
        """A digest of what a form shows, for its field `seen`."""
        return sha256(repr(shown).encode()).hexdigest()[:16]

    def require_unchanged(self, *current: object) -> None:
        """Refuse a form that would write old values over what has been changed since it was shown."""
        if self.sent("seen") not in ("", self.stamp(*current)):
            raise Stale(
                "This was changed after the page was loaded, so nothing was saved. Here it is now.", None
            )

    def here(self, **changes: object) -> str:
        """This page's address with some of its query changed, on its first page of results."""
        kept = {**self.visit.request.query_params, "cursor": None, **dict.fromkeys(_RECEIPT)}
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
            "last_action": self.layout.activity.unit(self.person, unit)
            if (unit := self.asked("unit"))
            else None,
            "unreplicated": self.layout.unreplicated(),
            "offers": self.layout.offers(self.person),
            "waiting": self.layout.waiting(self.person),
        }
        return page(f"dashboard/{template}.html", shared | context, status=status)

    def go(self, path: str, done: str, **query: object) -> Response:
        """Answer a change with a redirect, so that reloading the page does not repeat it.

        A form on a list names that list as `back`, to return there with its filters. The next page says what
        the request changed, and offers to undo it.
        """
        action = self.layout.activity.unit(self.person, self.unit)
        if action and (action.reversible or action.is_undo):
            query["unit"] = self.unit
        path, _, filters = own_path(self.sent("back"), path).partition("?")
        return redirect(address(path, **(dict(parse_qsl(filters)) | query | {"done": done})))


Handler = Callable[[View], Response]
Routes = list[tuple[str, str, Handler]]
"""Each page's method, path and handler."""


def route(gate: SessionGate, layout: Layout, method: str, path: str, handler: Handler) -> Route:
    def handle(visit: Visit) -> Response:
        with in_zone(visit.principal.zone), one_unit() as unit:
            view = View(layout, visit, unit)
            try:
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
