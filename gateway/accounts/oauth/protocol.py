"""OAuth 2.1 on Authlib's core. Authlib reads and answers each request; a `GrantStore` keeps the state.

Authlib's defaults are those of OAuth 2.0, so each class here tightens one of them or adds what MCP needs.
"""

import hmac
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol
from urllib.parse import parse_qsl

from authlib.oauth2 import OAuth2Error, rfc6749, rfc7009, rfc7636, rfc9207
from authlib.oauth2.rfc6749.requests import BasicOAuth2Payload

from gateway.accounts.oauth import redirects
from gateway.accounts.oauth.registration import AUTH_METHODS, GRANT_TYPES, PUBLIC, SCOPES
from gateway.accounts.oauth.sql import Application, Ticket, TicketKind
from gateway.accounts.tokens import digest

# At debug level Authlib logs every token that it issues.
logging.getLogger("authlib").setLevel(logging.WARNING)

_PARAMETERS = 50


class GrantStore(Protocol):
    def is_resource(self, uri: str) -> bool: ...

    def ticket(self, application: Application, kind: TicketKind, token: str) -> Ticket | None:
        """A code or refresh token of this application's, spent or not, whose grant still stands."""

    def redeem(self, ticket: Ticket) -> dict[str, Any] | None:
        """Spend it for new tokens. None if it may not be spent."""

    def revoke(self, application: Application, token: str) -> bool:
        """False if the token is somebody else's. An unknown one needs no revoking."""


@dataclass(frozen=True)
class OAuthResponse:
    status: int
    body: Mapping[str, Any] | None = None
    headers: Mapping[str, str] = field(default_factory=dict)


Approval = Callable[[Application, str, str, str], str]
"""Makes the grant that a person agreed to. Takes the scope, redirect and challenge, and gives the code."""


class Request(rfc6749.OAuth2Request["_App", Approval]):
    def __init__(self, encoded: str, authorization: str | None = None) -> None:
        # Authlib looks at the URL only to insist on HTTPS, which ends at the proxy or the tunnel.
        super().__init__("POST", "https://localhost/", headers={"Authorization": authorization or ""})
        try:
            pairs = parse_qsl(encoded, max_num_fields=_PARAMETERS)
        except ValueError:
            raise rfc6749.InvalidRequestError(f"The request has over {_PARAMETERS} parameters.") from None
        self.payload = _Payload(pairs)

    @property
    def form(self) -> Mapping[str, str]:
        return self.payload.data


class Server(rfc6749.AuthorizationServer["_App", Approval, OAuthResponse]):
    defer_anonymous_errors = False

    def __init__(self, issuer: str, find: Callable[[str], Application | None], grants: GrantStore) -> None:
        super().__init__()
        self._find = find
        self.grants = grants
        self.register_grant(_CodeGrant, [_Pkce()])
        self.register_grant(_RefreshGrant)
        self.register_endpoint(_Revocation(grants))
        self.register_extension(_Issuer(issuer))

    def query_client(self, client_id: str) -> "_App | None":
        application = self._find(client_id) if client_id.isprintable() else None
        return _App(application) if application else None

    def authenticate_client(self, request: Any, methods: Sequence[str], endpoint: str = "token") -> "_App":
        repeated = {name for name, values in request.payload.datalist.items() if len(values) > 1}
        if repeated - {"resource"}:
            raise rfc6749.InvalidRequestError("A parameter is given twice.")
        try:
            return super().authenticate_client(request, AUTH_METHODS, endpoint)
        except rfc6749.InvalidClientError as error:
            error.status_code = 401  # Claude registers again on a 401, and gives up on a 400.
            raise

    def get_token_grant(self, request: Any) -> Any:
        if not request.payload.grant_type:
            raise rfc6749.InvalidRequestError("Missing 'grant_type'. Send a form-encoded body.")
        return super().get_token_grant(request)

    def check_resources(self, request: Any) -> None:
        """RFC 8707. There is one resource, so every token is for it whether or not it was named."""
        if not all(map(self.grants.is_resource, request.payload.datalist.get("resource", []))):
            raise OAuth2Error("The resource is not this gateway's /mcp URL.", error="invalid_target")

    def create_oauth2_request(self, request: Request) -> Request:
        return request

    def handle_response(self, status: int | None, body: Any, headers: list[tuple[str, str]]) -> OAuthResponse:
        return OAuthResponse(status or 200, body or None, dict(headers))

    def send_signal(self, name: str, *args: Any, **kwargs: Any) -> None:
        pass


class _Payload(BasicOAuth2Payload):
    def __init__(self, pairs: list[tuple[str, str]]) -> None:
        super().__init__(dict(pairs))
        self._datalist = {name: [value for key, value in pairs if key == name] for name in self.data}


