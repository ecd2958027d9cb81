"""The sign-in page, and the wrapper that puts any other page behind it."""

import hmac
import re
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Route

from gateway.accounts.records import User
from gateway.accounts.signin import BROWSER_LIFETIME, LINK_PATH, SESSION_LIFETIME
from gateway.app import Services
from gateway.domain.errors import Denied, GatewayError, Throttled
from gateway.domain.limits import REQUEST_BYTES
from gateway.domain.principal import Principal
from gateway.web.gate import peer, status_of
from gateway.web.lanes import Lane
from gateway.web.pages import PRIVATE, page

Endpoint = Callable[[Request], Awaitable[Response]]

_SESSION = "memory-gateway-session"
_VISITOR = "memory-gateway-visitor"
"""A random value from before sign-in, to which the sign-in form's own CSRF token is tied."""
_BROWSER = "memory-gateway-browser"
"""Marks a browser that has signed in before. It opens nothing."""
_STRANGERS = Lane(1)
_SESSIONS = Lane(2)
_LINKS = Lane(1)
_PASSWORDS = Lane(12)  # More than may wait for a password check, so that the rest are refused at once.
_READS = ("GET", "HEAD")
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


def routes(services: Services) -> list[BaseRoute]:
    pages = _Pages(services)
    return [
        Route("/signin", pages.signin, methods=["GET", "POST"]),
        Route(LINK_PATH, pages.link),
        Route("/signout", signed_in(services, pages.signout), methods=["POST"]),
    ]


def signed_in(
    services: Services,
    handler: Callable[[Visit], Response],
    stranger: Callable[[Request], Response] | None = None,
) -> Endpoint:
    """Run `handler` in a thread, for a person with a session. `stranger` answers everybody else."""

    async def endpoint(request: Request) -> Response:
        session = _Cookies(services, request).get(_SESSION)
        person = await _SESSIONS.run(services.signin.person, session) if session else None
        if person is None:
            return await _STRANGERS.run(stranger or ask_to_sign_in, request)
        form = await _form(request)
        if request.method not in _READS and not _is_genuine(request, form, session):
            return notice("Nothing was changed", Denied(_STALE))
        visit = Visit(request=request, user=person[0], principal=person[1], csrf=_csrf(session), form=form)
        return await run_in_threadpool(handler, visit)

    return endpoint


def ask_to_sign_in(request: Request) -> Response:
    if request.method not in _READS or request.headers.get("accept") == "application/json":
        context = {"title": "You are signed out", "message": "Nothing was changed.", "signin": True}
        return page("notice.html", context, status=401)
    return redirect("/signin?" + urlencode({"next": here(request)}))


def here(request: Request) -> str:
    query = request.scope["query_string"].decode("latin-1")
    return quote(request.scope["path"]) + (f"?{query}" if query else "")


def redirect(url: str) -> Response:
    return RedirectResponse(url, 303, headers=PRIVATE)


def notice(title: str, error: GatewayError) -> Response:
    return page(
        "notice.html", {"title": title, "message": str(error), "signin": False}, status=status_of(error)
    )


class _Pages:
    def __init__(self, services: Services) -> None:
        self._services = services

    async def signin(self, request: Request) -> Response:
        if request.method in _READS:
            return await _STRANGERS.run(self._ask, request)
        form, cookies, signin = await _form(request), _Cookies(self._services, request), self._services.signin
        name, password = str(form.get("username", "")), str(form.get("password", ""))
        try:
            if not _is_genuine(request, form, cookies.get(_VISITOR)):
                raise Denied("This form is out of date, or cookies are blocked. Try again.")
            attempt = await _STRANGERS.run(signin.attempt, name, peer(request), cookies.get(_BROWSER))
            session = await _PASSWORDS.run(signin.with_password, attempt, password)
            return await run_in_threadpool(self._enter, request, session)
        except GatewayError as error:
            return await _STRANGERS.run(self._form_page, request, error, name)

    async def link(self, request: Request) -> Response:
        if request.method == "HEAD":  # A link checker must not use it up.
            return Response(headers=PRIVATE)
        try:
            session = await _LINKS.run(self._services.signin.with_link, request.query_params.get("token", ""))
            return await run_in_threadpool(self._enter, request, session)
        except GatewayError as error:
            return await _STRANGERS.run(self._form_page, request, error)

    def signout(self, visit: Visit) -> Response:
        cookies = _Cookies(self._services, visit.request)
        self._services.signin.end(cookies.get(_SESSION))
        return cookies.set(
            redirect(_destination(visit.request, otherwise="/signin")), _SESSION, "", seconds=0
        )

    def _ask(self, request: Request) -> Response:
        known = self._services.signin.person(_Cookies(self._services, request).get(_SESSION))
        return redirect(_destination(request)) if known else self._form_page(request)

    def _enter(self, request: Request, session: str) -> Response:
        cookies, response = _Cookies(self._services, request), redirect(_destination(request))
        mark = self._services.signin.mark_browser(session, cookies.get(_BROWSER))
        cookies.set(response, _SESSION, session, int(SESSION_LIFETIME.total_seconds()))
        return cookies.set(response, _BROWSER, mark, int(BROWSER_LIFETIME.total_seconds()))

    def _form_page(
        self, request: Request, error: GatewayError | None = None, name: str = "owner"
    ) -> Response:
        cookies = _Cookies(self._services, request)
        visitor = cookies.get(_VISITOR) or secrets.token_urlsafe(32)
        destination = _destination(request)
        context = {
            "action": "/signin?" + urlencode({"next": destination}),
            "connecting": destination.startswith("/oauth/"),
            "has_password": self._services.signin.has_password(),
            "csrf": _csrf(visitor),
            "name": name,
            "error": error,
        }
        response = page("signin.html", context, status=status_of(error) if error else 200)
        if isinstance(error, Throttled):
            response.headers["Retry-After"] = str(error.retry_after)
        return cookies.set(response, _VISITOR, visitor)


class _Cookies:
    """Over HTTPS a cookie is Secure, and its `__Host-` name keeps sibling subdomains from planting one."""

    def __init__(self, services: Services, request: Request) -> None:
        self._request = request
        # A proxy may speak plain HTTP to us, and the same gateway may also be opened on loopback.
        proxied = services.core.address.is_public(f"https://{request.headers.get('host', '')}")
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


async def _form(request: Request) -> FormData:
    if request.method in _READS:
        return FormData()
    return await request.form(max_files=0, max_part_size=REQUEST_BYTES)


def _csrf(cookie: str) -> str:
    return hmac.digest(cookie.encode(), b"csrf", "sha256").hex()


def _is_genuine(request: Request, form: FormData, cookie: str) -> bool:
    sent = str(form.get("csrf") or request.headers.get("x-csrf-token", ""))
    # Cookies do not tell ports apart, so another server on this host could have planted one.
    foreign = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    return bool(cookie) and not foreign and sent.isascii() and hmac.compare_digest(sent, _csrf(cookie))


def _destination(request: Request, otherwise: str = "/") -> str:
    wanted = request.query_params.get("next", "")
    return wanted if _OWN_PATH.fullmatch(wanted) else otherwise
