"""The MCP endpoint, behind the gate."""

from collections.abc import Sequence

from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.requests import Request
from starlette.routing import BaseRoute, Route
from starlette.types import Receive, Scope, Send

from gateway.accounts.authentication import TokenUse
from gateway.domain.errors import GatewayError
from gateway.mcp.server import PRINCIPAL
from gateway.mcp.transport import Transport
from gateway.web.gate import TokenGate, failure
from gateway.web.perimeter import CHAT_ORIGINS, LOOPBACK_ORIGIN

# Every reply is JSON, which some clients forget to ask for.
_ACCEPT = (b"accept", b"application/json, text/event-stream")


def routes(gate: TokenGate, transport: Transport, allowed_origins: Sequence[str]) -> list[BaseRoute]:
    """A final slash is served too, since clients do not follow a redirect of a POST."""
    endpoint = CORSMiddleware(
        # Refusals are made inside, or an app in a browser could not read the 401 that starts OAuth.
        ExceptionMiddleware(_Endpoint(gate, transport), {GatewayError: failure}),
        allow_origins=[*allowed_origins, *CHAT_ORIGINS],
        allow_origin_regex=LOOPBACK_ORIGIN,
        allow_methods=["POST"],
        allow_headers=["*"],
        expose_headers=["WWW-Authenticate", "Retry-After"],
    )
    return [Route(path, endpoint) for path in ("/mcp", "/mcp/", "/mcp/{token}", "/mcp/{token}/")]


class _Endpoint:
    def __init__(self, gate: TokenGate, transport: Transport) -> None:
        self._gate = gate
        self._transport = transport

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if "token" in request.path_params:
            scope[PRINCIPAL] = await self._gate.secret_url(request)
        else:
            scope[PRINCIPAL] = await self._gate.bearer(request, TokenUse.MCP)
        scope["headers"] = [header for header in scope["headers"] if header[0] != b"accept"] + [_ACCEPT]
        await self._transport.handle_request(scope, receive, send)
