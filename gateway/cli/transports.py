"""The two things that `stdio` can relay to: the local store, and a gateway elsewhere."""

from collections.abc import Callable

import anyio
import httpx2
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Scope, Send

from gateway.app import Services
from gateway.connect.relay import Relay
from gateway.connect.remote import SecretUrl, http_options
from gateway.connect.workspace import Workspace
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal
from gateway.mcp.server import PRINCIPAL, transport
from gateway.web.perimeter import Perimeter


async def bridge(url: SecretUrl, workspace: Workspace) -> None:
    async with httpx2.AsyncClient(**http_options(url.header())) as http:
        await Relay(http, url.base, workspace).run()


async def serve_locally(services: Services, caller: Callable[[], Principal], workspace: Workspace) -> None:
    """The same server and limits as over HTTP, with no socket. `caller` is asked at every request."""
    server = transport(services)

    async def endpoint(scope: Scope, receive: Receive, send: Send) -> None:
        scope[PRINCIPAL] = await anyio.to_thread.run_sync(caller)
        try:
            unread = [await receive()]
        except HTTPException as refusal:
            raise Invalid(refusal.detail) from None

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await server.handle_request(scope, replay, send)

    in_process = httpx2.ASGITransport(Perimeter(endpoint, services.core.address, allowed_origins=()))
    async with server.run(), httpx2.AsyncClient(transport=in_process) as http:
        await Relay(http, "http://localhost", workspace).run()
