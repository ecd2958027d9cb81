"""Middleware that checks every request's Host and Origin, and limits its body."""

import re
from collections.abc import Sequence
from itertools import accumulate

import anyio
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gateway.domain import limits
from gateway.runtime.address import Address

BODY_SECONDS = 30
STRANGERS_BYTES = 16 * 1024

_LOOPBACK = r"(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?"
LOOPBACK_ORIGIN = f"https?://{_LOOPBACK}"
CHAT_ORIGINS = ("https://claude.ai", "https://chatgpt.com")
"""Their connectors send these to the MCP endpoint, where no cookie counts. No other path accepts them."""
_PROBES = ("/health", "/ready")
# These take no cookie, or check a CSRF token, and clients that run in a browser must reach them.
_ANY_ORIGIN = ("/.well-known/", "/oauth/")
# These read a body with no credential, so many strangers at once must not add up to much memory or decoding.
_FOR_STRANGERS = ("/signin", "/oauth/")
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


class Perimeter:
    def __init__(self, app: ASGIApp, address: Address, allowed_origins: Sequence[str]) -> None:
        self._app = app
        self._address = address
        self._allowed_origins = allowed_origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        if scope["path"] not in _PROBES and (refusal := self._refusal(scope["path"], headers)):
            await refusal(scope, receive, send)
            return
        try:
            await self._app(scope, _limited(receive, scope["path"], headers), send)
        except ClientDisconnect:
            await PlainTextResponse("The request was cut off.", 400)(scope, receive, send)

    def _refusal(self, path: str, headers: Headers) -> PlainTextResponse | None:
        address = self._address
        scheme = address.public_url.partition("://")[0]
        host = headers.get("host", "").lower()
        if not address.is_public(f"{scheme}://{host}") and not re.fullmatch(_LOOPBACK, host):
            return PlainTextResponse(
                "This gateway does not serve that host name. Set its PUBLIC_URL to it.", 421
            )
        origin = headers.get("origin", address.public_url).lower()
        known = address.is_public(origin) or origin in self._allowed_origins
        known = known or (origin in CHAT_ORIGINS and f"{path}/".startswith("/mcp/"))
        if not (known or re.fullmatch(LOOPBACK_ORIGIN, origin) or path.startswith(_ANY_ORIGIN)):
            return PlainTextResponse("That origin may not call this gateway. Add it to ALLOWED_ORIGINS.", 403)
        return None


def _limited(receive: Receive, path: str, headers: Headers) -> Receive:
    """Read and check the whole body, but only when a route asks for it, which most do after authenticating."""
    delivered = False

    async def limited() -> Message:
        nonlocal delivered
        if delivered:
            return await receive()
        body = await _read(receive, headers, path)
        delivered = True
        is_form = headers.get("content-type", "").startswith(("application/x-www-form", "multipart/"))
        is_json = path.startswith("/api/") or not is_form  # `curl -d` calls everything a form.
        could_nest = is_json and body.count(b"[") + body.count(b"{") > limits.JSON_DEPTH
        if could_nest and await anyio.to_thread.run_sync(_too_deep, body):
            raise HTTPException(
                400, f"The JSON is nested past the limit of {limits.JSON_DEPTH} levels. Flatten it."
            )
        return {"type": "http.request", "body": body, "more_body": False}

    return limited


async def _read(receive: Receive, headers: Headers, path: str) -> bytes:
    most = STRANGERS_BYTES if path.startswith(_FOR_STRANGERS) else limits.REQUEST_BYTES
    closing = {"Connection": "close"}
    if int(headers.get("content-length", 0)) > most:
        raise _too_large(most)
    body = bytearray()
    with anyio.move_on_after(BODY_SECONDS):
        while (message := await receive())["type"] == "http.request":
            body += message.get("body", b"")
            if len(body) > most:
                raise _too_large(most)
            if not message.get("more_body"):
                return bytes(body)
        raise ClientDisconnect
    raise HTTPException(408, f"The request took over the limit of {BODY_SECONDS} s to arrive.", closing)


def _too_large(most: int) -> HTTPException:
    stated = f"{most // 1024**2} MB" if most >= 1024**2 else f"{most // 1024} kB"
    return HTTPException(413, f"The request is over the limit of {stated}. Send less at a time.")


def _too_deep(body: bytes) -> bool:
    brackets = _JSON_STRING.sub(b"", body).translate(None, _NOT_BRACKETS)
    return any(
        depth > limits.JSON_DEPTH for depth in accumulate(1 if one in b"[{" else -1 for one in brackets)
    )
