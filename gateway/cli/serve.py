"""`serve`"""

import signal
import sys
from contextlib import ExitStack, suppress
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.common import say, warn
from gateway.cli.config import current_settings
from gateway.domain.errors import GatewayError
from gateway.domain.principal import Grant
from gateway.system import extras

if TYPE_CHECKING:
    from gateway.accounts.clients import Clients
    from gateway.runtime.core import Core

_FIRST_CLIENT = "default"


class TunnelChoice(StrEnum):
    CLOUDFLARED = "cloudflared"
    TAILSCALE = "tailscale"
    NGROK = "ngrok"


def command(
    host: Annotated[str | None, typer.Option(help="The address to listen on. Default: 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(help="Default: 8765.")] = None,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where clients reach this gateway.")
    ] = None,
    tunnel: Annotated[
        bool, typer.Option("--tunnel", help="Open a Cloudflare quick tunnel, for ChatGPT.")
    ] = False,
    tunnel_with: Annotated[
        TunnelChoice | None,
        typer.Option(case_sensitive=False, help="Open this tunnel. tailscale and ngrok keep their address."),
    ] = None,
    show_url: Annotated[bool | None, typer.Option(help="Print the first client's secret URL.")] = None,
) -> None:
    """Run the gateway."""
    from gateway.app import open_services
    from gateway.cli import logs
    from gateway.web import server
    from gateway.web.metrics import metrics_listener
    from gateway.web.site import site

    settings = current_settings(host=host, port=port, public_url=public_url, show_url=show_url)
    server.share_one_heap()
    # SIGTERM unwinds like Ctrl-C, so that everything below is closed in order.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        listener = stack.enter_context(server.listen(settings))
        services = stack.enter_context(open_services(settings, serving=True, notify=warn))
        core = services.core
        logs.configure(settings.log_level, core.cleaner.clean)
        core.address.announce()
        stack.enter_context(metrics_listener(settings, services.metrics))
        stack.enter_context(services.running())
        welcome = _welcome(core, services.clients)
        if tunnel or tunnel_with:
            from gateway.cli import tunnel as tunnels

            program = tunnel_with or TunnelChoice.CLOUDFLARED
            welcome = stack.enter_context(tunnels.tunnel(core, services.clients, program))
        server.serve(site(services), settings, listener, lambda: say(welcome))


def _welcome(core: "Core", clients: "Clients") -> str:
    lines = [f"Memory Gateway is listening on {core.address.local_url}"]
    with suppress(GatewayError):  # The owner, that client or the key file may be gone.
        lines += _first_client(core, clients)
    return "\n".join(
        [
            *lines,
            "",
            f"Connect an app:      {extras.command('connect', 'claude-code')}",
            f"Open the dashboard:  {extras.command('dashboard')}",
        ]
    )


def _first_client(core: "Core", clients: "Clients") -> list[str]:
    owner = clients.person()
    new = not clients.every(owner)
    if new:
        clients.add(owner, _FIRST_CLIENT, Grant())
    url = clients.credential(owner, _FIRST_CLIENT).url
    settings = core.settings
    if "url" not in settings.auth_modes:
        return ["", f"Add this MCP server to an app, and sign in: {core.address.resource}"]
    # After the first start, only a terminal is shown it: anything else is a log.
    if settings.show_url and (new or sys.stdout.isatty()):
        return [
            "",
            "Paste this secret URL into any MCP client. Whoever has it can use your memory.",
            "",
            f"    {url}",
        ]
    return ["", f"Show your secret URL: {extras.command('client', 'url', _FIRST_CLIENT)}"]
