"""Browser sessions: their cookies, CSRF tokens, and the gate that puts a page behind sign-in."""

import hmac
import re
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from urllib.parse import quote, unquote, urlencode, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Match

from gateway.accounts.records import User
from gateway.accounts.signin.browsers import Browser
from gateway.accounts.signin.challenges import CHALLENGE_LIFETIME
from gateway.accounts.signin.records import SignInToken
from gateway.accounts.signin.sessions import BROWSER_LIFETIME, SESSION_LIFETIME, SignIn
from gateway.domain.errors import Denied, GatewayError
from gateway.domain.limits import REQUEST_BYTES
from gateway.domain.principal import Principal
from gateway.runtime.address import Address
from gateway.web.gate import peer, status_of
from gateway.web.once import Answers
from gateway.web.pages import page, redirect
from gateway.web.threads import ThreadLimit

Endpoint = Callable[[Request], Awaitable[Response]]

ANONYMOUS = ThreadLimit(1)
"""For the pages that are shown with no session."""
READS = ("GET", "HEAD")

_SESSION = "memory-gateway-session"
_VISITOR = "memory-gateway-visitor"
"""A random value from before sign-in, to which the sign-in forms' CSRF token and challenges are tied."""
_MARK = "memory-gateway-browser"
"""Marks a browser that has signed in before. It opens nothing."""
_ONWARD = "memory-gateway-onward"
_BACK = "memory-gateway-back"
"""Where to go when the browser returns from the OpenID provider: after a success, and after a failure."""
_SESSION_LOOKUPS = ThreadLimit(2)
# Browsers read `//host` and `/\host` as another site, and skip a tab between the slashes.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
_STALE = "This form is out of date, or came from another site. Reload the page and try again."


@dataclass(frozen=True, kw_only=True)
class Visit:
    """A request by a person who is signed in. One that may change something has passed the CSRF check."""

    request: Request
    principal: Principal
    session: SignInToken
    csrf: str
    form: FormData

    @property
    def user(self) -> User:
        return self.session.user


class _Cookies:
    """Over HTTPS a cookie is Secure, and its `__Host-` name keeps sibling subdomains from planting one."""

    def __init__(self, address: Address, request: Request) -> None:
        self._request = request
        # A proxy may speak plain HTTP to us, and the same gateway may also be opened on loopback.
        proxied = address.is_public(f"https://{request.headers.get('host', '')}")
        self._secure = proxied or request.scope["scheme"] == "https"
        self._prefix = "__Host-" if self._secure else ""

    def get(self, name: str) -> str:
        return self._request.cookies.get(self._prefix + name, "")

    def set(self, response: Response, name: str, value: str, lifetime: timedelta | None = None) -> Response:
        seconds = None if lifetime is None else int(lifetime.total_seconds())
        # Not Strict: a citation or an authorization request is a link from another site.
        response.set_cookie(
            self._prefix + name, value, seconds, secure=self._secure, httponly=True, samesite="lax"
        )
        return response


