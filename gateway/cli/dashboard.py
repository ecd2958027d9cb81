"""`dashboard`"""

import os
import sys
from typing import Annotated

import typer

from gateway.cli.common import JsonOption, UserOption, as_person, print_json, say, warn


def command(
    browser: Annotated[bool, typer.Option("--open/--no-open", help="Open the link in a browser.")] = True,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Open the dashboard with a one-time sign-in link."""
    with as_person(user) as (services, person):
        url = services.signin.link(person.user_id)
        core = services.core
        # With PostgreSQL, the server may be another node.
        unserved = not core.home.is_serving() and not core.settings.database_url
    if as_json:
        print_json({"url": url})
        return
    say(f"Sign in with this link. It works once, within 10 minutes.\n\n    {url}\n")
    if unserved:
        warn("The gateway is not running. Start it with `memory-gateway serve`, then open the link.")
    elif browser and _has_desktop():
        import webbrowser

        webbrowser.open(url)


def _has_desktop() -> bool:
    """On a server, a text browser would take over the terminal and use up the link."""
    return sys.platform in ("darwin", "win32") or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    )
