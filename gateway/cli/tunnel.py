"""`serve --tunnel`"""

from collections.abc import Iterator
from contextlib import contextmanager

from gateway.accounts.clients import Clients
from gateway.cli.common import say
from gateway.cli.connect import steps
from gateway.connect.apps import WEB_APPS
from gateway.connect.setup import credential_for, usual_grant
from gateway.connect.tunnel import quick_tunnel
from gateway.domain.errors import GatewayError
from gateway.runtime.core import Core
from gateway.system import extras

_APP = WEB_APPS["chatgpt"]


@contextmanager
def tunnel(core: Core, clients: Clients) -> Iterator[str]:
    """Keep a quick tunnel open as the public URL. Yields what to print once the server answers."""
    address = core.address
    urls: list[str] = []

    def adopt(url: str) -> None:
        address.announce(url)
        if urls:
            say(
                f"\nThe tunnel restarted, and is now {url}. Add the connector again.\n\n{_connector(core, clients)}"
            )
        urls.append(url)

    with quick_tunnel(address.local_url, adopt):
        yield (
            f"Memory Gateway is listening on {address.local_url}, and through a tunnel on {address.public_url}\n\n"
            f"{_connector(core, clients)}\n\nFor Claude.ai: {extras.command('connect', 'claude-ai')}"
        )


def _connector(core: Core, clients: Clients) -> str:
    settings = core.settings
    if "url" not in settings.auth_modes:
        return steps(_APP, core.address.resource, oauth=True)
    if not settings.show_url:
        return f"Show the URL for {_APP.title}: {extras.command('connect', _APP.name)}"
    try:
        credential = credential_for(clients, clients.person(), _APP.name, usual_grant(_APP.name), {})
    except GatewayError as error:
        # The tunnel still serves every other client.
        return extras.runnable(f"There is no URL for the client {_APP.name}. {error}")
    return steps(_APP, credential.url, oauth=False)