@dataclass(frozen=True)
class SessionGate:
    signin: SignIn
    address: Address
    _answers: Answers = field(default_factory=Answers, init=False)

    def signed_in(
        self, handler: Callable[[Visit], Response], anonymous: Callable[[Request], Response] | None = None
    ) -> Endpoint:
        """Run `handler` in a thread, for a person with a session. `anonymous` answers everybody else."""

        async def endpoint(request: Request) -> Response:
            token = self._cookies(request).get(_SESSION)
            person = await _SESSION_LOOKUPS.run(self.signin.person, token) if token else None
            if person is None:
                return await ANONYMOUS.run(anonymous or ask_to_sign_in, request)
            form = await read_form(request)
            if request.method not in READS and not _passes_csrf(request, form, token):
                return notice("Nothing was changed", Denied(_STALE), ("Reload the page", _form_page(request)))
            session, principal = person
            visit = Visit(
                request=request, session=session, principal=principal, csrf=csrf_token(token), form=form
            )
            return await run_in_threadpool(
                self._answers.once, token, here(request), form, partial(handler, visit)
            )

        return endpoint

    def browser(self, request: Request) -> Browser:
        """One with no visitor cookie gets a new value, which `keep_visitor` sends to it."""
        cookies = self._cookies(request)
        return Browser(
            visitor=cookies.get(_VISITOR) or secrets.token_urlsafe(32),
            peer=peer(request),
            host=request.headers.get("host", ""),
            user_agent=request.headers.get("user-agent", ""),
            session=cookies.get(_SESSION),
            mark=cookies.get(_MARK),
        )

    def checked_browser(self, request: Request, form: FormData) -> Browser:
        """As `browser`, after the CSRF check of a form that needs no session."""
        if not _passes_csrf(request, form, self._cookies(request).get(_VISITOR)):
            raise Denied("This form is out of date, or cookies are blocked. Try again.")
        return self.browser(request)

    def keep_visitor(self, request: Request, browser: Browser, response: Response) -> Response:
        return self._cookies(request).set(response, _VISITOR, browser.visitor)

    def enter(self, request: Request, session: str, onward: str) -> Response:
        """Give the browser a new session in place of any that it had, and send it on. It writes to the store."""
        cookies, response = self._cookies(request), redirect(onward)
        mark = self.signin.mark_browser(session, self.browser(request))
        cookies.set(response, _SESSION, session, SESSION_LIFETIME)
        return cookies.set(response, _MARK, mark, BROWSER_LIFETIME)

    def leave(self, request: Request, onward: str) -> Response:
        return self._cookies(request).set(redirect(onward), _SESSION, "", timedelta())

    def leave_for_provider(
        self, request: Request, browser: Browser, url: str, *, onward: str, back: str
    ) -> Response:
        """`onward` waits in a cookie and not in the store, since it can hold an app's own `state`."""
        cookies, response = self._cookies(request), self.keep_visitor(request, browser, redirect(url))
        for name, path in ((_ONWARD, onward), (_BACK, back)):
            cookies.set(response, name, quote(path, safe=""), CHALLENGE_LIFETIME)
        return response

    def paths_after_provider(self, request: Request) -> tuple[str, str]:
        """Where to go on to, and the page from which the browser left."""
        cookies = self._cookies(request)
        return own_path(unquote(cookies.get(_ONWARD))), own_path(unquote(cookies.get(_BACK)))

    def _cookies(self, request: Request) -> _Cookies:
        return _Cookies(self.address, request)


def ask_to_sign_in(request: Request, form_page: str | None = None) -> Response:
    """Lead to sign-in and back. A form is never replayed: the person returns to the page that held it."""
    if request.method not in READS or request.headers.get("accept") == "application/json":
        link = ("Sign in", signin_url(form_page or _form_page(request)))
        context = {"title": "You are signed out", "message": "Nothing was changed.", "link": link}
        return page("notice.html", context, status=401)
    return redirect(signin_url(here(request)))


def signin_url(onward: str, *, again: bool = False) -> str:
    return "/signin?" + urlencode({"next": onward} | ({"again": "1"} if again else {}))


def here(request: Request) -> str:
    """The request's path and query."""
    query = request.scope["query_string"].decode("latin-1")
    return quote(request.scope["path"]) + (f"?{query}" if query else "")


def destination(request: Request, otherwise: str = "/") -> str:
    """The query's `next`, if it is a path on this site."""
    return own_path(request.query_params.get("next", ""), otherwise)


def notice(title: str, error: GatewayError, link: tuple[str, str] | None = None) -> Response:
    """A page with only an error, and the text and address of a link."""
    return page("notice.html", {"title": title, "message": str(error), "link": link}, status=status_of(error))


async def read_form(request: Request) -> FormData:
    if request.method in READS:
        return FormData()
    return await request.form(max_files=0, max_part_size=REQUEST_BYTES)


def csrf_token(cookie: str) -> str:
    return hmac.digest(cookie.encode(), b"csrf", "sha256").hex()


def _passes_csrf(request: Request, form: FormData, cookie: str) -> bool:
    sent = str(form.get("csrf") or request.headers.get("x-csrf-token", ""))
    # Cookies do not tell ports apart, so another server on this host could have planted one.
    foreign = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    return bool(cookie) and not foreign and sent.isascii() and hmac.compare_digest(sent, csrf_token(cookie))


def own_path(wanted: str, otherwise: str = "/") -> str:
    return wanted if _OWN_PATH.fullmatch(wanted) else otherwise


def _form_page(request: Request) -> str:
    """The page of ours from which a form was sent, or its section if that page was the answer to a form."""
    with suppress(ValueError):
        referer = urlsplit(request.headers.get("referer", ""))
        if referer.netloc == request.headers.get("host"):
            as_get = {"type": "http", "method": "GET", "path": unquote(referer.path)}
            if any(route.matches(as_get)[0] is Match.FULL for route in request.app.routes):
                return own_path(f"{referer.path}?{referer.query}".rstrip("?"))
            return own_path("/".join(referer.path.split("/")[:2]))
    return "/"
