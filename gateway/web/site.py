"""Builds the ASGI application, and hands each group of routes the services that it uses."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import BaseRoute

from gateway.app import Services
from gateway.domain.errors import GatewayError
from gateway.mcp.server import transport
from gateway.mcp.transport import Transport
from gateway.web import dashboard, endpoint, oauth
from gateway.web.api import RestApi
from gateway.web.api.endpoints import ENDPOINTS
from gateway.web.consent import ConsentPage
from gateway.web.gate import TokenGate, failure
from gateway.web.perimeter import Perimeter
from gateway.web.probes import Probes
from gateway.web.sessions import SessionGate
from gateway.web.signin.invitation import InvitationPages
from gateway.web.signin.pages import SignInPages
from gateway.web.vault import VaultApi


def site(services: Services) -> Starlette:
    core, mcp = services.core, transport(services)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with mcp.run():
            yield

    app = Starlette(
        routes=[*_program_routes(services, mcp), *_browser_routes(services)],
        middleware=[Middleware(Perimeter, core.address, core.settings.allowed_origins)],
        exception_handlers={GatewayError: failure},
        lifespan=lifespan,
    )
    # A redirect would be built from the request, and behind a proxy name the wrong scheme.
    app.router.redirect_slashes = False
    return app


def _program_routes(s: Services, mcp: Transport) -> list[BaseRoute]:
    core, offers_oauth = s.core, "oauth" in s.core.settings.auth_modes
    gate = TokenGate(s.authenticator, core.address, offers_oauth, core.db.engine)
    answers = {one: partial(one.answer, s) for one in ENDPOINTS}
    return [
        *endpoint.routes(gate, mcp, core.settings.allowed_origins),
        *Probes(core.db, s.search, core.settings, core.clock).routes(),
        *(oauth.routes(s.oauth, gate) if offers_oauth else []),
        *VaultApi(gate, s.vault, lambda: core.unreplicated).routes(),
        *RestApi(gate, answers, core.address, lambda: core.unreplicated).routes(),
    ]


def _browser_routes(s: Services) -> list[BaseRoute]:
    gate = SessionGate(s.signin, s.core.address)
    return [
        *SignInPages(gate, s.signin, s.passkeys, s.openid).routes(),
        *InvitationPages(gate, s.signin, s.methods, s.passkeys, s.openid).routes(),
        *(ConsentPage(gate, s.oauth).routes() if "oauth" in s.core.settings.auth_modes else []),
        *dashboard.routes(s),
    ]
