"""Every route, as one ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from gateway.app import Services
from gateway.db import meta
from gateway.domain.errors import GatewayError, Unavailable
from gateway.mcp.server import transport
from gateway.replication.health import replica_health
from gateway.web import api, dashboard, endpoint, gate, oauth, signin, vault
from gateway.web.perimeter import Perimeter


def site(services: Services) -> Starlette:
    mcp = transport(services)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with mcp.run():
            yield

    routes = [*endpoint.routes(services, mcp), *_probes(services)]
    for part in (oauth, signin, vault, api, dashboard):
        routes += part.routes(services)
    app = Starlette(
        routes=routes,
        middleware=[Middleware(Perimeter, services.core)],
        exception_handlers={GatewayError: gate.failure},
        lifespan=lifespan,
    )
    # A redirect would be built from the request, and behind a proxy name the wrong scheme.
    app.router.redirect_slashes = False
    return app


def _probes(services: Services) -> list[BaseRoute]:
    async def health(request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    def ready(request: Request) -> Response:
        core = services.core
        report = {"status": "ready", "search": services.search.state}
        try:
            with core.db.read() as tx:
                meta.store_id(tx)
        except Unavailable:
            return JSONResponse(report | {"status": "unavailable", "store": "unreachable"}, 503)
        if replica := replica_health(core.settings, core.clock):
            report["replica"] = replica.state
        return JSONResponse(report)

    return [Route("/health", health), Route("/ready", ready)]
