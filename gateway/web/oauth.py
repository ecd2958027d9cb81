"""The OAuth endpoints that applications call. The page that people see is in `consent.py`."""

import json
from collections.abc import Callable
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Match, Route
from starlette.types import Scope

from gateway.accounts.authentication import TokenUse
from gateway.accounts.oauth.grants import token_in
from gateway.accounts.oauth.protocol import OAuthResponse
from gateway.accounts.oauth.registration import BadRedirect
from gateway.accounts.oauth.server import OAuth
from gateway.domain.errors import GatewayError, Invalid, Throttled
from gateway.web.gate import TokenGate, peer, status_of
from gateway.web.pages import redirect
from gateway.web.sessions import Endpoint, notice
from gateway.web.threads import ThreadLimit

_NO_STORE = {"Cache-Control": "no-store"}
# No cookie counts at these endpoints, so an application in any web page may call them.
_ANY_ORIGIN = Middleware(
    CORSMiddleware, allow_origins=["*"], allow_methods=["GET", "POST"], allow_headers=["*"]
)


def routes(oauth: OAuth, gate: TokenGate) -> list[BaseRoute]:
    documents = {
        "oauth-protected-resource": _document(oauth.resource_metadata),
        "oauth-authorization-server": _document(oauth.server_metadata),
    }

    def register(request: Request, body: str) -> OAuthResponse:
        try:
            return OAuthResponse(201, oauth.applications.register(_json(body), peer(request)))
        except Invalid as error:
            code = "invalid_redirect_uri" if isinstance(error, BadRedirect) else "invalid_client_metadata"
            return OAuthResponse(400, {"error": code, "error_description": str(error)})

    def token(request: Request, body: str) -> OAuthResponse:
        return oauth.token(body, request.headers.get("authorization"))

    def revoke(request: Request, body: str) -> OAuthResponse:
        return oauth.revoke(body, request.headers.get("authorization"))

    return [
        *(
            _cors_route(f"/.well-known/{name}{suffix}", "GET", endpoint)
            for name, endpoint in documents.items()
            for suffix in ("", "/mcp", "/mcp/")
        ),
        _SecretUrlAuthorization(oauth, gate),
        _cors_route("/oauth/register", "POST", _post_endpoint(register, ThreadLimit(2))),
        _cors_route("/oauth/token", "POST", _post_endpoint(token, ThreadLimit(8))),
        _cors_route("/oauth/revoke", "POST", _post_endpoint(revoke, ThreadLimit(2))),
    ]


class _SecretUrlAuthorization(Route):
    """Takes the authorization requests that name a secret URL as their resource, ahead of the consent page.

    Claude.ai starts OAuth for any URL on a host that offers it. The sign-in page must not see such a request:
    the person may have no password, and the token would be copied into its links.
    """

    def __init__(self, oauth: OAuth, gate: TokenGate) -> None:
        super().__init__("/oauth/authorize", self._authorize)
        self._oauth = oauth
        self._gate = gate
        self._threads = ThreadLimit(2)

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        match, child = super().matches(scope)
        return (match, child) if match is Match.FULL and _secret_token(Request(scope)) else (Match.NONE, {})

    async def _authorize(self, request: Request) -> Response:
        try:
            holder = await self._gate.authenticate(request, _secret_token(request), TokenUse.SECRET_URL)
            if holder is None:
                raise Invalid(
                    "Its secret URL is not valid. Get the current one, and add the connector again."
                )
            query = request.scope["query_string"].decode(errors="replace")
            response = redirect(await self._threads.run(self._oauth.answer_for_secret_url, holder, query))
        except GatewayError as error:
            response = notice("This app cannot connect", error)
        response.headers["Referrer-Policy"] = "no-referrer"
        return response


def _secret_token(request: Request) -> str:
    return next(filter(None, map(token_in, request.query_params.getlist("resource"))), "")


def _cors_route(path: str, method: str, endpoint: Endpoint) -> Route:
    async def answer(request: Request) -> Response:
        return Response(status_code=204) if request.method == "OPTIONS" else await endpoint(request)

    return Route(path, answer, methods=[method, "OPTIONS"], middleware=[_ANY_ORIGIN])


def _document(metadata: Callable[[], dict[str, Any]]) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        return JSONResponse(await run_in_threadpool(metadata), headers={"Cache-Control": "no-cache"})

    return endpoint


def _post_endpoint(handler: Callable[[Request, str], OAuthResponse], threads: ThreadLimit) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        body = (await request.body()).decode("utf-8-sig", errors="replace")
        try:
            answer = await threads.run(handler, request, body)
        except GatewayError as error:
            code = "invalid_request" if isinstance(error, Invalid) else "temporarily_unavailable"
            headers = {"Retry-After": str(error.retry_after)} if isinstance(error, Throttled) else {}
            answer = OAuthResponse(
                status_of(error), {"error": code, "error_description": str(error)}, headers
            )
        return JSONResponse(answer.body or {}, answer.status, {**answer.headers, **_NO_STORE})

    return endpoint


def _json(body: str) -> object:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise Invalid("The body is not JSON. Send the client's metadata as a JSON object.") from None
