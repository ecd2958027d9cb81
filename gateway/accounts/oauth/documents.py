"""Fetches client ID metadata documents.

A stranger chooses the URL, so the fetch must not reach this machine or its network, take long, or
read much.
"""

import json
import socket
import ssl
from collections.abc import Callable, Sequence
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from urllib.parse import unquote, urlsplit

import anyio
import anyio.to_thread

from gateway.accounts.oauth.redirects import split_uri
from gateway.domain.errors import Invalid, Unavailable

LARGEST = 16 * 1024
SECONDS = 5.0

Resolver = Callable[[str], Sequence[str]]

_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
_PRIVATE = "The client's metadata document is not at a public address. Register the client instead."


def is_document_url(client_id: str) -> bool:
    parts = split_uri(client_id)
    if parts is None or parts.scheme != "https" or parts.path in ("", "/"):
        return False
    return not {".", ".."} & set(unquote(parts.path).split("/"))


def fetch_document(url: str) -> object:
    if not is_document_url(url):
        raise Invalid("A client ID metadata document needs an https URL with a path.")
    return anyio.run(_fetch, url)


def resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def public_address(host: str, resolver: Resolver = resolve) -> str:
    """The address to connect to. A host that has any private address is refused."""
    try:
        addresses = resolver(host)
    except (OSError, UnicodeError):
        raise Unavailable("The host of the client's metadata document was not found. Try again.") from None
    if not addresses or not all(_is_public(ip_address(address)) for address in addresses):
        raise Invalid(_PRIVATE)
    return addresses[0]


async def download(url: str, address: str, trust: ssl.SSLContext | bool = True) -> object:
    """Ask `address` for `url`, so that no second look-up can lead somewhere else."""
    import httpx2  # Slow to import, and most commands never come here.

    parts = urlsplit(url)
    body = b""
    try:
        async with (
            httpx2.AsyncClient(verify=trust, trust_env=False, follow_redirects=False) as client,
            client.stream(
                "GET",
                httpx2.URL(url).copy_with(host=address),
                headers={"Host": parts.netloc, "Accept": "application/json", "Accept-Encoding": "identity"},
                extensions={"sni_hostname": parts.hostname},
            ) as response,
        ):
            if response.status_code != 200:
                raise Unavailable(
                    f"The client's metadata document answered {response.status_code}. Try again later."
                )
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > LARGEST:
                    raise Invalid(f"The client's metadata document is over {LARGEST // 1024} kB.")
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError):
        raise Unavailable("The client's metadata document could not be fetched. Try again later.") from None
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise Invalid("The client's metadata document is not JSON.") from None


async def _fetch(url: str) -> object:
    # One deadline for everything: a timeout on each read would let a server drip bytes for ever.
    with anyio.move_on_after(SECONDS):
        host = urlsplit(url).hostname or ""
        address = await anyio.to_thread.run_sync(public_address, host, abandon_on_cancel=True)
        return await download(url, address)
    raise Unavailable("The client's metadata document took too long to arrive. Try again later.")


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return _is_public(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST or address.sixtofour or address.teredo:
            return False
    return address.is_global and not address.is_multicast
