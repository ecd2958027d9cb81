import pytest

from gateway.accounts.oauth.redirects import check_redirect, matches
from gateway.domain.errors import Invalid


@pytest.mark.parametrize(
    "uri",
    [
        "https://app.example/callback?tenant=1",
        "http://localhost/callback",
        "http://127.0.0.1:33418/",
        "http://[::1]:8000/callback",
        "cursor://anysphere.cursor-mcp/oauth/callback",
        "com.example.app:/oauth",
    ],
)
def test_the_redirects_of_real_applications_are_allowed(uri):
    check_redirect(uri)
    assert matches(uri, uri)


@pytest.mark.parametrize(
    "uri",
    [
        "javascript://app.example/%0Aalert(1)",
        "JavaScript:alert(1)",
        " javascript:alert(1)",
        "data:text/html,x",
        "file:///notes",
        "ms-msdt:/id",
        "http://app.example/callback",
        "http://localhost.app.example/callback",
        "http://localhost@app.example/callback",
        "https://trusted.example@app.example/",
        "https://app.example\\@trusted.example/",
        "https://app.example;script-src/",
        "https://*.example/callback",
        "https://аpp.example/callback",
        "https://app.example/callback#part",
        "https://app.example/callback\r\nSet-Cookie: a=b",
        "https://app.example:99999/",
        "https:/app.example",
        "https://[broken/",
        "/callback",
        "",
        "https://app.example/" + "x" * 2000,
    ],
)
def test_a_dangerous_or_ambiguous_redirect_is_refused(uri):
    with pytest.raises(Invalid):
        check_redirect(uri)


@pytest.mark.parametrize(
    ("uri", "registered", "expected"),
    [
        ("http://localhost:3118/callback", "http://localhost/callback", True),
        ("http://127.0.0.1:5000/", "http://127.0.0.1:33418/", True),
        ("http://[::1]:5000/cb", "http://[::1]/cb", True),
        ("http://127.0.0.1:3118/callback", "http://localhost/callback", False),
        ("http://localhost:3118/other", "http://localhost/callback", False),
        ("http://localhost:3118/callback?x=1", "http://localhost/callback", False),
        ("http://localhost:1@app.example/callback", "http://localhost/callback", False),
        ("https://app.example:8443/callback", "https://app.example/callback", False),
        ("https://app.example/callback/", "https://app.example/callback", False),
    ],
)
def test_redirects_match_exactly_but_for_a_loopback_port(uri, registered, expected):
    assert matches(uri, registered) is expected
