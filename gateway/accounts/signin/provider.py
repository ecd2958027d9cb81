"""Talks to the OpenID provider, through Authlib's client."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.httpx_client import OAuth2Client
from joserfc.errors import JoseError

from gateway.domain.errors import Denied, Unavailable

_TIMEOUT_SECONDS = 10
# Authlib lets these through when a provider's JSON is not what the standard says.
_MALFORMED = (
    JoseError,
    ValueError,
    TypeError,
    AttributeError,
    KeyError,
    RuntimeError,
    OverflowError,
    OSError,
)

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class ProviderAccount:
    """What a verified ID token says."""

    issuer: str
    subject: str
    name: str
    authenticated: datetime | None


class _Client(OAuth2Mixin[httpx2.Response], OpenIDMixin, BaseApp[httpx2.Response]):
    client_cls = OAuth2Client


class OpenIdProvider:
    """Its metadata is fetched at the first sign-in, and its keys again whenever it uses a new one."""

    def __init__(self, issuer: str, client_id: str, client_secret: str | None) -> None:
        self._client = _Client(
            FrameworkIntegration("openid"),
            client_id=client_id,
            client_secret=client_secret,
            server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"code_challenge_method": "S256", "timeout": _TIMEOUT_SECONDS},
        )

    @property
    def reports_auth_time(self) -> bool:
        """Whether it says that it can tell when a person last signed in there."""
        with _translated_errors():
            return "auth_time" in self._supported("claims")

    def authorization_url(
        self, redirect_uri: str, *, state: str, nonce: str, verifier: str, max_age: timedelta, ask_again: bool
    ) -> str:
        with _translated_errors():
            request = self._client.create_authorization_url(
                redirect_uri,
                scope="openid email" if "email" in self._supported("scopes") else "openid",
                state=state,
                nonce=nonce,
                code_verifier=verifier,
                max_age=int(max_age.total_seconds()),
                **({"prompt": "login"} if ask_again else {}),
            )
        return str(request["url"])

    def exchange(self, redirect_uri: str, code: str, *, nonce: str, verifier: str) -> ProviderAccount:
        """Trade the code for an ID token, and check its signature, issuer, audience, expiry and nonce."""
        with _translated_errors():
            offered = self._supported("token_endpoint_auth_methods")
            if (
                self._client.client_secret
                and "client_secret_post" in offered
                and "client_secret_basic" not in offered
            ):
                self._client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
            token = self._client.fetch_access_token(
                redirect_uri, grant_type="authorization_code", code=code, code_verifier=verifier
            )
            claims = self._client.parse_id_token(token, nonce)
            if not claims or not isinstance(claims["sub"], str) or not claims["sub"]:
                raise ValueError("There is no ID token with a subject.")
            auth_time = claims.get("auth_time")
            return ProviderAccount(
                issuer=claims["iss"],
                subject=claims["sub"],
                name=str(claims.get("email") or claims.get("preferred_username") or ""),
                authenticated=datetime.fromtimestamp(auth_time, UTC) if auth_time else None,
            )

    def _supported(self, what: str) -> list[str]:
        return self._client.load_server_metadata().get(f"{what}_supported") or []


@contextmanager
def _translated_errors() -> Iterator[None]:
    """The log gets only an error's code or type, since its text can quote a code or a token."""
    try:
        yield
    except AuthlibBaseError as error:
        log.warning("OpenID Connect failed with %.40r. Check the OIDC settings.", error.error)
        raise Denied(
            "The sign-in provider's answer was not accepted. Try again; if it lasts, the gateway's log says why."
        ) from None
    except (httpx2.HTTPError, httpx2.InvalidURL, *_MALFORMED) as error:
        log.warning(
            "The OpenID provider gave no usable answer (%s). Check OIDC_ISSUER.", type(error).__name__
        )
        raise Unavailable(
            "The sign-in provider is not answering. Try again, or sign in another way."
        ) from None
