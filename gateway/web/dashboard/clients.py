"""Making, limiting, rotating and revoking clients."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self

from starlette.responses import Response

from gateway.accounts.authentication import Authenticator
from gateway.accounts.clients import Clients
from gateway.accounts.records import Client, ClientKind
from gateway.connect.apps import APPS, WEB_APPS, HttpServer, snippet
from gateway.domain.errors import GatewayError, Invalid, NotFound, Stale, Unavailable
from gateway.domain.principal import Brief, Grant, ToolSet
from gateway.domain.records import GLOBAL
from gateway.domain.scopes import parse_scope, resembling
from gateway.domain.times import parse_duration
from gateway.memories.activity import Activity
from gateway.memories.reader import Reader
from gateway.runtime.address import Address
from gateway.settings import Settings
from gateway.web.dashboard import wording
from gateway.web.dashboard.view import Routes, View, choice
from gateway.web.gate import status_of

_KEEP = "keep"
_RECENT = 8


@dataclass(frozen=True)
class ClientForm:
    name: str
    grant: Grant
    expires: str
    """A duration from now, `keep`, or empty for never."""
    empty_scopes: tuple[str, ...] = ()
    """New to the grant, and with no memory in them. The person must confirm these."""

    @classmethod
    def sent(cls, view: View) -> Self:
        access = view.sent("access")
        if access not in ("write", "review", "read"):
            raise Invalid("The access must be one of: write, review, read.")
        grant = Grant(
            read_only=access == "read",
            review=access == "review",
            scopes=tuple(scope.strip() for scope in view.sent("scopes").split(",") if scope.strip()),
            tool_sets=tuple(
                choice(ToolSet, "tool set", str(one)) for one in view.visit.form.getlist("tools")
            ),
            brief=choice(Brief, "briefing", view.sent("brief")),
        )
        return cls(view.sent("name"), grant, view.sent("expires"))

    def expiry(self, now: datetime) -> datetime | None:
        return now + parse_duration(self.expires) if self.expires else None


@dataclass(frozen=True)
class ClientLookup:
    """Finds the person's clients, with their last use up to date."""

    clients: Clients
    authenticator: Authenticator

    def every(self, view: View) -> list[Client]:
        with suppress(Unavailable):  # Last use is stored in batches, and a person wants it as of now.
            self.authenticator.flush()
        return self.clients.every(view.person)

    def chosen(self, view: View) -> Client:
        """The client that the page's path names."""
        for client in self.every(view):
            if client.id == view.id:
                return client
        raise NotFound("There is no such client.")


@dataclass(frozen=True)
class ClientPages:
    clients: Clients
    lookup: ClientLookup
    activity: Activity
    reader: Reader
    settings: Settings
    address: Address

    def routes(self) -> Routes:
        return [
            ("GET", "/clients", self.listing),
            ("GET", "/clients/new", self.new),
            ("POST", "/clients/new", self.add),
            ("GET", "/clients/{id}", self.one),
            ("POST", "/clients/{id}", self.limit),
            ("POST", "/clients/{id}/rotate", self.rotate),
            ("POST", "/clients/{id}/revoke", self.revoke),
        ]

    def listing(self, view: View) -> Response:
        return view.show(
            "clients",
            clients=sorted(self.lookup.every(view), key=lambda one: one.state(view.now) != "active"),
        )

    def new(self, view: View) -> Response:
        return view.show("client_new", form=ClientForm("", Grant(), ""), scopes=self._scopes(view))

    def add(self, view: View) -> Response:
        form = ClientForm.sent(view)
        # The form offers "pinned" before it knows the name.
        brief = Brief.usual_for(form.name) if form.grant.brief is Brief.PINNED else form.grant.brief
        try:
            form = self._with_empty_scopes(view, form, ())
            self._require_confirmed(view, form)
            made = self.clients.add(
                view.person, form.name, replace(form.grant, brief=brief), form.expiry(view.now)
            )
        except GatewayError as error:
            return view.show(
                "client_new", status=status_of(error), form=form, error=error, scopes=self._scopes(view)
            )
        return view.go(f"/clients/{made.client.id}", "created", show=1)

    def one(self, view: View, form: ClientForm | None = None, error: GatewayError | None = None) -> Response:
        client = self.lookup.chosen(view)
        has_url = client.kind is ClientKind.TOKEN and client.state(view.now) == "active"
        return view.show(
            "client",
            status=status_of(error) if error else 200,
            error=error,
            client=client,
            form=form or ClientForm(client.name, client.grant, _KEEP if client.expires else ""),
            has_url=has_url,
            scopes=self._scopes(view),
            events=self.activity.changes(view.person, client.id).events[:_RECENT],
            reads=self.activity.reads(view.person, client.id).events[:_RECENT],
            **(self._setup(view, client) if has_url and view.asked("show") else {}),
        )

    def limit(self, view: View) -> Response:
        client, form = self.lookup.chosen(view), ClientForm.sent(view)
        try:
            view.require_unchanged(client.name, client.grant, client.expires)
            form = self._with_empty_scopes(view, form, client.grant.scopes)
            self._require_confirmed(view, form)
            expires = client.expires if form.expires == _KEEP else form.expiry(view.now)
            self.clients.change(
                view.person, client.name, rename=form.name, expires=expires, **vars(form.grant)
            )
        except GatewayError as error:
            return self.one(view, None if isinstance(error, Stale) else form, error)
        return view.go(f"/clients/{client.id}", "limited")

    def rotate(self, view: View) -> Response:
        client, grace = self.lookup.chosen(view), view.sent("grace")
        self.clients.rotate(view.person, client.name, parse_duration(grace) if grace else timedelta())
        return view.go(f"/clients/{client.id}", "rotated", show=1)

    def revoke(self, view: View) -> Response:
        client = self.clients.revoke(view.person, self.lookup.chosen(view).name)
        return view.go(f"/clients/{client.id}", "revoked")

    def _scopes(self, view: View) -> list[str]:
        return wording.with_parents([GLOBAL, *self.reader.scopes(view.person)], "")

    def _with_empty_scopes(self, view: View, form: ClientForm, granted: tuple[str, ...]) -> ClientForm:
        known = {*self._scopes(view), *granted}
        empty = tuple(scope for scope in map(parse_scope, form.grant.scopes) if scope not in known)
        return replace(form, empty_scopes=empty)

    def _require_confirmed(self, view: View, form: ClientForm) -> None:
        """A slip in a scope would leave the client with nothing to read, and nobody would know why."""
        if form.empty_scopes and not view.sent("allow_empty"):
            known = self._scopes(view)
            meant = [other for scope in form.empty_scopes for other in resembling(scope, known)]
            hint = f" Did you mean {' or '.join(meant)}?" if meant else ""
            raise Invalid(f"A scope matches no memory.{hint} Correct it, or confirm below that it is new.")

    def _setup(self, view: View, client: Client) -> dict[str, object]:
        try:
            credential = self.clients.credential(view.person, client.name)
        except NotFound as error:
            return {"no_setup": error}
        in_url = "url" in self.settings.auth_modes
        bearer = HttpServer(self.address.resource, {"Authorization": f"Bearer {credential.token}"})
        endpoint = HttpServer(credential.url) if in_url else bearer
        return {
            "credential": credential,
            "in_url": in_url,
            "resource": self.address.resource,
            "snippets": [(app, snippet(app, endpoint)) for app in APPS.values() if in_url or app.http],
            "web_apps": list(WEB_APPS.values()) if in_url else [],
        }
