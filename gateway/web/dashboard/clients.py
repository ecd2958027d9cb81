"""Making, limiting, rotating and revoking clients."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from starlette.responses import Response

from gateway.accounts.records import Client, ClientKind
from gateway.connect.apps import APPS, WEB_APPS, HttpServer, snippet
from gateway.domain.errors import GatewayError, Invalid, NotFound, Unavailable
from gateway.domain.principal import Brief, Grant, ToolSet
from gateway.domain.times import parse_duration
from gateway.web.dashboard.view import View, choice
from gateway.web.gate import status_of

_KEEP = "keep"
_RECENT = 8


@dataclass(frozen=True)
class ClientForm:
    name: str
    grant: Grant
    expires: str
    """A duration from now, `keep`, or empty for never."""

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


def every(view: View) -> list[Client]:
    with suppress(Unavailable):  # Last use is stored in batches, and a person wants it as of now.
        view.services.authenticator.flush()
    return view.services.clients.every(view.person)


def chosen(view: View) -> Client:
    for client in every(view):
        if client.id == view.id:
            return client
    raise NotFound("There is no such client.")


def listing(view: View) -> Response:
    return view.show("clients", clients=sorted(every(view), key=lambda one: one.state(view.now) != "active"))


def new(view: View) -> Response:
    return view.show("client_new", form=ClientForm("", Grant(), ""))


def add(view: View) -> Response:
    form = ClientForm.sent(view)
    try:
        made = view.services.clients.add(view.person, form.name, form.grant, form.expiry(view.now))
    except GatewayError as error:
        return view.show("client_new", status=status_of(error), form=form, error=error)
    return view.go(f"/clients/{made.client.id}", "created", show=1)


def one(view: View, form: ClientForm | None = None, error: GatewayError | None = None) -> Response:
    client = chosen(view)
    has_url = client.kind is ClientKind.TOKEN and client.state(view.now) == "active"
    return view.show(
        "client",
        status=status_of(error) if error else 200,
        error=error,
        client=client,
        form=form or ClientForm(client.name, client.grant, _KEEP if client.expires else ""),
        has_url=has_url,
        events=view.services.activity.changes(view.person, client.id).events[:_RECENT],
        reads=view.services.activity.reads(view.person, client.id).events[:_RECENT],
        **(_setup(view, client) if has_url and view.asked("show") else {}),
    )


def limit(view: View) -> Response:
    client, form = chosen(view), ClientForm.sent(view)
    try:
        expires = client.expires if form.expires == _KEEP else form.expiry(view.now)
        view.services.clients.change(
            view.person, client.name, rename=form.name, expires=expires, **vars(form.grant)
        )
    except GatewayError as error:
        return one(view, form, error)
    return view.go(f"/clients/{client.id}", "limited")


def rotate(view: View) -> Response:
    client, grace = chosen(view), view.sent("grace")
    view.services.clients.rotate(view.person, client.name, parse_duration(grace) if grace else timedelta())
    return view.go(f"/clients/{client.id}", "rotated", show=1)


def revoke(view: View) -> Response:
    client = view.services.clients.revoke(view.person, chosen(view).name)
    return view.go(f"/clients/{client.id}", "revoked")


def _setup(view: View, client: Client) -> dict[str, object]:
    core = view.services.core
    try:
        credential = view.services.clients.credential(view.person, client.name)
    except NotFound as error:
        return {"no_setup": error}
    in_url = "url" in core.settings.auth_modes
    bearer = HttpServer(core.address.resource, {"Authorization": f"Bearer {credential.token}"})
    endpoint = HttpServer(credential.url) if in_url else bearer
    return {
        "credential": credential,
        "in_url": in_url,
        "resource": core.address.resource,
        "snippets": [(app, snippet(app, endpoint)) for app in APPS.values() if in_url or app.http],
        "web_apps": list(WEB_APPS.values()) if in_url else [],
    }


ROUTES = [
    ("GET", "/clients", listing),
    ("GET", "/clients/new", new),
    ("POST", "/clients/new", add),
    ("GET", "/clients/{id}", one),
    ("POST", "/clients/{id}", limit),
    ("POST", "/clients/{id}/rotate", rotate),
    ("POST", "/clients/{id}/revoke", revoke),
]
