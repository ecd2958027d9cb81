"""Where an OAuth application may have a person's browser sent, with an authorization code."""

import re
from urllib.parse import SplitResult, urlsplit

from gateway.domain.errors import Invalid

LONGEST = 2000

_LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})
# Only what RFC 3986 allows, less the fragment: browsers and urlsplit disagree about the rest.
_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:/[A-Za-z0-9._~:/?\[\]@!$&'()*+,;=%-]*")
_AUTHORITY = re.compile(r"([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?")
# These run code, read files, or hand the code to something other than an application's own handler.
_DANGEROUS = re.compile(
    r"about|blob|chrome.*|content|data|edge|file|filesystem|ftps?|gopher|intent|jar|javascript|ldaps?|mailto"
    r"|microsoft-edge|ms-.*|nfs|resource|search-ms|sftp|shell|smb|sms|ssh|tel|telnet|vbscript|view-source|wss?"
)


def check_redirect(uri: str) -> None:
    """Allow HTTPS, HTTP to the person's own device, and an installed application's scheme."""
    parts = split_uri(uri)
    if parts is None:
        raise Invalid("A redirect URI must be an absolute ASCII URI with no fragment and no user name.")
    if _DANGEROUS.fullmatch(parts.scheme):
        raise Invalid("That scheme is not allowed in a redirect URI. Use https, or http on localhost.")
    if parts.scheme == "http" and parts.hostname not in _LOOPBACK:
        raise Invalid("A redirect URI may use http only on localhost, 127.0.0.1 or [::1]. Use https.")


def matches(uri: str, registered: str) -> bool:
    """Compare exactly, but for the port on loopback, which a native application picks anew (RFC 8252)."""
    return uri == registered or (is_loopback(uri) and _without_port(uri) == _without_port(registered))


def is_loopback(uri: str) -> bool:
    parts = split_uri(uri)
    return parts is not None and parts.scheme == "http" and parts.hostname in _LOOPBACK


def split_uri(uri: str) -> SplitResult | None:
    """Split a URI. None if different URL parsers could disagree about its host."""
    if len(uri) > LONGEST or not _URI.fullmatch(uri):
        return None
    try:
        parts = urlsplit(uri)
        if parts.port == 0:
            return None
    except ValueError:
        return None
    needs_host = parts.netloc or parts.scheme in ("http", "https")
    return None if needs_host and not _AUTHORITY.fullmatch(parts.netloc) else parts


def _without_port(uri: str) -> str:
    return re.sub(r"^(http://(?:\[[^]]*\]|[^/?:]*)):[0-9]+", r"\1", uri)