@dataclass(frozen=True)
class _App(rfc6749.ClientMixin):
    application: Application

    def get_client_id(self) -> str:
        return self.application.id

    def get_default_redirect_uri(self) -> str | None:
        first, *others = self.application.redirect_uris
        return None if others else first

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        return any(redirects.matches(redirect_uri, known) for known in self.application.redirect_uris)

    def get_allowed_scope(self, scope: str | None) -> str:
        """Scopes that mean nothing here are dropped: the consent page decides what a grant allows."""
        return " ".join(known for known in SCOPES if known == SCOPES[0] or known in (scope or "").split())

    def check_client_secret(self, client_secret: str) -> bool:
        return hmac.compare_digest(digest(client_secret), self.application.secret_hash or "")

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        return (method == PUBLIC) == (self.application.secret_hash is None)

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return grant_type in GRANT_TYPES


@dataclass(frozen=True)
class _Presented(rfc6749.AuthorizationCodeMixin, rfc6749.TokenMixin):
    ticket: Ticket

    def get_redirect_uri(self) -> str | None:
        return self.ticket.redirect_uri

    def get_scope(self) -> str:
        return self.ticket.scope

    def check_client(self, client: _App) -> bool:
        return True  # The store finds only the application's own tickets.


class _Pkce(rfc7636.CodeChallenge):
    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]  # noqa: RUF012

    def is_code_challenge_required(self, request: Any) -> bool:
        return True

    def get_authorization_code_challenge(self, authorization_code: _Presented) -> str | None:
        return authorization_code.ticket.challenge

    def get_authorization_code_challenge_method(self, authorization_code: _Presented) -> str:
        return "S256"


class _Issuer(rfc9207.IssuerParameter):
    def __init__(self, issuer: str) -> None:
        self.issuer = issuer

    def get_issuer(self) -> str:
        return self.issuer


class _CodeGrant(rfc6749.AuthorizationCodeGrant[_App, Approval, _Presented]):
    server: Server

    def validate_authorization_request_payload(self, redirect_uri: str) -> None:
        super().validate_authorization_request_payload(redirect_uri)
        self.server.check_resources(self.request)

    def create_authorization_response(
        self, redirect_uri: str, grant_user: Approval | None
    ) -> rfc6749.AuthorizationResponse:
        if grant_user:
            scope, challenge = self.request.scope or "", self.request.payload.data["code_challenge"]
            self.code = grant_user(self.client.application, scope, redirect_uri, challenge)
        return super().create_authorization_response(redirect_uri, grant_user)

    def generate_authorization_code(self) -> str:
        return self.code

    def save_authorization_code(self, code: str, request: Any) -> None:
        pass  # It was saved in one transaction with its grant.

    def query_authorization_code(self, code: str, client: _App) -> _Presented | None:
        ticket = self.server.grants.ticket(client.application, TicketKind.CODE, code)
        if ticket and not self.request.payload.redirect_uri:
            ticket = replace(ticket, redirect_uri=None)  # OAuth 2.1 leaves it out, as PKCE does its job.
        return _Presented(ticket) if ticket else None

    def create_token_response(self) -> rfc6749.JsonResponse:
        return _redeem(self.server, self.request, self.request.authorization_code)


class _RefreshGrant(rfc6749.RefreshTokenGrant[_App, Approval, _Presented]):
    server: Server

    def authenticate_refresh_token(self, refresh_token: str) -> _Presented | None:
        ticket = self.server.grants.ticket(self.client.application, TicketKind.REFRESH, refresh_token)
        return _Presented(ticket) if ticket else None

    def _validate_token_scope(self, token: _Presented) -> None:
        pass  # Applications repeat the scopes that were dropped, and get the ticket's own again.

    def create_token_response(self) -> rfc6749.JsonResponse:
        return _redeem(self.server, self.request, self.request.refresh_token)


class _Revocation(rfc7009.RevocationEndpoint[_App, Approval, _Presented]):
    def __init__(self, grants: GrantStore) -> None:
        super().__init__()
        self._grants = grants

    def create_endpoint_response(self, request: Any) -> rfc6749.JsonResponse:
        client = self.authenticate_endpoint_client(request)
        self.check_params(request, client)
        if not self._grants.revoke(client.application, request.form["token"]):
            raise rfc6749.InvalidGrantError("That token was not issued to this client.")
        return rfc6749.JsonResponse({})


def _redeem(server: Server, request: Any, presented: _Presented) -> rfc6749.JsonResponse:
    """Authlib would issue, save and spend in three steps, which two nodes could interleave."""
    server.check_resources(request)
    tokens = server.grants.redeem(presented.ticket)
    if tokens is None:
        raise rfc6749.InvalidGrantError("It was already used. Sign in again.")
    return rfc6749.JsonResponse(tokens)
