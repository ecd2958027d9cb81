"""The sign-in page with its password, passkey, provider and link, and signing out."""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from gateway.accounts.signin.browsers import Browser
from gateway.accounts.signin.openid import CALLBACK_PATH, OpenId
from gateway.accounts.signin.passkeys import Passkeys
from gateway.accounts.signin.sessions import LINK_PATH, SignIn
from gateway.domain.errors import GatewayError, Throttled
from gateway.web.gate import status_of
from gateway.web.pages import PRIVATE, page, redirect
from gateway.web.sessions import (
    ANONYMOUS,
    READS,
    SessionGate,
    Visit,
    csrf_token,
    destination,
    notice,
    read_form,
    signin_url,
)
from gateway.web.signin.common import PASSKEYS, PASSWORDS, PROVIDER, form_action, passkey_options
from gateway.web.threads import ThreadLimit

_LINKS = ThreadLimit(1)


@dataclass(frozen=True)
class SignInPages:
    """In each address, `next` is where to go afterwards, and `again` asks even someone who is signed in."""

    gate: SessionGate
    signin: SignIn
    passkeys: Passkeys
    openid: OpenId

    def routes(self) -> list[BaseRoute]:
        return [
            Route("/signin", self.password, methods=["GET", "POST"]),
            Route(LINK_PATH, self.link),
            Route("/signin/passkey/options", self.passkey_options, methods=["POST"]),
            Route("/signin/passkey", self.passkey, methods=["POST"]),
            Route("/signin/oidc", self.to_provider, methods=["POST"]),
            Route(CALLBACK_PATH, self.from_provider),
            Route("/signout", self.gate.signed_in(self.signout, self._signed_out), methods=["POST"]),
        ]

    async def password(self, request: Request) -> Response:
        if request.method in READS:
            return await ANONYMOUS.run(self._ask, request)
        form = await read_form(request)
        name, password = str(form.get("username", "")), str(form.get("password", ""))
        try:
            browser = self.gate.checked_browser(request, form)
            attempt = await ANONYMOUS.run(self.signin.attempt, name, browser.peer, browser.mark)
            session = await PASSWORDS.run(self.signin.with_password, attempt, password)
            return await run_in_threadpool(self.gate.enter, request, session, destination(request))
        except GatewayError as error:
            return await ANONYMOUS.run(self._page, request, error, name)

    async def link(self, request: Request) -> Response:
        if request.method == "HEAD":  # A link checker must not use it up.
            return Response(headers=PRIVATE)
        try:
            session = await _LINKS.run(self.signin.with_link, request.query_params.get("token", ""))
            return await run_in_threadpool(self.gate.enter, request, session, destination(request))
        except GatewayError as error:
            return await ANONYMOUS.run(self._page, request, error)

    async def passkey_options(self, request: Request) -> Response:
        browser = self.gate.checked_browser(request, await read_form(request))
        return passkey_options(await PASSKEYS.run(self.passkeys.request_options, browser))

    async def passkey(self, request: Request) -> Response:
        def sign_in(browser: Browser, form: FormData) -> Response:
            challenge, credential = str(form.get("challenge", "")), str(form.get("credential", ""))
            session = self.passkeys.sign_in(browser, challenge, credential)
            return self.gate.enter(request, session, destination(request))

        return await self._submit(request, PASSKEYS, sign_in)

    async def to_provider(self, request: Request) -> Response:
        def begin(browser: Browser, form: FormData) -> Response:
            onward, again = destination(request), _is_again(request)
            url, back = self.openid.begin(browser, again=again), signin_url(onward, again=again)
            return self.gate.leave_for_provider(request, browser, url, onward=onward, back=back)

        return await self._submit(request, PROVIDER, begin)

    async def from_provider(self, request: Request) -> Response:
        if request.method == "HEAD":
            return Response(headers=PRIVATE)
        onward, back = self.gate.paths_after_provider(request)

        def finish() -> Response:
            state, code = request.query_params.get("state", ""), request.query_params.get("code", "")
            session = self.openid.finish(self.gate.browser(request), state, code)
            return self.gate.enter(request, session, onward)

        try:
            return await PROVIDER.run(finish)
        except GatewayError as error:
            return notice("That did not work", error, ("Go back", back))

    def signout(self, visit: Visit) -> Response:
        self.signin.end(visit.session)
        return self.gate.leave(visit.request, destination(visit.request, otherwise="/signin"))

    def _signed_out(self, request: Request) -> Response:
        return redirect(signin_url(destination(request)))

    async def _submit(
        self, request: Request, threads: ThreadLimit, work: Callable[[Browser, FormData], Response]
    ) -> Response:
        form = await read_form(request)
        try:
            return await threads.run(work, self.gate.checked_browser(request, form), form)
        except GatewayError as error:
            return await ANONYMOUS.run(self._page, request, error)

    def _ask(self, request: Request) -> Response:
        if not _is_again(request) and self.signin.person(self.gate.browser(request).session):
            return redirect(destination(request))
        return self._page(request)

    def _page(self, request: Request, error: GatewayError | None = None, name: str = "") -> Response:
        browser, onward = self.gate.browser(request), destination(request)
        person = self.signin.person(browser.session) if _is_again(request) else None
        provider = self.openid.offer(browser)
        context = {
            "query": urlencode({"next": onward} | ({"again": "1"} if person else {})),
            "onward": onward,
            "again": person[0].user.name if person else None,
            "has_password": self.signin.has_password(),
            "is_set_up": self.signin.is_set_up(),
            "has_passkeys": self.passkeys.are_in_use(browser),
            "provider": provider,
            "csrf": csrf_token(browser.visitor),
            "name": name or (person[0].user.name if person else self.signin.sole_user()),
            "error": error,
        }
        status = status_of(error) if error else 200
        response = page("signin.html", context, status=status, form_action=form_action(provider))
        if isinstance(error, Throttled):
            response.headers["Retry-After"] = str(error.retry_after)
        return self.gate.keep_visitor(request, browser, response)


def _is_again(request: Request) -> bool:
    return bool(request.query_params.get("again"))
