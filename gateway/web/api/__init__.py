"""REST: the same services as the tools, for scripts, editors and the indexer on another device."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from anyio import to_thread
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal
from gateway.domain.text import decode
from gateway.runtime.address import Address
from gateway.web.api import conversations, hooks, memories  # noqa: F401  # Importing registers endpoints.
from gateway.web.api.endpoints import Endpoint
from gateway.web.api.openapi import document, forms
from gateway.web.gate import TokenGate
from gateway.web.pages import PRIVATE, page

Answer = Callable[[Principal, Mapping[str, object]], dict[str, Any]]
"""An endpoint's `answer`, bound to the services that it uses."""


@dataclass(frozen=True)
class RestApi:
    gate: TokenGate
    answers: Mapping[Endpoint, Answer]
    address: Address
    unreplicated: Callable[[], str | None]

    def routes(self) -> list[BaseRoute]:
        paths = dict.fromkeys(endpoint.path for endpoint in self.answers)
        return [
            Route("/api/openapi.json", self._openapi),
            *(Route(path, self._docs) for path in ("/api/docs", "/api", "/api/")),
            *map(self._route, paths),
        ]

    def _openapi(self, request: Request) -> Response:
        return JSONResponse(document(self.address.public_url))

    def _docs(self, request: Request) -> Response:
        return page("api.html", {"forms": forms()})

    def _route(self, path: str) -> Route:
        by_method = {endpoint.method: endpoint for endpoint in self.answers if endpoint.path == path}

        async def respond(request: Request) -> Response:
            principal = await self.gate.bearer(request)
            endpoint = by_method["GET" if request.method == "HEAD" else request.method]
            body = await request.body() if endpoint.has_body else None

            def run() -> Response:
                given = _query(request) if body is None else _object(body)
                answer = self.answers[endpoint](principal, given | request.path_params)
                if endpoint.method != "GET" and (warning := self.unreplicated()):
                    answer["warning"] = warning
                return JSONResponse(answer, headers=PRIVATE)

            return await to_thread.run_sync(run)

        async def respond_in_json(request: Request) -> Response:
            try:
                return await respond(request)
            except HTTPException as refusal:
                return JSONResponse({"error": refusal.detail}, refusal.status_code, refusal.headers)

        return Route(path, respond_in_json, methods=list(by_method))


def _query(request: Request) -> dict[str, object]:
    """A parameter that is repeated is a list."""
    lists = {name: request.query_params.getlist(name) for name in request.query_params}
    return {name: values if values[1:] else values[0] for name, values in lists.items()}


def _object(body: bytes) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if isinstance(given := json.loads(decode(body, "The body")), dict):
            return given
    raise Invalid("The body must be one JSON object. /api/docs lists its fields.")
