"""A person's own account: how they sign in, their time zone, and their browser sessions."""

from dataclasses import dataclass

from starlette.responses import JSONResponse, Response

from gateway.accounts import policy
from gateway.accounts.passwords import SHORTEST
from gateway.accounts.signin.methods import SignInMethods
from gateway.accounts.signin.openid import OpenId
from gateway.accounts.signin.passkeys import Passkeys
from gateway.accounts.timezones import TimeZones
from gateway.domain.errors import GatewayError, NotFound
from gateway.domain.zones import zone_names
from gateway.web.dashboard.view import Handler, Routes, View, address
from gateway.web.gate import status_of
from gateway.web.pages import PRIVATE, redirect, set_content_policy
from gateway.web.sessions import SessionGate, signin_url
from gateway.web.signin.common import confirmed_password, form_action, passkey_options

_PATH = "/account"


def needs_fresh_signin(page_path: str, handler: Handler) -> Handler:
    """Wrap a change, so that a person who signed in a while ago does so again and returns to the page."""

    def handle(view: View) -> Response:
        if policy.is_fresh(view.visit.session, view.now):
            return handler(view)
        return redirect(signin_url(address(page_path, done="confirmed"), again=True))

    return handle


@dataclass(frozen=True)
class AccountPages:
    gate: SessionGate
    methods: SignInMethods
    passkeys: Passkeys
    openid: OpenId
    timezones: TimeZones

    def routes(self) -> Routes:
        changes = {
            "password": self.set_password,
            "passkeys/options": self.passkey_options,
            "passkeys": self.add_passkey,
            "oidc": self.link_provider,
            "methods/{id}/remove": self.remove_method,
            "timezone": self.set_timezone,
            "sessions/end": self.end_sessions,
        }
        return [
            ("GET", _PATH, self.show),
            *(("POST", f"{_PATH}/{path}", self._change(handler)) for path, handler in changes.items()),
        ]

    def show(self, view: View, error: GatewayError | None = None) -> Response:
        user, browser = view.visit.user, self.gate.browser(view.visit.request)
        provider = self.openid.offer(browser)
        response = view.show(
            "account",
            status=status_of(error) if error else 200,
            error=error,
            fresh=policy.is_fresh(view.visit.session, view.now),
            is_owner=policy.may_manage_users(user),
            methods=self.methods.of(user),
            sessions=self.methods.sessions(user),
            party=self.passkeys.party(browser),
            parties=self.passkeys.parties(),
            provider=provider,
            shortest=SHORTEST,
            zone=self.timezones.chosen(view.person),
            default_zone=self.timezones.default,
            zones=zone_names(),
        )
        set_content_policy(response, form_action(provider))
        return self.gate.keep_visitor(view.visit.request, browser, response)

    def set_password(self, view: View) -> Response:
        password = confirmed_password(view.sent("password"), view.sent("repeated"))
        return self._renewed(view, self.methods.set_password(view.visit.session, password), "password")

    def passkey_options(self, view: View) -> Response:
        browser = self.gate.browser(view.visit.request)
        try:
            return passkey_options(self.passkeys.creation_options(browser, view.visit.session))
        except GatewayError as error:
            return JSONResponse({"error": str(error)}, status_of(error), PRIVATE)

    def add_passkey(self, view: View) -> Response:
        session = self.passkeys.add(
            self.gate.browser(view.visit.request),
            view.visit.session,
            view.sent("challenge"),
            view.sent("credential"),
            view.sent("name"),
        )
        return self._renewed(view, session, "passkey")

    def link_provider(self, view: View) -> Response:
        request = view.visit.request
        browser = self.gate.browser(request)
        url = self.openid.begin_link(browser, view.visit.session)
        onward = address(_PATH, done="identity")
        return self.gate.leave_for_provider(request, browser, url, onward=onward, back=_PATH)

    def remove_method(self, view: View) -> Response:
        self.methods.remove(view.visit.session, view.id)
        return view.go(_PATH, "method-removed")

    def set_timezone(self, view: View) -> Response:
        self.timezones.choose(view.person, view.sent("zone").strip() or None)
        return view.go(_PATH, "timezone")

    def end_sessions(self, view: View) -> Response:
        self.methods.end_sessions(view.visit.session, view.sent("session") or None)
        return view.go(_PATH, "signed-out")

    def _renewed(self, view: View, session: str, done: str) -> Response:
        return self.gate.enter(view.visit.request, session, address(_PATH, done=done))

    def _change(self, handler: Handler) -> Handler:
        """A change that is refused comes back to this page, with the reason."""

        def handle(view: View) -> Response:
            try:
                return handler(view)
            except NotFound:
                raise
            except GatewayError as error:
                return self.show(view, error)

        return needs_fresh_signin(_PATH, handle)
