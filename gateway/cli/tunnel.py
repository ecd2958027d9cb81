"""`serve --tunnel`"""

from collections.abc import Iterator
from contextlib import contextmanager

from gateway.accounts.clients import Clients
from gateway.cli.common import say
from gateway.cli.connecting import steps
from gateway.connect.apps import WEB_APPS
from gateway.connect.setup import app_credential
from gateway.connect.tunnel import PROGRAMS, open_tunnel
from gateway.domain.errors import GatewayError
from gateway.runtime.core import Core
from gateway.system import extras

_APP = WEB_APPS["chatgpt"]
_LASTING = "This address stays the same, so a connector is added only once."
_PASSING = "This address changes at every start. For one that lasts, use --tunnel-with tailscale or ngrok."


@contextmanager
def tunnel(core: Core, clients: Clients, program_name: str) -> Iterator[str]:
    """Keep a tunnel open as the public URL. Yields what to print once the server answers."""
    address, program = core.address, PROGRAMS[program_name]
    urls: list[str] = []

    def adopt(url: str) -> None:
        address.announce(url)
        if urls:
            say(
                f"\nThe tunnel restarted, and is now {url}. Add the connector again.\n\n{_connector(core, clients)}"
            )
        urls.append(url)

    with open_tunnel(program, address.local_url, adopt, public_url=core.settings.public_url):
        yield (
            f"Memory Gateway is listening on {address.local_url}, and through a tunnel on {address.public_url}\n"
            f"{_LASTING if program.lasting else _PASSING}\n\n"
            f"{_connector(core, clients)}\n\nFor Claude.ai: {extras.command('connect', 'claude-ai')}"
        )


def _connector(core: Core, clients: Clients) -> str:
    settings = core.settings
    if "url" not in settings.auth_modes:
        return steps(_APP, core.address.resource, oauth=True)
    if not settings.show_url:
        return f"Show the URL for {_APP.title}: {extras.command('connect', _APP.name)}"
    try:
        credential = app_credential(clients, clients.person(), _APP.name, {})
    except GatewayError as error:
        # The tunnel still serves every other client.
        return extras.runnable(f"There is no URL for the client {_APP.name}. {error}")
    return steps(_APP, credential.url, oauth=False)
