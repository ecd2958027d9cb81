"""Browser sessions: their cookies, CSRF tokens, and the gate that puts a page behind sign-in."""

import hmac
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response

from gateway.accounts.records import User
from gateway.accounts.signin import SignIn
from gateway.domain.errors import Denied, GatewayError
from gateway.domain.limits import REQUEST_BYTES
from gateway.domain.principal import Principal
from gateway.runtime.address import Address
from gateway.web.gate import status_of
from gateway.web.pages import page, redirect
from gateway.web.threads import ThreadLimit

Endpoint = Callable[[Request], Awaitable[Response]]

SESSION_COOKIE = "memory-gateway-session"
ANONYMOUS = ThreadLimit(1)
"""For the pages that are shown with no session."""
READS = ("GET", "HEAD")

_SESSION_LOOKUPS = ThreadLimit(2)
# Browsers read `//host` and `/\host` as another site, and skip a tab between the slashes.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
_STALE = "This form is out of date, or came from another site. Reload the page and try again."


@dataclass(frozen=True, kw_only=True)
class Visit:
    """A request by a person who is signed in. One that may change something has passed the CSRF check."""

    request: Request
    principal: Principal
    user: User
    csrf: str
    form: FormData


class Cookies:
    """Over HTTPS a cookie is Secure, and its `__Host-` name keeps sibling subdomains from planting one."""

    def __init__(self, address: Address, request: Request) -> None:
        self._request = request
        # A proxy may speak plain HTTP to us, and the same gateway may also be opened on loopback.
        proxied = address.is_public(f"https://{request.headers.get('host', '')}")
        self._secure = proxied or request.scope["scheme"] == "https"
        self._prefix = "__Host-" if self._secure else ""

    def get(self, name: str) -> str:
        return self._request.cookies.get(self._prefix + name, "")

    def set(self, response: Response, name: str, value: str, seconds: int | None = None) -> Response:
        # Not Strict: a citation or an authorization request is a link from another site.
        response.set_cookie(
            self._prefix + name, value, seconds, secure=self._secure, httponly=True, samesite="lax"
        )
        return response


@dataclass(frozen=True)
class SessionGate:
    signin: SignIn
    address: Address

    def cookies(self, request: Request) -> Cookies:
        return Cookies(self.address, request)

    def signed_in(
        self, handler: Callable[[Visit], Response], anonymous: Callable[[Request], Response] | None = None
    ) -> Endpoint:
        """Run `handler` in a thread, for a person with a session. `anonymous` answers everybody else."""

        async def endpoint(request: Request) -> Response:
            session = self.cookies(request).get(SESSION_COOKIE)
            person = await _SESSION_LOOKUPS.run(self.signin.person, session) if session else None
            if person is None:
                return await ANONYMOUS.run(anonymous or ask_to_sign_in, request)
            form = await read_form(request)
            if request.method not in READS and not passes_csrf(request, form, session):
                return notice("Nothing was changed", Denied(_STALE))
            user, principal = person
            visit = Visit(
                request=request, user=user, principal=principal, csrf=csrf_token(session), form=form
            )
            return await run_in_threadpool(handler, visit)

        return endpoint


def ask_to_sign_in(request: Request) -> Response:
    if request.method not in READS or request.headers.get("accept") == "application/json":
        context = {"title": "You are signed out", "message": "Nothing was changed.", "signin": True}
        return page("notice.html", context, status=401)
    return redirect("/signin?" + urlencode({"next": here(request)}))


def here(request: Request) -> str:
    """The request's path and query."""
    query = request.scope["query_string"].decode("latin-1")
    return quote(request.scope["path"]) + (f"?{query}" if query else "")


def destination(request: Request, otherwise: str = "/") -> str:
    """The query's `next`, if it is a path on this site."""
    wanted = request.query_params.get("next", "")
    return wanted if _OWN_PATH.fullmatch(wanted) else otherwise


def notice(title: str, error: GatewayError) -> Response:
    return page(
        "notice.html", {"title": title, "message": str(error), "signin": False}, status=status_of(error)
    )


async def read_form(request: Request) -> FormData:
    if request.method in READS:
        return FormData()
    return await request.form(max_files=0, max_part_size=REQUEST_BYTES)


def csrf_token(cookie: str) -> str:
    return hmac.digest(cookie.encode(), b"csrf", "sha256").hex()


def passes_csrf(request: Request, form: FormData, cookie: str) -> bool:
    sent = str(form.get("csrf") or request.headers.get("x-csrf-token", ""))
    # Cookies do not tell ports apart, so another server on this host could have planted one.
    foreign = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    return bool(cookie) and not foreign and sent.isascii() and hmac.compare_digest(sent, csrf_token(cookie))
