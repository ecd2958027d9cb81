"""The page on which an invited person sets up their sign-in. Its address holds the invitation's token."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlencode

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from gateway.accounts.passwords import SHORTEST
from gateway.accounts.signin.browsers import Browser
from gateway.accounts.signin.methods import SignInMethods
from gateway.accounts.signin.openid import OpenId
from gateway.accounts.signin.passkeys import Passkeys
from gateway.accounts.signin.records import SignInToken
from gateway.accounts.signin.sessions import INVITATION_PATH, SignIn
from gateway.domain.errors import GatewayError
from gateway.web.gate import status_of
from gateway.web.pages import page
from gateway.web.sessions import ANONYMOUS, SessionGate, csrf_token, notice, read_form
from gateway.web.signin.common import (
    PASSKEYS,
    PASSWORDS,
    PROVIDER,
    confirmed_password,
    form_action,
    passkey_options,
)
from gateway.web.threads import ThreadLimit

_WELCOME = "/account?done=joined"


@dataclass(frozen=True)
class _Submission:
    """A form that has passed the CSRF check, sent with a valid invitation."""

    request: Request
    browser: Browser
    invitation: SignInToken
    form: FormData

    def sent(self, name: str) -> str:
        return str(self.form.get(name, ""))


@dataclass(frozen=True)
class InvitationPages:
    gate: SessionGate
    signin: SignIn
    methods: SignInMethods
    passkeys: Passkeys
    openid: OpenId

    def routes(self) -> list[BaseRoute]:
        forms = {
            "password": (PASSWORDS, self._with_password),
            "passkey": (PASSKEYS, self._with_passkey),
            "oidc": (PROVIDER, self._with_provider),
        }
        return [
            Route(INVITATION_PATH, self.show),
            Route(f"{INVITATION_PATH}/passkey/options", self.passkey_options, methods=["POST"]),
            *(
                Route(f"{INVITATION_PATH}/{name}", partial(self._submit, *how), methods=["POST"])
                for name, how in forms.items()
            ),
        ]

    async def show(self, request: Request) -> Response:
        return await ANONYMOUS.run(self._page, request)

    async def passkey_options(self, request: Request) -> Response:
        submitted = await self._submission(request)
        return passkey_options(
            await PASSKEYS.run(self.passkeys.creation_options, submitted.browser, submitted.invitation)
        )

    def _with_password(self, submitted: _Submission) -> Response:
        password = confirmed_password(submitted.sent("password"), submitted.sent("repeated"))
        return self.gate.enter(
            submitted.request, self.methods.set_password(submitted.invitation, password), _WELCOME
        )

    def _with_passkey(self, submitted: _Submission) -> Response:
        session = self.passkeys.add(
            submitted.browser, submitted.invitation, submitted.sent("challenge"), submitted.sent("credential")
        )
        return self.gate.enter(submitted.request, session, _WELCOME)

    def _with_provider(self, submitted: _Submission) -> Response:
        url = self.openid.begin_link(submitted.browser, submitted.invitation)
        back = f"{INVITATION_PATH}?{urlencode({'token': _token(submitted.request)})}"
        return self.gate.leave_for_provider(
            submitted.request, submitted.browser, url, onward=_WELCOME, back=back
        )

    async def _submit(
        self, threads: ThreadLimit, work: Callable[[_Submission], Response], request: Request
    ) -> Response:
        try:
            return await threads.run(work, await self._submission(request))
        except GatewayError as error:
            return await ANONYMOUS.run(self._page, request, error)

    async def _submission(self, request: Request) -> _Submission:
        form = await read_form(request)
        browser = self.gate.checked_browser(request, form)
        return _Submission(
            request, browser, await ANONYMOUS.run(self.signin.invitation, _token(request)), form
        )

    def _page(self, request: Request, error: GatewayError | None = None) -> Response:
        try:
            user = self.signin.invitation(_token(request)).user
        except GatewayError as refusal:
            return notice("This link no longer works", refusal, ("Sign in", "/signin"))
        browser = self.gate.browser(request)
        provider = self.openid.offer(browser)
        context = {
            "name": user.name,
            "replaces": len(self.methods.of(user)) > 0,
            "query": urlencode({"token": _token(request)}),
            "offers_passkey": self.passkeys.party(browser) is not None,
            "passkey_origin": self.passkeys.parties()[0].origin
            if browser.host.startswith("127.0.0.1")
            else None,
            "provider": provider,
            "shortest": SHORTEST,
            "csrf": csrf_token(browser.visitor),
            "error": error,
        }
        status = status_of(error) if error else 200
        response = page("invitation.html", context, status=status, form_action=form_action(provider))
        return self.gate.keep_visitor(request, browser, response)


def _token(request: Request) -> str:
    return request.query_params.get("token", "")
