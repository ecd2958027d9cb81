"""The page on which a person lets an application in, and chooses what it may do."""

from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from gateway.accounts.oauth.grants import Consent
from gateway.accounts.oauth.redirects import is_loopback
from gateway.accounts.oauth.server import AuthorizationError, ConsentRequest, OAuth
from gateway.domain.errors import GatewayError, Invalid
from gateway.domain.principal import Brief, Grant, ToolSet
from gateway.web.gate import status_of
from gateway.web.pages import page, redirect
from gateway.web.sessions import SessionGate, Visit, ask_to_sign_in, here, notice

_REFUSED = "This app cannot connect"
# A browser holds every redirect that follows a form to `form-action`, and an application's callback may
# go on to another of its hosts, or to its installed program.
_ONWARD = ("*", "cursor:", "vscode:", "vscode-insiders:")


@dataclass(frozen=True)
class _ConsentForm:
    """The form as it was filled in."""

    name: str
    read_only: bool = False
    scopes: tuple[str, ...] = ()
    review: bool = False
    history: bool = False

    @classmethod
    def read(cls, form: FormData) -> "_ConsentForm":
        scopes = (scope.strip() for entry in form.getlist("scopes") for scope in str(entry).split(","))
        return cls(
            name=str(form.get("name", "")),
            read_only=form.get("access") != "read-write",
            scopes=tuple(filter(None, scopes)),
            review="review" in form,
            history="history" in form,
        )

    def choice(self, brief: Brief) -> Consent:
        tool_sets = (*Grant.tool_sets, ToolSet.HISTORY) if self.history else Grant.tool_sets
        grant = Grant(
            read_only=self.read_only, scopes=self.scopes, review=self.review, brief=brief, tool_sets=tool_sets
        )
        return Consent(self.name, grant)


@dataclass(frozen=True)
class ConsentPage:
    gate: SessionGate
    oauth: OAuth

    def routes(self) -> list[BaseRoute]:
        endpoint = self.gate.signed_in(self._consent, anonymous=self._anonymous)
        return [Route("/oauth/authorize", endpoint, methods=["GET", "POST"])]

    def _anonymous(self, request: Request) -> Response:
        try:
            self.oauth.check(_query(request))
        except GatewayError as error:
            return notice(_REFUSED, error)
        return ask_to_sign_in(request, form_page=here(request))

    def _consent(self, visit: Visit) -> Response:
        try:
            question = self.oauth.ask(visit.principal, _query(visit.request))
            if visit.request.method == "POST":
                return self._decide(visit, question)
            return _page(visit, question, _ConsentForm(question.name))
        except AuthorizationError as error:
            return redirect(error.location) if error.trusted else _fault_page(error)
        except GatewayError as error:
            return notice(_REFUSED, error)

    def _decide(self, visit: Visit, question: ConsentRequest) -> Response:
        entries = _ConsentForm.read(visit.form)
        choice = entries.choice(question.brief) if visit.form.get("decision") == "allow" else None
        try:
            return redirect(self.oauth.answer(visit.principal, _query(visit.request), choice))
        except Invalid as error:
            return _page(visit, question, entries, error)


def _fault_page(error: AuthorizationError) -> Response:
    target = urlsplit(error.location)
    onward = (target.netloc if target.scheme == "https" else "the app", error.location)
    context = {"title": _REFUSED, "message": str(error), "link": None, "onward": onward}
    return page("notice.html", context, status=400)


def _page(
    visit: Visit, question: ConsentRequest, entries: _ConsentForm, error: Invalid | None = None
) -> Response:
    target = urlsplit(question.redirect_uri)
    context = {
        "question": question,
        "host": target.netloc if target.scheme == "https" else None,
        "loopback": is_loopback(question.redirect_uri),
        "entries": entries,
        "error": error,
        "user": visit.user.name,
        "csrf": visit.csrf,
        "action": here(visit.request),
        "signout": "/signout?" + urlencode({"next": here(visit.request)}),
    }
    status = status_of(error) if error else 200
    return page("consent.html", context, status=status, form_action=[*_ONWARD, f"{target.scheme}:"])


def _query(request: Request) -> str:
    return str(request.scope["query_string"].decode(errors="replace"))
