"""`stdio`"""

import signal
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.client import Tools, tool_sets_of
from gateway.cli.common import UserOption, as_person
from gateway.cli.config import current_settings
from gateway.cli.remote import UrlOption, open_remote
from gateway.domain.errors import Denied, Invalid
from gateway.domain.principal import Grant, Principal, ToolSet

if TYPE_CHECKING:
    from gateway.accounts.authentication import Authenticator
    from gateway.accounts.clients import Clients
    from gateway.codeindex.repositories import Repositories


def command(
    client: Annotated[
        str | None, typer.Option(metavar="NAME", help="Act as this client, within its limits.")
    ] = None,
    tools: Tools = None,
    user: UserOption = None,
    url: UrlOption = None,
) -> None:
    """Serve MCP on standard input and output, for an app that starts local processes."""
    from gateway.cli import logs, transports
    from gateway.connect.project import project_of
    from gateway.connect.workspace import Workspace

    if url == "-":
        raise Invalid("Standard input carries MCP here. Put the secret URL in MEMORY_GATEWAY_URL.")
    if (url and (client or user or tools)) or (client and tools):
        raise Invalid(
            "A credential has its own user and tools. Give only one of --url, --client and --tools."
        )
    settings = current_settings()
    workspace = Workspace(Path(), partial(project_of, home=settings.home))
    if url:
        with open_remote(url) as remote:
            _until_stopped(transports.bridge, remote.url, workspace)
        return
    with as_person(user, "stdio") as (services, person):
        logs.configure(settings.log_level, services.core.cleaner.clean)
        caller = (
            partial(_client, services.authenticator, services.clients, person, client)
            if client
            else partial(services.clients.unnamed, person, _grant(services.code, person, tools))
        )
        caller()  # A wrong name is better reported now than at each call.
        with services.running():
            _until_stopped(transports.serve_locally, services, caller, workspace)


def _until_stopped(relay: Callable[..., Awaitable[None]], *arguments: object) -> None:
    """On a thread of its own: a read of standard input cannot be cancelled, and must not outlast a signal."""
    import anyio

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    thread = threading.Thread(target=anyio.run, args=(relay, *arguments), daemon=True)
    with suppress(KeyboardInterrupt):
        thread.start()
        thread.join()


def _client(authenticator: "Authenticator", clients: "Clients", person: Principal, name: str) -> Principal:
    """Through the gate, so that limits, revocation and the time of last use work as they do over HTTP."""
    if principal := authenticator.authenticate(clients.credential(person, name).token, "stdio"):
        return principal
    raise Denied("That client's access has ended. See `memory-gateway client list`.")


def _grant(code: "Repositories", person: Principal, tools: str | None) -> Grant:
    usual = (*Grant.tool_sets, ToolSet.CODE) if code.repositories(person) else Grant.tool_sets
    return Grant(tool_sets=usual if tools is None else tool_sets_of(tools))
