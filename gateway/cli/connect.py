"""`connect APP`"""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gateway.cli.client import Expires, Scopes, Tools, expiry_of, tool_sets_of
from gateway.cli.common import UserOption, managing_clients, say, warn
from gateway.cli.config import current_settings
from gateway.cli.remote import UrlOption, open_remote
from gateway.domain.errors import Invalid
from gateway.domain.principal import OWNER, Brief, Principal
from gateway.domain.times import system_clock

if TYPE_CHECKING:
    from gateway.accounts.clients import Clients, Credential
    from gateway.connect.apps import App, HttpServer, Process, WebApp
    from gateway.settings import Settings

_APPS = (
    "claude-code, claude-desktop, cursor, vscode, gemini, antigravity, codex, cline, continue, opencode,"
    " windsurf, zed, lm-studio, chatgpt or claude-ai"
)


@dataclass(frozen=True, kw_only=True)
class Access:
    """How an app is to be let in."""

    url: str | None = None
    stdio: bool = False
    oauth: bool = False
    name: str | None = None
    user: str | None = None
    limits: Mapping[str, Any] = field(default_factory=dict)


def command(
    app: Annotated[str, typer.Argument(help=f"{_APPS}.")],
    only_print: Annotated[bool, typer.Option("--print", help="Print the entry, and write no file.")] = False,
    stdio: Annotated[
        bool, typer.Option("--stdio", help="Have the app start `stdio`, which knows the open project.")
    ] = False,
    oauth: Annotated[bool, typer.Option("--oauth", help="Make no token: the app signs in.")] = False,
    project: Annotated[
        Path | None,
        typer.Option(metavar="DIR", exists=True, file_okay=False, help="Write this project's config."),
    ] = None,
    file: Annotated[Path | None, typer.Option(metavar="PATH", help="Write this config file.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Agree to a token in a project's folder.")] = False,
    name: Annotated[str | None, typer.Option(help="The client's name. The default is the app's.")] = None,
    user: UserOption = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Allow no writes.")] = False,
    scopes: Scopes = None,
    tools: Tools = None,
    expires: Expires = None,
    review: Annotated[bool, typer.Option("--review", help="Hold its writes in the inbox.")] = False,
    brief: Annotated[Brief | None, typer.Option(help="Which memories reach the model with no call.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take out all that `connect` put in.")] = False,
    url: UrlOption = None,
) -> None:
    """Make a credential for an app, and write its config or print the steps."""
    from gateway.connect.apps import WebApp, app_named, snippet
    from gateway.connect.locations import Device, project_file

    given = {"read_only": read_only, "scopes": tuple(scopes or ()), "review": review, "brief": brief}
    limits: dict[str, Any] = {limit: value for limit, value in given.items() if value}
    limits |= {} if tools is None else {"tool_sets": tool_sets_of(tools)}
    limits |= {} if expires is None else {"expires": expiry_of(expires, system_clock())}
    if (url or oauth) and (limits or name):
        place = "on the server, with `client set`" if url else "when you sign in"
        raise Invalid(f"No client is made here, so it cannot be named or limited. Do that {place}.")
    access = Access(url=url, stdio=stdio, oauth=oauth, name=name, user=user, limits=limits)
    if (known := app_named(app)) is None:
        raise Invalid(f"That app is not known. Choose {_APPS}. Any other takes a URL from `client add`.")
    if isinstance(known, WebApp):
        if stdio or project or file or remove:
            raise Invalid(
                f"{known.title} has no config file. Leave out --stdio, --project, --file and --remove."
            )
        _connect_web(known, access)
        return
    path = file or (project_file(known, project) if project else Device().config_file(known))
    in_container = current_settings().in_container and not (file or project)
    if remove:
        if only_print or in_container:
            raise Invalid(f"Nothing was removed. Delete the entry memory-gateway from {known.file}.")
        _disconnect(known, path.expanduser().absolute())
    elif only_print or in_container:
        server = _server(known, access)
        say(snippet(known.for_file(path.name), server).rstrip())
        warn(f"Merge this into {known.file if in_container else path}.")
        if in_container and (stdio or not known.http):
            warn("It needs Memory Gateway installed where the app runs, with its command on PATH.")
    else:
        connect(known, path.expanduser().absolute(), access, in_project=bool(project), agreed=yes)


