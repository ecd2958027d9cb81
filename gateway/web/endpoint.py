"""The MCP endpoint, behind the gate."""

from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.requests import Request
from starlette.routing import BaseRoute, Route
from starlette.types import Receive, Scope, Send

from gateway.accounts.authentication import TokenUse
from gateway.app import Services
from gateway.domain.errors import GatewayError
from gateway.mcp.server import PRINCIPAL
from gateway.mcp.transport import Transport
from gateway.web import gate
from gateway.web.perimeter import LOOPBACK_ORIGIN

# Every reply is JSON, which some clients forget to ask for.
_ACCEPT = (b"accept", b"application/json, text/event-stream")


def routes(services: Services, transport: Transport) -> list[BaseRoute]:
    """A final slash is served too, since clients do not follow a redirect of a POST."""
    endpoint = CORSMiddleware(
        # Refusals are made inside, or an app in a browser could not read the 401 that starts OAuth.
        ExceptionMiddleware(_Endpoint(services, transport), {GatewayError: gate.failure}),
        allow_origins=services.core.settings.allowed_origins,
        allow_origin_regex=LOOPBACK_ORIGIN,
        allow_methods=["POST"],
        allow_headers=["*"],
        expose_headers=["WWW-Authenticate", "Retry-After"],
    )
    return [Route(path, endpoint) for path in ("/mcp", "/mcp/", "/mcp/{token}", "/mcp/{token}/")]


class _Endpoint:
    def __init__(self, services: Services, transport: Transport) -> None:
        self._services = services
        self._transport = transport

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if "token" in request.path_params:
            scope[PRINCIPAL] = await gate.secret_url(self._services, request)
        else:
            scope[PRINCIPAL] = await gate.bearer(self._services, request, TokenUse.MCP)
        scope["headers"] = [header for header in scope["headers"] if header[0] != b"accept"] + [_ACCEPT]
        await self._transport.handle_request(scope, receive, send)
