"""Connects or disconnects one app, and reports on it. `connect`, `init` and `serve --tunnel` share this."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import typer

from gateway.accounts import policy
from gateway.accounts.clients import Clients, Credential
from gateway.cli.common import managing_clients, say, warn
from gateway.cli.config import current_settings
from gateway.cli.remote import open_remote
from gateway.connect import setup
from gateway.connect.apps import App, HttpServer, Process, WebApp, snippet
from gateway.connect.hooks.dialects import DIALECTS
from gateway.connect.hooks.install import AppHooks, refresh_credential
from gateway.connect.hooks.profiles import ProfileFolder
from gateway.connect.locations import repository_of
from gateway.connect.remote import Remote, SecretUrl
from gateway.domain.errors import Invalid
from gateway.domain.principal import OWNER, Principal
from gateway.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Access:
    """How an app is to be let in."""

    url: str | None = None
    stdio: bool = False
    oauth: bool = False
    hooks: bool = False
    history: bool = False
    name: str | None = None
    user: str | None = None
    limits: Mapping[str, Any] = field(default_factory=dict)


def connect(
    app: App, path: Path, access: Access, *, project: Path | None = None, agreed: bool = False
) -> None:
    config, settings = setup.AppConfig(app, path), current_settings()
    hooks = AppHooks(config, settings, project) if access.hooks else None
    if (project or repository_of(path)) and _holds_secret(app, access):
        warn(
            f"Warning: {path} is in a project's folder, and would hold a token that opens your memory."
            f" Keep it and its backups out of version control, or use {'--stdio' if hooks else '--oauth'}."
        )
        # A script that did not ask for a project is only warned: its home may be a repository of dotfiles.
        if not (agreed or (typer.confirm("Write it?", err=True) if sys.stdin.isatty() else not project)):
            raise Invalid("Nothing was written. Add --yes to agree.")
    server, hook_url = _server(app, access)
    config.point_at(server)
    if hooks and hook_url:
        hooks.install(hook_url, local=not access.url, history=access.history)
    elif hook_url:
        refresh_credential(ProfileFolder.of(settings.home, app.name, project), hook_url, local=not access.url)
    if config.save():
        say(f"Connected {app.title} in {path}. Restart it to load the change.")
    else:
        say(f"{app.title} is already connected in {path}.")
    _name_backup(config)
    if config.disabled:
        warn(f"The entry is switched off in that file. Turn it on in {app.title}.")
    if access.history:
        say("It can search your chat history.")
    if hooks:
        _finish_hooks(hooks, config, access.history)


def disconnect(app: App, path: Path, project: Path | None) -> None:
    config = setup.AppConfig(app, path)
    files: list[setup.AppFile] = [config]
    if app.name in DIALECTS:
        hooks = AppHooks(config, current_settings(), project)
        hooks.uninstall()
        files += [hooks.file] * (hooks.file is not config)
    config.disconnect()
    if not (changed := [file for file in files if file.save()]):
        say(f"{app.title} is not connected in {path}.")
        return
    for file in changed:
        say(f"Disconnected {app.title} in {file.path}.")
        _name_backup(file)
    warn("Its credential still works. To end it, run `memory-gateway client revoke NAME` on the gateway.")


def print_entry(app: App, path: Path, access: Access, *, from_container: bool) -> None:
    server, _ = _server(app, access)
    say(snippet(app.for_file(path.name), server).rstrip())
    warn(f"Merge this into {app.file if from_container else path}.")
    if from_container and isinstance(server, Process):
        warn("It needs Memory Gateway installed where the app runs, with its command on PATH.")


def print_steps(app: WebApp, access: Access) -> None:
    if access.url:
        with open_remote(access.url) as remote:
            _check_remote(remote, access)
            oauth = access.oauth or not remote.takes_secret_urls()
            url = f"{remote.url.base}/mcp" if oauth else remote.url.reveal()
    else:
        with managing_clients(access.user) as (core, clients, person):
            if oauth := access.oauth or "url" not in core.settings.auth_modes:
                _check_oauth(core.settings, access)
            url = core.address.resource if oauth else _credential(clients, person, app.name, access).url
    say(steps(app, url, oauth=oauth))
    if not url.startswith("https://"):
        warn(
            f"{app.title} cannot reach that URL: it needs a public HTTPS one."
            " Run `memory-gateway serve --tunnel` or set PUBLIC_URL, then run this again."
        )


def steps(app: WebApp, url: str, *, oauth: bool) -> str:
    listed = (f"{number}. {step}" for number, step in enumerate(app.oauth_steps if oauth else app.steps, 1))
    lead = "Give {} this URL." if oauth else "Give {} this secret URL. Whoever has it can use your memory."
    return "\n".join([lead.format(app.title), "", f"    {url}", "", *listed, "", app.note])


def _finish_hooks(hooks: AppHooks, config: setup.AppConfig, history: bool) -> None:
    saved = "and save its conversations" if history else "but save no conversation, which needs --history"
    say(f"Hooks in {hooks.file.path} brief each session, {saved}.")
    if hooks.file is not config and hooks.file.save():
        _name_backup(hooks.file)
    if hooks.dialect.note:
        say(hooks.dialect.note)


def _name_backup(file: setup.AppFile) -> None:
    if file.backup:
        say(f"The old file is kept as {file.backup}.")


def _holds_secret(app: App, access: Access) -> bool:
    if access.url or not (access.stdio or not app.http):
        return not access.oauth
    settings = current_settings()
    return bool(settings.database_url or settings.embedding_api_key or settings.language_model_api_key)


def _server(app: App, access: Access) -> tuple[HttpServer | Process, SecretUrl | None]:
    """The app's entry, and the way to the gateway for its hooks. With OAuth there is none."""
    stdio = access.stdio or not app.http
    if stdio and access.oauth:
        raise Invalid("A local process cannot sign in. Leave out --oauth.")
    if access.url:
        with open_remote(access.url) as remote:
            if access.oauth:
                return HttpServer(f"{remote.url.base}/mcp"), None
            _check_remote(remote, access)
            if app.coding and "search_code" not in remote.tools():
                warn("For code search, add code to its tools on the server, with `client set NAME --tools`.")
            return setup.remote_server(remote, stdio), remote.url
    with managing_clients(access.user) as (core, clients, person):
        if (access.hooks or not stdio) and not core.home.is_serving():
            warn("The gateway is not running. Start it with `memory-gateway serve`.")
        if access.oauth:
            _check_oauth(core.settings, access)
            return HttpServer(f"{setup.lasting_address(core)}/mcp"), None
        credential = _credential(clients, person, app.name, access)
        return setup.local_server(core, credential, access.user, stdio), setup.hook_url(core, credential)


