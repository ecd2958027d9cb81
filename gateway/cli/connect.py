"""`connect APP`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from gateway.cli.client import Expires, Scopes, Tools, expiry_of, tool_sets_of
from gateway.cli.common import UserOption
from gateway.cli.config import current_settings
from gateway.cli.remote import UrlOption
from gateway.domain.errors import Invalid
from gateway.domain.principal import Brief
from gateway.domain.times import system_clock

_APPS = (
    "claude-code, claude-desktop, cursor, vscode, gemini, antigravity, codex, cline, continue, opencode,"
    " windsurf, zed, lm-studio, chatgpt or claude-ai"
)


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
    hooks: Annotated[
        bool,
        typer.Option("--hooks", help="Brief each session, and add the memories that a prompt calls for."),
    ] = False,
    history: Annotated[
        bool, typer.Option("--history", help="Let it search past chats. With --hooks, save its own too.")
    ] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take out all that `connect` put in.")] = False,
    url: UrlOption = None,
) -> None:
    """Make a credential for an app, and write its config or print the steps."""
    from gateway.cli import connecting
    from gateway.connect.apps import WebApp, app_named
    from gateway.connect.locations import Device, project_file

    given = {"read_only": read_only, "scopes": tuple(scopes or ()), "review": review, "brief": brief}
    limits: dict[str, Any] = {limit: value for limit, value in given.items() if value}
    limits |= {} if tools is None else {"tool_sets": tool_sets_of(tools)}
    limits |= {} if expires is None else {"expires": expiry_of(expires, system_clock())}
    if (url or oauth) and (limits or name):
        place = "on the server, with `client set`" if url else "when you sign in"
        raise Invalid(f"No client is made here, so it cannot be named or limited. Do that {place}.")
    if oauth and (hooks or history):
        raise Invalid("--hooks and --history need a token, and --oauth makes none. Leave one out.")
    if (known := app_named(app)) is None:
        raise Invalid(f"That app is not known. Choose {_APPS}. Any other takes a URL from `client add`.")
    in_container = current_settings().in_container and not (file or project)
    if hooks and not remove:
        _check_hooks(known.name, writes_files=not (only_print or in_container))
    access = connecting.Access(
        url=url, stdio=stdio, oauth=oauth, hooks=hooks, history=history, name=name, user=user, limits=limits
    )
    if isinstance(known, WebApp):
        if stdio or project or file or remove:
            raise Invalid(
                f"{known.title} has no config file. Leave out --stdio, --project, --file and --remove."
            )
        connecting.print_steps(known, access)
        return
    path = file or (project_file(known, project) if project else Device().config_file(known))
    path = path.expanduser().absolute()
    if remove and (only_print or in_container):
        raise Invalid(f"Nothing was removed. Delete the entry memory-gateway from {known.file}.")
    if remove:
        connecting.disconnect(known, path, project)
    elif only_print or in_container:
        connecting.print_entry(known, path, access, from_container=in_container)
    else:
        connecting.connect(known, path, access, project=project, agreed=yes)


def _check_hooks(app_name: str, *, writes_files: bool) -> None:
    from gateway.connect.hooks.dialects import DIALECTS

    if app_name not in DIALECTS:
        raise Invalid(f"Hooks are only for {', '.join(DIALECTS)}. Leave out --hooks.")
    if not writes_files:
        raise Invalid(
            "Hooks need files on the app's own machine, and cannot be printed. Run `connect APP --hooks` there,"
            " with --url if the gateway is in a container or elsewhere."
        )
