"""The one place where a request's token becomes a principal. A peer's address grants nothing."""

from dataclasses import dataclass
from functools import partial

from anyio import to_thread
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from gateway.accounts.authentication import Authenticator, TokenUse
from gateway.db.database import Engine
from gateway.domain.errors import Denied, NotFound, Stale, Throttled, Unavailable
from gateway.domain.principal import Principal
from gateway.runtime.address import Address
from gateway.web.threads import ThreadLimit

_STATUSES = {Denied: 403, NotFound: 404, Stale: 409, Throttled: 429, Unavailable: 503}
_UNKNOWN_TOKENS = ThreadLimit(2)


@dataclass(frozen=True)
class TokenGate:
    authenticator: Authenticator
    address: Address
    offers_oauth: bool
    engine: Engine

    async def bearer(self, request: Request, use: TokenUse = TokenUse.OTHER) -> Principal:
        """Authenticate the Authorization header, or raise a 401 that tells a client how to sign in."""
        scheme, _, token = request.headers.get("authorization", "").strip().partition(" ")
        token = token.strip() if scheme.lower() == "bearer" else ""
        if token and (principal := await self.authenticate(request, token, use)):
            return principal
        challenge = ['error="invalid_token"'] if token else []
        if use is TokenUse.MCP and self.offers_oauth:
            metadata = f"{self.address.public_url}/.well-known/oauth-protected-resource/mcp"
            challenge += [f'resource_metadata="{metadata}"', 'scope="memory"']
        raise HTTPException(
            401,
            "This needs a valid bearer token. Make one with `memory-gateway client add`"
            + (", or sign in." if use is TokenUse.MCP else "."),
            {"WWW-Authenticate": "Bearer " + (", ".join(challenge) or 'realm="memory-gateway"')},
        )

    async def secret_url(self, request: Request) -> Principal:
        """Authenticate the path's token, or raise a 404: a 401 would send the client into OAuth."""
        if principal := await self.authenticate(request, request.path_params["token"], TokenUse.SECRET_URL):
            return principal
        raise HTTPException(404)

    async def authenticate(self, request: Request, token: str, use: TokenUse) -> Principal | None:
        authenticate = partial(self.authenticator.authenticate, token, peer(request), use)
        if not self.authenticator.is_known(token):
            return await _UNKNOWN_TOKENS.run(authenticate)
        # On SQLite it is one row, which no writer holds up, and costs less than the trip to a thread.
        return authenticate() if self.engine is Engine.SQLITE else await to_thread.run_sync(authenticate)


def peer(request: Request) -> str:
    """The caller's address, as a trusted proxy reports it. Good for throttling and nothing else."""
    return request.client.host if request.client else ""


def status_of(error: Exception) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)


async def failure(request: Request, error: Exception) -> Response:
    """Answer a failed request. The body is also a JSON-RPC error, which an MCP client can show."""
    status = status_of(error)
    headers = {"Retry-After": str(error.retry_after)} if isinstance(error, Throttled) else None
    if not request.url.path.startswith("/mcp"):
        return JSONResponse({"error": str(error)}, status, headers)
    return JSONResponse(
        {"jsonrpc": "2.0", "id": None, "error": {"code": status, "message": str(error)}}, status, headers
    )
