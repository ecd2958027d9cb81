"""The authorization server, as its endpoints see it. Requests arrive form-encoded, as they were sent."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from authlib.oauth2 import OAuth2Error

from gateway.accounts import policy
from gateway.accounts.clients import Clients
from gateway.accounts.oauth.applications import Applications
from gateway.accounts.oauth.documents import is_document_url
from gateway.accounts.oauth.grants import Consent, Grants
from gateway.accounts.oauth.protocol import Approval, OAuthResponse, Request, Server
from gateway.accounts.oauth.redirects import is_loopback
from gateway.accounts.oauth.registration import AUTH_METHODS, GRANT_TYPES, SCOPES
from gateway.accounts.records import ScopeSizes
from gateway.accounts.sql import clients
from gateway.domain.errors import Invalid
from gateway.domain.principal import Brief, Principal
from gateway.domain.records import GLOBAL
from gateway.runtime.core import Core

_SUGGESTED_NAME = 40
_SUGGESTED_SCOPES = 12


class AuthorizationError(Invalid):
    """A bad authorization request from a known application. `location` is the redirect that reports it."""

    def __init__(self, message: str, location: str, trusted: bool) -> None:
        super().__init__(message)
        self.location = location
        self.trusted = trusted
        """Whether to redirect with no click. Anyone can register a site, which would make us an open redirect."""


@dataclass(frozen=True, kw_only=True)
class ConsentRequest:
    """What the consent page asks a person."""

    application: str
    """The name that it gives itself."""
    publisher: str | None
    """The host of its metadata document, which is the one thing about it that has been checked."""
    redirect_uri: str
    name: str
    scopes: list[str]
    """The person's largest scopes, to choose from."""

    @property
    def brief(self) -> Brief:
        """ChatGPT keeps a copy of tool descriptions, where a briefing would outlive its memories."""
        host = f".{urlsplit(self.redirect_uri).hostname}"
        return Brief.OFF if host.endswith((".chatgpt.com", ".openai.com")) else Brief.PINNED


class OAuth:
    def __init__(
        self, core: Core, clients: Clients, scope_sizes: ScopeSizes, applications: Applications | None = None
    ) -> None:
        self._core = core
        self._scope_sizes = scope_sizes
        self.applications = applications or Applications(core)
        self.grants = Grants(core, clients)

    def resource_metadata(self) -> dict[str, Any]:
        return {
            "resource": self._core.address.resource,
            "resource_name": "Memory Gateway",
            "authorization_servers": [self._core.address.public_url],
            "scopes_supported": SCOPES[:1],
            "bearer_methods_supported": ["header"],
        }

    def server_metadata(self) -> dict[str, Any]:
        issuer = self._core.address.public_url
        return {
            "issuer": issuer,
            "authorization_endpoint": f"{issuer}/oauth/authorize",
            "token_endpoint": f"{issuer}/oauth/token",
            "registration_endpoint": f"{issuer}/oauth/register",
            "revocation_endpoint": f"{issuer}/oauth/revoke",
            "scopes_supported": SCOPES,
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": GRANT_TYPES,
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": AUTH_METHODS,
            "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
            "client_id_metadata_document_supported": True,
            "authorization_response_iss_parameter_supported": True,
        }

    def check(self, query: str) -> None:
        """Refuse a bad authorization request before anybody signs in for it.

        The error is not sent to the application: anyone can register one, and use us as an open redirect.
        """
        try:
            request = Request(query)
            if not is_document_url(request.payload.client_id or ""):
                self._server().get_consent_grant(request)
        except OAuth2Error as error:
            raise Invalid(_explained(error)) from None

    def ask(self, person: Principal, query: str) -> ConsentRequest:
        policy.require_person(person)
        return self._question(person, self._validated(person, query))

    def answer(self, person: Principal, query: str, choice: Consent | None) -> str:
        """Where to send the browser: with the code or, if there is no choice, with the person's refusal."""
        policy.require_person(person)
        return self._location(person, query, partial(self.grants.approve, person, choice) if choice else None)

    def answer_for_secret_url(self, holder: Principal, query: str) -> str:
        """Where to send the browser when the resource is a secret URL. Nobody is asked: it gains no access."""
        return self._location(holder, query, partial(self.grants.approve_secret_url, holder))

    def _location(self, caller: Principal, query: str, approval: Approval | None) -> str:
        grant = self._validated(caller, query)
        server: Server = grant.server
        return server.create_authorization_response(grant.request, approval, grant).headers["Location"]

    def token(self, form: str, authorization: str | None) -> OAuthResponse:
        server = self._server()
        return _respond(server, server.create_token_response, form, authorization)

    def revoke(self, form: str, authorization: str | None) -> OAuthResponse:
        server = self._server()
        return _respond(
            server,
            lambda request: server.create_endpoint_response("revocation", request),
            form,
            authorization,
        )

    def _server(self) -> Server:
        """Made for each request, since a tunnel's address can change while the gateway runs."""
        return Server(self._core.address.public_url, self.applications.find, self.grants)

    def _validated(self, caller: Principal, query: str) -> Any:
        """Validate the request, and return Authlib's grant object for it."""
        server = self._server()
        try:
            request = Request(query)
            self.applications.read_document(caller, request.payload.client_id or "")
            return server.get_consent_grant(request)
        except OAuth2Error as error:
            if not error.redirect_uri:
                raise Invalid(_explained(error)) from None
            location = server.handle_error_response(None, error).headers["Location"]
            raise AuthorizationError(_explained(error), location, is_loopback(error.redirect_uri)) from None

    def _question(self, person: Principal, grant: Any) -> ConsentRequest:
        application = grant.client.application
        with self._core.db.read() as tx:
            taken = {client.name for client in clients.of_user(tx, person.user_id) if not client.revoked}
        sizes = self._scope_sizes(person)
        largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:_SUGGESTED_SCOPES]
        stem = application.name[:_SUGGESTED_NAME].strip()
        names = (stem if number == 1 else f"{stem} {number}" for number in count(1))
        return ConsentRequest(
            application=application.name,
            publisher=urlsplit(application.id).netloc or None,
            redirect_uri=grant.redirect_uri,
            name=next(name for name in names if name not in taken),
            # A client writes to its first scope, and global is mostly ticked so that it can be read.
            scopes=sorted(largest, key=lambda scope: (scope == GLOBAL, scope)),
        )


def _respond(
    server: Server, respond: Callable[[Request], OAuthResponse], form: str, authorization: str | None
) -> OAuthResponse:
    try:
        return respond(Request(form, authorization))
    except OAuth2Error as error:
        return server.handle_error_response(None, error)


def _explained(error: OAuth2Error) -> str:
    cause = (error.get_error_description() or str(error.error)).rstrip(".")
    return f"{cause} ({error.error}). Remove the connection in the app, and add it again."
