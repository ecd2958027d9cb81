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
from gateway.accounts.oauth.server import OAuth
from gateway.domain.errors import GatewayError, Invalid, Throttled
from gateway.web.gate import peer, status_of
from gateway.web.sessions import Endpoint
from gateway.web.threads import ThreadLimit

_NO_STORE = {"Cache-Control": "no-store"}
# No cookie counts at these endpoints, so an application in any web page may call them.
_ANY_ORIGIN = Middleware(
    CORSMiddleware, allow_origins=["*"], allow_methods=["GET", "POST"], allow_headers=["*"]
)


def routes(oauth: OAuth) -> list[BaseRoute]:
    documents = {
        "oauth-protected-resource": _document(oauth.resource_metadata),
        "oauth-authorization-server": _document(oauth.server_metadata),
    }

    def register(request: Request, body: str) -> Answer:
        try:
            return Answer(201, oauth.applications.register(_json(body), peer(request)))
        except Invalid as error:
            code = "invalid_redirect_uri" if isinstance(error, BadRedirect) else "invalid_client_metadata"
            return Answer(400, {"error": code, "error_description": str(error)})

    def token(request: Request, body: str) -> Answer:
        return oauth.token(body, request.headers.get("authorization"))

    def revoke(request: Request, body: str) -> Answer:
        return oauth.revoke(body, request.headers.get("authorization"))

    return [
        *(
            _cors_route(f"/.well-known/{name}{suffix}", "GET", endpoint)
            for name, endpoint in documents.items()
            for suffix in ("", "/mcp", "/mcp/")
        ),
        _cors_route("/oauth/register", "POST", _post_endpoint(register, ThreadLimit(2))),
        _cors_route("/oauth/token", "POST", _post_endpoint(token, ThreadLimit(8))),
        _cors_route("/oauth/revoke", "POST", _post_endpoint(revoke, ThreadLimit(2))),
    ]


def _cors_route(path: str, method: str, endpoint: Endpoint) -> Route:
    async def answer(request: Request) -> Response:
        return Response(status_code=204) if request.method == "OPTIONS" else await endpoint(request)

    return Route(path, answer, methods=[method, "OPTIONS"], middleware=[_ANY_ORIGIN])


def _document(metadata: Callable[[], dict[str, Any]]) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        return JSONResponse(await run_in_threadpool(metadata), headers={"Cache-Control": "no-cache"})

    return endpoint


def _post_endpoint(handler: Callable[[Request, str], Answer], threads: ThreadLimit) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        body = (await request.body()).decode("utf-8-sig", errors="replace")
        try:
            answer = await threads.run(handler, request, body)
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
