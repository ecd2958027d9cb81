"""Gives an app a credential, and puts the way to the gateway in its config."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gateway.accounts.clients import Clients, Credential
from gateway.accounts.records import Client, ClientKind
from gateway.connect.apps import APPS, URL_VARIABLE, App, HttpServer, Process, app_named
from gateway.connect.configs import ConfigFile
from gateway.connect.entries import Unreadable, current_entry, is_disabled, with_entry, without_entry
from gateway.connect.remote import Remote, SecretUrl
from gateway.domain.errors import Invalid, NotFound
from gateway.domain.principal import OWNER, Brief, Grant, Principal, ToolSet
from gateway.runtime.core import Core
from gateway.settings import PREFIX
from gateway.system import extras


def usual_grant(app_name: str) -> Grant:
    coding = app_name in APPS and APPS[app_name].coding
    tool_sets = (*Grant.tool_sets, ToolSet.CODE) if coding else Grant.tool_sets
    return Grant(tool_sets=tool_sets, brief=Brief.usual_for(app_name))


def clients_of_app(clients: Clients, person: Principal, app_name: str) -> list[Client]:
    """The unrevoked clients that are named for an app, however spelled. An exact name comes first."""
    app = app_named(app_name)
    found = [one for one in clients.every(person) if not one.revoked and app_named(one.name) is app]
    return sorted(found, key=lambda one: one.name != app_name)


def app_credential(
    clients: Clients, person: Principal, app_name: str, limits: Mapping[str, Any]
) -> Credential:
    """Reuse the app's client, or make one. Limits that the person has set for the app are never bypassed."""
    grant, existing = usual_grant(app_name), clients_of_app(clients, person, app_name)
    name = next((one.name for one in existing if one.kind is ClientKind.TOKEN), app_name)
    if existing:  # An OAuth client has no token to reuse, so a new client takes over its limits.
        old = existing[0].grant
        grant = replace(grant, read_only=old.read_only, scopes=old.scopes, review=old.review)
    return credential_for(clients, person, name, grant, limits)


def credential_for(
    clients: Clients, person: Principal, name: str, grant: Grant, limits: Mapping[str, Any]
) -> Credential:
    """The client of that name, or a new one with `grant`. `limits` are as for `Clients.change`."""
    try:
        exists = not clients.named(person, name).revoked
    except NotFound:
        exists = False
    if not exists:
        rights = {field: value for field, value in limits.items() if field != "expires"}
        return clients.add(person, name, replace(grant, **rights), limits.get("expires"))
    if limits:
        clients.change(person, name, **limits)
    return clients.credential(person, name)


def lasting_address(core: Core) -> str:
    """Never a quick tunnel's, which the next start would change."""
    return core.settings.public_url or core.address.local_url


def hook_url(core: Core, credential: Credential) -> SecretUrl:
    """A hook runs on this machine, so it takes the short way unless the gateway runs on another."""
    return SecretUrl(
        core.address.local_url if core.home.is_serving() else lasting_address(core), credential.token
    )


def with_history(clients: Clients, person: Principal, credential: Credential) -> Credential:
    client = credential.client
    if ToolSet.HISTORY not in client.grant.tool_sets:
        client = clients.change(person, client.name, tool_sets=(*client.grant.tool_sets, ToolSet.HISTORY))
    return replace(credential, client=client)


def local_server(core: Core, credential: Credential, user: str | None, stdio: bool) -> HttpServer | Process:
    settings = core.settings
    url = SecretUrl(lasting_address(core), credential.token)
    if not stdio:
        return _endpoint(url, "url" in settings.auth_modes)
    if settings.in_container:  # The app runs outside, where this install and home folder do not exist.
        return Process((extras.PROGRAM, "stdio"), {URL_VARIABLE: url.reveal()})
    whose = () if user in (None, OWNER) else ("--user", str(user))
    # The app starts the process with none of this shell's settings.
    carried = {name: value for name, value in os.environ.items() if name.startswith(PREFIX) and value}
    return Process(
        (*extras.program(), "stdio", "--client", credential.client.name, *whose),
        dict(sorted(carried.items())) | {PREFIX + "HOME": str(settings.home)},
    )


def remote_server(remote: Remote, stdio: bool) -> HttpServer | Process:
    if stdio:
        # In the environment, since every user of a machine can see a process's arguments.
        return Process((*extras.program(), "stdio"), {URL_VARIABLE: remote.url.reveal()})
    return _endpoint(remote.url, remote.takes_secret_urls())


def _endpoint(url: SecretUrl, in_url: bool) -> HttpServer:
    return HttpServer(url.reveal()) if in_url else HttpServer(f"{url.base}/mcp", url.header())


class AppFile:
    """One of an app's files. Edits gather in `text` until they are saved."""

    def __init__(self, app: App, path: Path) -> None:
        self.app = app.for_file(path.name)
        self.path = path
        self._file = ConfigFile(path)
        self.text = self._file.text
        self.backup: Path | None = None

    def edited(self, edit: Callable[[str], str]) -> str:
        try:
            return edit(self.text)
        except Unreadable as reason:
            raise Invalid(
                f"{self.path} was left untouched: {reason}. Fix it, "
                f"or edit it by hand: `memory-gateway connect {self.app.name} --print` shows the entry."
            ) from None

    def save(self) -> bool:
        """Write the edits, and return whether there were any."""
        if changed := self.text != self._file.text:
            self.backup = self._file.write(self.text)
        return changed


class AppConfig(AppFile):
    """The file with an app's servers. Opening it tries an edit, so a bad file costs no credential."""

    def __init__(self, app: App, path: Path) -> None:
        super().__init__(app, path)
        self._pointed_at(Process(("trial",)))

    @property
    def disabled(self) -> bool:
        return is_disabled(current_entry(self.app, self.text) or {})

    def point_at(self, server: HttpServer | Process) -> None:
        self.text = self._pointed_at(server)

    def disconnect(self) -> None:
        self.text = self.edited(lambda text: without_entry(self.app, text))

    def _pointed_at(self, server: HttpServer | Process) -> str:
        return self.edited(lambda text: with_entry(self.app, text, self.app.entry(server)))
