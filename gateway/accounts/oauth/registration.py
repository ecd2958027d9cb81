"""Reads what an OAuth application says about itself, in a registration or in a metadata document.

Real applications list grant types and methods that are not offered here. Those are ignored rather than
refused, as long as what remains can work.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from gateway.accounts.oauth.redirects import check_redirect
from gateway.domain.errors import Invalid
from gateway.domain.limits import check_count, check_size

SCOPES = ("memory", "offline_access")
GRANT_TYPES = ("authorization_code", "refresh_token")
PUBLIC = "none"
AUTH_METHODS = ("client_secret_basic", "client_secret_post", PUBLIC)

_NAME_BYTES = 256
_REDIRECTS = 16


class BadRedirect(Invalid):
    """RFC 7591 has an error code for this alone."""


@dataclass(frozen=True)
class Description:
    name: str
    redirect_uris: tuple[str, ...]
    auth_method: str


def read_registration(body: object) -> Description:
    fields = _fields(body)
    method = fields.get("token_endpoint_auth_method") or "client_secret_basic"
    if method not in AUTH_METHODS:
        if PUBLIC not in _texts(fields, "token_endpoint_auth_methods_supported"):
            raise Invalid(f"token_endpoint_auth_method must be one of: {', '.join(AUTH_METHODS)}.")
        method = PUBLIC
    return _describe(fields, str(method), unnamed="Unnamed app")


def read_document(url: str, body: object) -> Description:
    fields = _fields(body)
    if fields.get("client_id") != url:
        raise Invalid("The client_id in the client's metadata document is not the document's own URL.")
    preferred = fields.get("token_endpoint_auth_method")
    methods = [*_texts(fields, "token_endpoint_auth_methods_supported"), *filter(None, [preferred])]
    if any(str(name).startswith("client_secret") for name in (*fields, *methods)):
        raise Invalid("The client's metadata document is public, so it may not rely on a client secret.")
    # One that signs its requests must not be let in without, or anyone could use its tokens.
    if methods and PUBLIC not in methods:
        raise Invalid("The client's metadata document must allow the authentication method none.")
    return _describe(fields, PUBLIC, unnamed=urlsplit(url).netloc)


def _describe(fields: Mapping[str, object], method: str, unnamed: str) -> Description:
    for key, needed in (("grant_types", "authorization_code"), ("response_types", "code")):
        if needed not in (_texts(fields, key) or [needed]):
            raise Invalid(f"{key} must include {needed}.")
    name = fields.get("client_name") or ""
    if not isinstance(name, str):
        raise Invalid("client_name must be text.")
    check_size("client_name", name, _NAME_BYTES)
    return Description(" ".join(name.split()) or unnamed, _redirects(fields), method)


def _redirects(fields: Mapping[str, object]) -> tuple[str, ...]:
    try:
        uris = _texts(fields, "redirect_uris")
        if not uris:
            raise Invalid("redirect_uris must list at least one URI.")
        check_count("redirect_uris", len(uris), _REDIRECTS)
        for uri in uris:
            check_redirect(uri)
    except Invalid as error:
        raise BadRedirect(str(error)) from None
    return tuple(uris)


def _fields(body: object) -> Mapping[str, object]:
    if not isinstance(body, dict):
        raise Invalid("Client metadata must be a JSON object.")
    return body


def _texts(fields: Mapping[str, object], key: str) -> list[str]:
    value = fields.get(key) or []
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise Invalid(f"{key} must be a list of strings.")
    return value