def connect(
    app: "App", path: Path, access: Access, *, in_project: bool = False, agreed: bool = False
) -> None:
    from gateway.connect.locations import repository_of
    from gateway.connect.setup import AppConfig

    config = AppConfig(app, path)
    if (in_project or repository_of(path)) and _holds_secret(app, access):
        warn(
            f"Warning: {path} is in a project's folder, and would hold a token that opens your memory."
            " Keep it and its backups out of version control, or use --oauth."
        )
        # A script that did not ask for a project is only warned: its home may be a repository of dotfiles.
        if not (agreed or (typer.confirm("Write it?", err=True) if sys.stdin.isatty() else not in_project)):
            raise Invalid("Nothing was written. Add --yes to agree.")
    config.point_at(_server(app, access))
    if config.save():
        say(f"Connected {app.title} in {path}. Restart it to load the change.")
    else:
        say(f"{app.title} is already connected in {path}.")
    if config.backup:
        say(f"The old file is kept as {config.backup}.")
    if config.disabled:
        warn(f"The entry is switched off in that file. Turn it on in {app.title}.")


def _disconnect(app: "App", path: Path) -> None:
    from gateway.connect.setup import AppConfig

    config = AppConfig(app, path)
    config.disconnect()
    if not config.save():
        say(f"{app.title} is not connected in {path}.")
        return
    say(f"Disconnected {app.title} in {path}. The old file is kept as {config.backup}.")
    warn("Its credential still works. To end it, run `memory-gateway client revoke NAME` on the gateway.")


def steps(app: "WebApp", url: str, *, oauth: bool) -> str:
    listed = (f"{number}. {step}" for number, step in enumerate(app.oauth_steps if oauth else app.steps, 1))
    lead = "Give {} this URL." if oauth else "Give {} this secret URL. Whoever has it can use your memory."
    return "\n".join([lead.format(app.title), "", f"    {url}", "", *listed, "", app.note])


def _holds_secret(app: "App", access: Access) -> bool:

    if access.url or not (access.stdio or not app.http):
        return not access.oauth
    settings = current_settings()
    return bool(settings.database_url or settings.embedding_api_key or settings.language_model_api_key)


def _server(app: "App", access: Access) -> "HttpServer | Process":
    from gateway.connect import setup
    from gateway.connect.apps import HttpServer

    stdio = access.stdio or not app.http
    if stdio and access.oauth:
        raise Invalid("A local process cannot sign in. Leave out --oauth.")
    if access.url:
        with open_remote(access.url) as remote:
            if access.oauth:
                return HttpServer(f"{remote.url.base}/mcp")
            if app.coding and "search_code" not in remote.tools():
                warn("For code search, run on the server: client set NAME --tools memory,learning,code")
            return setup.remote_server(remote, stdio)
    with managing_clients(access.user) as (core, clients, person):
        if not (stdio or core.home.is_serving()):
            warn("The gateway is not running. Start it with `memory-gateway serve`.")
        if access.oauth:
            _check_oauth(core.settings, access)
            return HttpServer(f"{setup.lasting_address(core)}/mcp")
        return setup.local_server(core, _credential(clients, person, app.name, access), access.user, stdio)


def _connect_web(app: "WebApp", access: Access) -> None:
    if access.url:
        with open_remote(access.url) as remote:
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


def _credential(clients: "Clients", person: Principal, app_name: str, access: Access) -> "Credential":
    from gateway.connect import setup

    if access.name:
        return setup.credential_for(clients, person, access.name, setup.usual_grant(app_name), access.limits)
    credential = setup.app_credential(clients, person, app_name, access.limits)
    used = credential.client
    if used.name != app_name:
        warn(f"Using the client {used.name}, with its limits.")
    for other in setup.clients_of_app(clients, person, app_name):
        if other.id != used.id and other.kind is used.kind:
            warn(
                f"This uses the client {used.name}. The limits of {other.name} do not apply: --name chooses."
            )
    return credential


def _check_oauth(settings: "Settings", access: Access) -> None:
    if "oauth" not in settings.auth_modes:
        raise Invalid("OAuth is off. Add oauth to AUTH_MODES, or leave out --oauth.")
    warn(f"Signing in needs a password. To set one: `memory-gateway user passwd {access.user or OWNER}`")
