import secrets
import socket

import pytest

from gateway.connect.remote import Remote, SecretUrl
from gateway.domain.errors import Invalid, Throttled, Unavailable
from tests.support import standins

TOKEN = "mgw_" + secrets.token_urlsafe(32)


def stranger(status, body=b"<html></html>", *headers):
    """A server that is no gateway, and gives one answer to everything."""
    return standins.server(lambda request: (status, body, *headers))


@pytest.mark.parametrize("pasted", ["{}", "{}/", " {}\r\n", '"{}"', "<{}>", "\ufeff{}"])
def test_a_secret_url_is_read_as_people_paste_it(pasted):
    url = SecretUrl.parse(pasted.format(f"https://example.com:8443/memory/mcp/{TOKEN}"))
    assert (url.base, url.token) == ("https://example.com:8443/memory", TOKEN)
    assert TOKEN not in repr(url)


@pytest.mark.parametrize(
    "text",
    ["", "{}", "https://example.com", "example.com/mcp/{}", "ftp://h/mcp/{}", "http://h:99999/mcp/{}",
     "http://h:port/mcp/{}", "http://a..b/mcp/{}", "http://[/mcp/{}", "http://h/mcp/{}é"],
)  # fmt: skip
def test_anything_else_is_refused_without_being_repeated(text):
    with pytest.raises(Invalid, match="client add") as refusal:
        SecretUrl.parse(text.format(TOKEN))
    assert TOKEN not in str(refusal.value)


def test_a_gateway_that_is_down_is_named_without_the_token():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(Unavailable, match=r"Cannot reach http://127\.0\.0\.1") as failure:
            Remote(f"http://127.0.0.1:{closed.getsockname()[1]}/mcp/{TOKEN}")
    assert TOKEN not in str(failure.value)


@pytest.mark.parametrize(("status", "body"), [(200, b"<html>"), (200, b"[]"), (200, b""), (404, b"Not here")])
def test_another_kind_of_server_is_not_taken_for_a_gateway(status, body):
    with stranger(status, body) as base, pytest.raises(Unavailable, match="not as a Memory Gateway"):
        Remote(f"{base}/mcp/{TOKEN}")


def test_the_token_never_follows_a_redirect():
    with stranger(308, b"", ("Location", "/x")) as base, pytest.raises(Unavailable, match="redirects"):
        Remote(f"{base}/mcp/{TOKEN}")


def test_a_rate_limit_says_how_long_to_wait():
    with stranger(429, b"", ("Retry-After", "7")) as base, pytest.raises(Throttled) as refusal:
        Remote(f"{base}/mcp/{TOKEN}")
    assert refusal.value.retry_after == 7
