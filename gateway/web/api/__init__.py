"""REST: the same services as the tools, for scripts, editors and the indexer on another device."""

import json
from contextlib import suppress

from anyio import to_thread
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from gateway.app import Services
from gateway.domain.errors import Invalid
from gateway.domain.text import decode
from gateway.web.api.endpoints import ENDPOINTS
from gateway.web.api.openapi import document, forms
from gateway.web.gate import bearer
from gateway.web.pages import PRIVATE, page


def routes(services: Services) -> list[BaseRoute]:
    def openapi(request: Request) -> Response:
        return JSONResponse(document(services.core.address.public_url))

    def docs(request: Request) -> Response:
        return page("api.html", {"forms": forms()})

    paths = dict.fromkeys(endpoint.path for endpoint in ENDPOINTS)
    return [
        Route("/api/openapi.json", openapi),
        *(Route(path, docs) for path in ("/api/docs", "/api", "/api/")),
        *(_route(services, path) for path in paths),
    ]


def _route(services: Services, path: str) -> Route:
    by_method = {endpoint.method: endpoint for endpoint in ENDPOINTS if endpoint.path == path}

    async def respond(request: Request) -> Response:
        principal = await bearer(services, request)
        endpoint = by_method["GET" if request.method == "HEAD" else request.method]
        body = await request.body() if endpoint.has_body else None

        def run() -> Response:
            given = request.query_params if body is None else _object(body)
            answer = endpoint.answer(services, principal, given)
            if endpoint.method != "GET" and (warning := services.core.unreplicated):
                answer["warning"] = warning
            return JSONResponse(answer, headers=PRIVATE)

        return await to_thread.run_sync(run)

    return Route(path, respond, methods=list(by_method))


def _object(body: bytes) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if isinstance(given := json.loads(decode(body, "The body")), dict):
            return given
    raise Invalid("The body must be one JSON object. /api/docs lists its fields.")
