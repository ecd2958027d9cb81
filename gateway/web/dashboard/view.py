"""What every dashboard page is given, and how it answers."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import TypeVar
from urllib.parse import urlencode

from starlette.responses import Response
from starlette.routing import Route

from gateway.app import Services
from gateway.domain.errors import GatewayError, Invalid, NotFound, Stale
from gateway.domain.principal import Principal
from gateway.domain.records import LinkType, MemoryType
from gateway.safety.invisible import strip_invisible
from gateway.web.dashboard import wording
from gateway.web.gate import status_of
from gateway.web.pages import page
from gateway.web.signin import Visit, redirect, signed_in

Choice = TypeVar("Choice", bound=StrEnum)


@dataclass(frozen=True)
class View:
    services: Services
    visit: Visit

    @property
    def person(self) -> Principal:
        return self.visit.principal

    @property
    def now(self) -> datetime:
        return self.services.core.clock()

    @property
    def id(self) -> str:
        return str(self.visit.request.path_params["id"])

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
        services = self.services
        shared = {
            "view": self,
            "types": list(MemoryType),
            "link_types": list(LinkType),
            "address": address,
            "words": wording,
            "error": None,
            "done": wording.DONE.get(self.asked("done")),
            "unreplicated": services.core.unreplicated,
            "waiting": services.browsing.pending(self.person) + services.conflicts.count(self.person),
        }
        return page(f"dashboard/{template}.html", shared | context, status=status)

    def go(self, path: str, done: str, **query: object) -> Response:
        """Answer a change with a redirect, so that reloading the page does not repeat it."""
        return redirect(address(path, done=done, **query))


Handler = Callable[[View], Response]


def route(services: Services, method: str, path: str, handler: Handler) -> Route:
    def handle(visit: Visit) -> Response:
        view = View(services, visit)
        try:
            return handler(view)
        except NotFound:
            return view.show("problem", status=404, missing=True)
        except Stale as error:
            return view.show("problem", status=409, missing=False, stale=error)
        except GatewayError as error:
            return view.show("problem", status=status_of(error), missing=False, error=error)

    return Route(path, signed_in(services, handle), methods=[method])


def address(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


def choice(kind: type[Choice], name: str, text: str) -> Choice:
    try:
        return kind(text)
    except ValueError:
        raise Invalid(f"The {name} must be one of: {', '.join(kind)}.") from None
