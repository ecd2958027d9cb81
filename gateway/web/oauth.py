"""The OAuth endpoints that applications call. The page that people see is in `consent.py`."""

import json
from collections.abc import Callable
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from gateway.accounts.oauth.protocol import Answer
from gateway.accounts.oauth.registration import BadRedirect
from gateway.app import Services
from gateway.domain.errors import GatewayError, Invalid, Throttled
from gateway.web import consent
from gateway.web.gate import peer, status_of
from gateway.web.lanes import Lane
from gateway.web.signin import Endpoint

_NO_STORE = {"Cache-Control": "no-store"}
# No cookie counts at these endpoints, so an application in any web page may call them.
_ANY_ORIGIN = Middleware(
    CORSMiddleware, allow_origins=["*"], allow_methods=["GET", "POST"], allow_headers=["*"]
)


def routes(services: Services) -> list[BaseRoute]:
    if "oauth" not in services.core.settings.auth_modes:
        return []
    documents = {
        "oauth-protected-resource": _document(lambda: services.oauth.resource_metadata()),
        "oauth-authorization-server": _document(lambda: services.oauth.server_metadata()),
    }

    def register(request: Request, body: str) -> Answer:
        try:
            return Answer(201, services.oauth.applications.register(_json(body), peer(request)))
        except Invalid as error:
            code = "invalid_redirect_uri" if isinstance(error, BadRedirect) else "invalid_client_metadata"
            return Answer(400, {"error": code, "error_description": str(error)})

    def token(request: Request, body: str) -> Answer:
        return services.oauth.token(body, request.headers.get("authorization"))

    def revoke(request: Request, body: str) -> Answer:
        return services.oauth.revoke(body, request.headers.get("authorization"))

    return [
        *(
            _open(f"/.well-known/{name}{suffix}", "GET", endpoint)
            for name, endpoint in documents.items()
            for suffix in ("", "/mcp", "/mcp/")
        ),
        _open("/oauth/register", "POST", _posted(register, Lane(2))),
        _open("/oauth/token", "POST", _posted(token, Lane(8))),
        _open("/oauth/revoke", "POST", _posted(revoke, Lane(2))),
        Route("/oauth/authorize", consent.endpoint(services), methods=["GET", "POST"]),
    ]


def _open(path: str, method: str, endpoint: Endpoint) -> Route:
    async def answer(request: Request) -> Response:
        return Response(status_code=204) if request.method == "OPTIONS" else await endpoint(request)

    return Route(path, answer, methods=[method, "OPTIONS"], middleware=[_ANY_ORIGIN])


def _document(metadata: Callable[[], dict[str, Any]]) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        return JSONResponse(await run_in_threadpool(metadata), headers={"Cache-Control": "no-cache"})

    return endpoint


def _posted(handler: Callable[[Request, str], Answer], lane: Lane) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        body = (await request.body()).decode("utf-8-sig", errors="replace")
        try:
            answer = await lane.run(handler, request, body)
        except GatewayError as error:
            code = "invalid_request" if isinstance(error, Invalid) else "temporarily_unavailable"
            headers = {"Retry-After": str(error.retry_after)} if isinstance(error, Throttled) else {}
            answer = Answer(status_of(error), {"error": code, "error_description": str(error)}, headers)
        return JSONResponse(answer.body or {}, answer.status, {**answer.headers, **_NO_STORE})

    return endpoint


def _json(body: str) -> object:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise Invalid("The body is not JSON. Send the client's metadata as a JSON object.") from None
