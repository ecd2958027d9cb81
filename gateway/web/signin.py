"""The sign-in page, and signing out."""

import secrets
from dataclasses import dataclass
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from gateway.accounts.signin import BROWSER_LIFETIME, LINK_PATH, SESSION_LIFETIME, SignIn
from gateway.domain.errors import Denied, GatewayError, Throttled
from gateway.web.gate import peer, status_of
from gateway.web.pages import PRIVATE, page, redirect
from gateway.web.sessions import (
    ANONYMOUS,
    READS,
    SESSION_COOKIE,
    SessionGate,
    Visit,
    csrf_token,
    destination,
    passes_csrf,
    read_form,
)
from gateway.web.threads import ThreadLimit

_VISITOR = "memory-gateway-visitor"
"""A random value from before sign-in, to which the sign-in form's own CSRF token is tied."""
_BROWSER = "memory-gateway-browser"
"""Marks a browser that has signed in before. It opens nothing."""
_LINKS = ThreadLimit(1)
_PASSWORDS = ThreadLimit(12)  # More than may wait for a password check, so that the rest are refused at once.


@dataclass(frozen=True)
class SignInPages:
    gate: SessionGate
    signin: SignIn

    def routes(self) -> list[BaseRoute]:
        return [
            Route("/signin", self.password, methods=["GET", "POST"]),
            Route(LINK_PATH, self.link),
            Route("/signout", self.gate.signed_in(self.signout), methods=["POST"]),
        ]

    async def password(self, request: Request) -> Response:
        if request.method in READS:
            return await ANONYMOUS.run(self._ask, request)
        form, cookies = await read_form(request), self.gate.cookies(request)
        name, password = str(form.get("username", "")), str(form.get("password", ""))
        try:
            if not passes_csrf(request, form, cookies.get(_VISITOR)):
                raise Denied("This form is out of date, or cookies are blocked. Try again.")
            attempt = await ANONYMOUS.run(self.signin.attempt, name, peer(request), cookies.get(_BROWSER))
            session = await _PASSWORDS.run(self.signin.with_password, attempt, password)
            return await run_in_threadpool(self._enter, request, session)
        except GatewayError as error:
            return await ANONYMOUS.run(self._form_page, request, error, name)

    async def link(self, request: Request) -> Response:
        if request.method == "HEAD":  # A link checker must not use it up.
            return Response(headers=PRIVATE)
        try:
            session = await _LINKS.run(self.signin.with_link, request.query_params.get("token", ""))
            return await run_in_threadpool(self._enter, request, session)
        except GatewayError as error:
            return await ANONYMOUS.run(self._form_page, request, error)

    def signout(self, visit: Visit) -> Response:
        cookies = self.gate.cookies(visit.request)
        self.signin.end(cookies.get(SESSION_COOKIE))
        return cookies.set(
            redirect(destination(visit.request, otherwise="/signin")), SESSION_COOKIE, "", seconds=0
        )

    def _ask(self, request: Request) -> Response:
        known = self.signin.person(self.gate.cookies(request).get(SESSION_COOKIE))
        return redirect(destination(request)) if known else self._form_page(request)

    def _enter(self, request: Request, session: str) -> Response:
        cookies, response = self.gate.cookies(request), redirect(destination(request))
        mark = self.signin.mark_browser(session, cookies.get(_BROWSER))
        cookies.set(response, SESSION_COOKIE, session, int(SESSION_LIFETIME.total_seconds()))
        return cookies.set(response, _BROWSER, mark, int(BROWSER_LIFETIME.total_seconds()))

    def _form_page(
        self, request: Request, error: GatewayError | None = None, name: str = "owner"
    ) -> Response:
        cookies = self.gate.cookies(request)
        visitor = cookies.get(_VISITOR) or secrets.token_urlsafe(32)
        onward = destination(request)
        context = {
            "action": "/signin?" + urlencode({"next": onward}),
            "connecting": onward.startswith("/oauth/"),
            "has_password": self.signin.has_password(),
            "csrf": csrf_token(visitor),
            "name": name,
            "error": error,
        }
        response = page("signin.html", context, status=status_of(error) if error else 200)
        if isinstance(error, Throttled):
            response.headers["Retry-After"] = str(error.retry_after)
        return cookies.set(response, _VISITOR, visitor)
