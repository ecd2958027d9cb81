"""Gives an app a credential, and puts the way to the gateway in its config."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gateway.accounts.clients import Clients, Credential
from gateway.connect.apps import APPS, URL_VARIABLE, App, HttpServer, Process
from gateway.connect.configs import ConfigFile
from gateway.connect.entries import Unreadable, with_entry
from gateway.connect.remote import Remote, SecretUrl
from gateway.domain.errors import Invalid, NotFound
from gateway.domain.principal import OWNER, Brief, Grant, Principal, ToolSet
from gateway.runtime.core import Core
from gateway.settings import PREFIX
from gateway.system import extras


def usual_grant(app_name: str) -> Grant:
    if app_name == "chatgpt":
        # It keeps the tool list until someone presses Refresh, so a briefing there would go stale.
        return Grant(brief=Brief.OFF)
    coding = app_name in APPS and APPS[app_name].coding
    return Grant(tool_sets=tuple(ToolSet)) if coding else Grant()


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


def local_server(core: Core, credential: Credential, user: str | None, stdio: bool) -> HttpServer | Process:
    settings = core.settings
    if not stdio:
        return _endpoint(SecretUrl(lasting_address(core), credential.token), "url" in settings.auth_modes)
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


class AppConfig:
    """An app's file. Opening it tries an edit, so that one that cannot be edited costs no credential."""

    def __init__(self, app: App, path: Path) -> None:
        self.app = app.for_file(path.name)
        self.file = ConfigFile(path)
        self.backup: Path | None = None
        self._edited(Process(("trial",)))

    def point_at(self, server: HttpServer | Process) -> bool:
        """Whether the file had to change."""
        text = self._edited(server)
        if changed := text != self.file.text:
            self.backup = self.file.write(text)
        return changed

    def _edited(self, server: HttpServer | Process) -> str:
        try:
            return with_entry(self.app, self.file.text, self.app.entry(server))
        except Unreadable as reason:
            raise Invalid(
                f"{self.file.path} was left untouched: {reason}. Fix it, "
                f"or add the entry by hand from `memory-gateway connect {self.app.name} --print`."
            ) from None
