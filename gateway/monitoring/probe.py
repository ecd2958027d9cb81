"""Tries a gateway's public URL the way that clients do, through whatever stands in front of it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import httpx2

from gateway.connect.remote import PING, Remote, http_client, not_a_gateway, refusal, unreachable
from gateway.domain.errors import Denied, Unavailable
from gateway.monitoring.findings import CheckResult, Concern, Finding, examine

_SECONDS = 10
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_AGENTS = ("Claude-User", "ChatGPT-User")
_BOT_REMEDY = (
    'On Cloudflare that is the "Block AI bots" rule, which stops Claude-User: turn it and Bot Fight Mode off, '
    "under Security, for this hostname."
)


def probe(
    base: str, token: Callable[[], AbstractContextManager[str]], *, oauth: bool | None
) -> Iterator[Finding]:
    """`oauth` is None if it is not known. The token is asked for only once a gateway has answered."""
    yield (reached := examine("address", partial(_reach, base)))
    if reached.result is CheckResult.FAILED:
        return
    yield examine("sign-in", partial(_sign_in, base, oauth))
    yield examine("bot rules", partial(_bots, base))
    yield examine("tool call", partial(_call, base, token))


def _reach(base: str) -> str:
    response = _send("GET", base, "/ready")
    if response.status_code == 403:
        raise Denied(f"Something in front of {base} blocks programs (HTTP 403). {_BOT_REMEDY}")
    if not response.is_success:
        raise refusal(base, response)
    if "search" not in _object(response):
        raise not_a_gateway(base)
    if response.url.scheme == "http" and response.url.host not in _LOOPBACK:
        raise Concern(f"{base} is plain HTTP, so tokens travel unencrypted. Put a tunnel or Caddy in front.")
    return f"{base} answers."


def _sign_in(base: str, oauth: bool | None) -> str:
    response = _send("POST", base, "/mcp", json=PING)
    if response.status_code == 421:
        raise refusal(base, response)
    if response.status_code != 401:
        raise Unavailable(
            f"{base}/mcp answered HTTP {response.status_code} without a token, not 401. "
            "Make the proxy pass every path through, with no login of its own."
        )
    if "resource_metadata=" not in response.headers.get("WWW-Authenticate", ""):
        if oauth:
            raise Unavailable("OAuth's WWW-Authenticate header is missing. Make the proxy pass it through.")
        return "A call without a token is refused. OAuth is off."
    resource = _document(base, "oauth-protected-resource/mcp")
    issuer = _document(base, "oauth-authorization-server").get("issuer")
    if (resource.get("resource"), resource.get("authorization_servers"), issuer) != (
        f"{base}/mcp",
        [base],
        base,
    ):
        raise Unavailable(
            f"The OAuth metadata names another address. Set PUBLIC_URL to {base}, and restart `serve`."
        )
    return "A call without a token is refused, and the OAuth metadata names this address."


def _document(base: str, name: str) -> dict[str, Any]:
    response = _send("GET", base, f"/.well-known/{name}")
    if response.is_success and (document := _object(response)):
        return document
    raise Unavailable(f"{base}/.well-known/{name} is not served. Make the proxy pass /.well-known through.")


def _bots(base: str) -> str:
    for agent in _AGENTS:
        response = _send("POST", base, "/mcp", json=PING, headers={"User-Agent": agent})
        if response.status_code == 403 or "cf-mitigated" in response.headers:
            raise Denied(f"Requests from {agent} are blocked before they reach the gateway. {_BOT_REMEDY}")
    return f"Requests that call themselves {' or '.join(_AGENTS)} get through."


def _call(base: str, token: Callable[[], AbstractContextManager[str]]) -> str:
    with token() as secret:
        try:
            remote = Remote(f"{base}/mcp/{secret}")
        except Denied:
            raise Denied(
                f"{base} refused a valid token. Check that it leads to this gateway, "
                "and that the proxy passes the Authorization header through."
            ) from None
        with remote:
            if "list_scopes" in remote.tools():
                remote.call("list_scopes", {})
    return "A client is let in, and its calls are answered."


def _send(method: str, base: str, path: str, **options: Any) -> httpx2.Response:
    try:
        with http_client(seconds=_SECONDS) as http:
            return http.request(method, base + path, **options)
    except httpx2.HTTPError as error:
        raise unreachable(base, error) from None


def _object(response: httpx2.Response) -> dict[str, Any]:
    try:
        body = response.json()
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}