def _check_remote(remote: Remote, access: Access) -> None:
    if access.hooks and "/api/hook" not in remote.api("GET", "/api/openapi.json")["paths"]:
        raise Invalid("That gateway is too old for hooks. Upgrade it, or leave out --hooks.")
    if access.history and "search_conversations" not in remote.tools():
        raise Invalid(
            "That client lacks the history tools. On the server, add history with `client set NAME --tools`."
        )


def _credential(clients: Clients, person: Principal, app_name: str, access: Access) -> Credential:
    if access.name:
        grant = setup.usual_grant(app_name)
        credential = setup.credential_for(clients, person, access.name, grant, access.limits)
    else:
        credential = setup.app_credential(clients, person, app_name, access.limits)
        used = credential.client
        if used.name != app_name:
            warn(f"Using the client {used.name}, with its limits.")
        for other in setup.clients_of_app(clients, person, app_name):
            if other.id != used.id and other.kind is used.kind:
                warn(f"This uses {used.name}. The limits of {other.name} do not apply: --name chooses.")
    if access.hooks and access.history and not policy.may_change(credential.client.principal()):
        warn("A client that is read-only or under review cannot save conversations.")
    return setup.with_history(clients, person, credential) if access.history else credential


def _check_oauth(settings: Settings, access: Access) -> None:
    if "oauth" not in settings.auth_modes:
        raise Invalid("OAuth is off. Add oauth to AUTH_MODES, or leave out --oauth.")
    warn(f"Signing in needs a password. To set one: `memory-gateway user passwd {access.user or OWNER}`")
