"""The one place where a request's token becomes a principal. A peer's address grants nothing."""

from functools import partial

from anyio import to_thread
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from gateway.accounts.authentication import TokenUse
from gateway.app import Services
from gateway.db.database import Engine
from gateway.domain.errors import Denied, NotFound, Stale, Throttled, Unavailable
from gateway.domain.principal import Principal
from gateway.web.lanes import Lane

_STATUSES = {Denied: 403, NotFound: 404, Stale: 409, Throttled: 429, Unavailable: 503}
_UNKNOWN_TOKENS = Lane(2)


async def bearer(services: Services, request: Request, door: TokenUse = TokenUse.OTHER) -> Principal:
    """The holder of the Authorization header's token. Otherwise 401, which tells a client how to sign in."""
    scheme, _, token = request.headers.get("authorization", "").strip().partition(" ")
    token = token.strip() if scheme.lower() == "bearer" else ""
    if token and (principal := await _admit(services, request, token, door)):
        return principal
    challenge = ['error="invalid_token"'] if token else []
    if door is TokenUse.MCP and "oauth" in services.core.settings.auth_modes:
        metadata = f"{services.core.address.public_url}/.well-known/oauth-protected-resource/mcp"
        challenge += [f'resource_metadata="{metadata}"', 'scope="memory"']
    raise HTTPException(
        401,
        "This needs a valid bearer token. Make one with `memory-gateway client add`"
        + (", or sign in." if door is TokenUse.MCP else "."),
        {"WWW-Authenticate": "Bearer " + (", ".join(challenge) or 'realm="memory-gateway"')},
    )


async def secret_url(services: Services, request: Request) -> Principal:
    """The holder of the path's token. Otherwise 404: a 401 would send the client into OAuth."""
    if principal := await _admit(services, request, request.path_params["token"], TokenUse.SECRET_URL):
        return principal
    raise HTTPException(404)


def peer(request: Request) -> str:
    """The caller's address, as a trusted proxy reports it. Good for throttling and nothing else."""
    return request.client.host if request.client else ""


def status_of(error: Exception) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)


async def failure(request: Request, error: Exception) -> Response:
    """The body is also a JSON-RPC error, so that an MCP client can show its message."""
    status = status_of(error)
    headers = {"Retry-After": str(error.retry_after)} if isinstance(error, Throttled) else None
    if not request.url.path.startswith("/mcp"):
        return JSONResponse({"error": str(error)}, status, headers)
    return JSONResponse(
        {"jsonrpc": "2.0", "id": None, "error": {"code": status, "message": str(error)}}, status, headers
    )


async def _admit(services: Services, request: Request, token: str, door: TokenUse) -> Principal | None:
    admit = partial(services.authenticator.authenticate, token, peer(request), door)
    if not services.authenticator.is_known(token):
        return await _UNKNOWN_TOKENS.run(admit)
    # On SQLite it is one row, which no writer holds up, and costs less than the trip to a thread.
    return admit() if services.core.db.engine is Engine.SQLITE else await to_thread.run_sync(admit)
