"""A gateway on another machine, reached with a secret URL that `client add` printed there."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import TracebackType
from typing import Any, Self

import httpx2

from gateway.connect.project import Project
from gateway.domain.errors import Denied, GatewayError, Invalid, NotFound, Throttled, Unavailable

CONNECT_SECONDS = 10
REPLY_SECONDS = 120
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}

_SECRET_URL = re.compile(r"(?P<base>(?i:https?)://[^\s/?#@]+[^\s?#]*?)/mcp/(?P<token>mgw_[\w-]+)/?", re.ASCII)
_ERRORS: Mapping[int, type[GatewayError]] = {403: Denied, 404: NotFound}
# A proxy named in the environment cannot reach this machine's loopback, and must not see the token.
_DIRECT = dict.fromkeys(("all://127.0.0.1", "all://localhost", "all://[::1]"))


@dataclass(frozen=True)
class SecretUrl:
    base: str
    token: str = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _SECRET_URL.fullmatch(text.strip().strip("\"'<>\ufeff"))
        if not match or not _is_url(match["base"]):
            raise Invalid(
                "That is not a secret URL, which looks like https://HOST/mcp/mgw_TOKEN. "
                "Make one on the server with `memory-gateway client add NAME`."
            )
        return cls(match["base"], match["token"])

    def reveal(self) -> str:
        return f"{self.base}/mcp/{self.token}"

    def header(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}


class Remote:
    """Thread-safe. The token travels as a bearer token, which keeps it out of proxies' logs."""

    def __init__(self, url: str) -> None:
        """Fails at once if the URL is malformed, the gateway is out of reach or it refuses the token."""
        self.url = SecretUrl.parse(url)
        self._http = http_client(self.url.header())
        try:
            self.rpc("ping")
        except GatewayError:
            self.close()
            raise

    def call(self, tool: str, arguments: Mapping[str, Any]) -> str:
        """A tool's reply. Arguments that are None are left out, and a tool error is raised."""
        given = {name: value for name, value in arguments.items() if value is not None}
        result = self.rpc("tools/call", {"name": tool, "arguments": given})
        text = "\n".join(part["text"] for part in result["content"] if part["type"] == "text")
        if result.get("isError"):
            raise Invalid(text)
        return text

    def rpc(self, method: str, params: Mapping[str, Any] | None = None) -> Any:
        """The result of one MCP request. The gateway is stateless, so it needs no handshake."""
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        reply = self._request("POST", "/mcp", json=message)
        if not isinstance(reply, dict) or not reply.keys() & {"result", "error"}:
            raise not_a_gateway(self.url.base)
        if "error" in reply:
            raise Invalid(_stated_reason(reply) or "The gateway refused the request.")
        return reply["result"]

    def api(
        self, method: str, path: str, *, json: Any = None, params: Mapping[str, Any] | None = None
    ) -> Any:
        """The JSON that a REST path such as `/api/report` answers with."""
        return self._request(method, path, json=json, params=params)

    def project_scope(self, project: Project) -> str:
        """Ask which of the project's scopes is in use. A 1.0.0 gateway knows only the folder's."""
        if not project.folder_scope:
            return project.scope
        response = self._send("GET", "/api/project", params=project.as_arguments())
        return project.folder_scope if response.status_code == 404 else str(self._json(response)["scope"])

    def takes_secret_urls(self) -> bool:
        """False if the gateway's AUTH_MODES allows the token only in a header."""
        try:
            return self._http.post(self.url.reveal(), json=PING).status_code != 404
        except httpx2.HTTPError as error:
            raise unreachable(self.url.base, error) from None

    def tools(self) -> set[str]:
        return {tool["name"] for tool in self.rpc("tools/list")["tools"]}

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close()

    def _request(self, method: str, path: str, **options: Any) -> Any:
        return self._json(self._send(method, path, **options))

    def _send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        try:
            return self._http.request(method, self.url.base + path, **options)
        except httpx2.HTTPError as error:
            raise unreachable(self.url.base, error) from None

    def _json(self, response: httpx2.Response) -> Any:
        if not response.is_success:
            raise refusal(self.url.base, response)
        try:
            return response.json() if response.content else None
        except ValueError:
            raise not_a_gateway(self.url.base) from None


def http_client(headers: Mapping[str, str] | None = None, seconds: float = REPLY_SECONDS) -> httpx2.Client:
    return httpx2.Client(**http_options(headers, seconds))


def http_options(headers: Mapping[str, str] | None = None, seconds: float = REPLY_SECONDS) -> dict[str, Any]:
    return {
        "headers": {"Accept": "application/json", **(headers or {})},
        "timeout": httpx2.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS)),
        "mounts": _DIRECT,
    }


def unreachable(base: str, error: httpx2.HTTPError) -> Unavailable:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return Unavailable(
            f"The certificate of {base} is not trusted here. Renew it, or name its issuer in SSL_CERT_FILE."
        )
    cause = "no answer in time" if isinstance(error, httpx2.TimeoutException) else str(error) or "no answer"
    return Unavailable(f"Cannot reach {base} ({cause}). Check the address, and that the gateway is running.")


def refusal(base: str, response: httpx2.Response) -> GatewayError:
    """What a failed response means, in the gateway's own words if it gave any."""
    status = response.status_code
    if status == 401:
        return Denied(
            f"{base} refused the token: it is mistyped, expired, rotated or revoked. "
            "Get the current URL on the server with `memory-gateway client url NAME`."
        )
    if status == 421:
        return Unavailable(f"The gateway does not know that it is at {base}. Set its PUBLIC_URL to that.")
    if status == 429:
        wait = int(after) if (after := response.headers.get("Retry-After", "")).isdecimal() else 60
        return Throttled(f"{base} is limiting this client's calls. Try again in {wait} s.", wait)
    if response.has_redirect_location:
        return Unavailable(
            f"{base} redirects elsewhere. Use the gateway's own address, such as its https one."
        )
    try:
        reason = _stated_reason(response.json())
    except ValueError:
        plain = response.headers.get("Content-Type", "").startswith("text/plain")
        reason = response.text.strip()[:300] if plain and status in (400, 408, 413) else None
    if status >= 500:
        return Unavailable(
            reason or f"{base} answered HTTP {status}. Check that the gateway is running there."
        )
    if status == 413:
        return Invalid(reason or f"The request is too large for {base}. Send less at a time.")
    return _ERRORS.get(status, Invalid)(reason) if reason else not_a_gateway(base, status)


def not_a_gateway(base: str, status: int = 200) -> Unavailable:
    return Unavailable(f"{base} answered (HTTP {status}), but not as a Memory Gateway. Check the address.")


def _stated_reason(body: Any) -> str | None:
    """From the REST API's `{"error": TEXT}` or JSON-RPC's `{"error": {"message": TEXT}}`."""
    error = body.get("error") if isinstance(body, dict) else None
    reason = error.get("message") if isinstance(error, dict) else error
    return reason if isinstance(reason, str) else None


def _is_url(text: str) -> bool:
    try:
        url = httpx2.URL(text)
        return bool(url.host.encode("idna")) and "%" not in url.host and (url.port or 0) < 65536
    except (httpx2.InvalidURL, UnicodeError):
        return False
