"""The account forms over plain HTTP, and a real gateway whose users can sign in in every way."""

import re
from contextlib import contextmanager

from tests.support.gateway import Gateway
from tests.support.oauth import PASSWORD, field
from tests.support.openid import openid_provider
from tests.support.programs import free_port


def whoami(http):
    """The name of the user who is signed in, or None."""
    found = re.search(r"Signed in as <strong><bdi>(.*?)<", http.get("/account").text)
    return found and found[1]


def submit(http, page, action, **form):
    """Open a page, and send one of its forms."""
    headers = {"Referer": str(http.base_url.join(page))}
    return http.post(action, data={"csrf": field(http.get(page), "csrf")} | form, headers=headers)


def accept_with_password(http, invitation, password=PASSWORD, **changes):
    form = {"password": password, "repeated": password} | changes
    return submit(http, invitation, invitation.replace("?", "/password?"), **form)


@contextmanager
def gateway_with_provider(home, **settings):
    """A real `serve` and its OpenID provider. Its `url` is on `localhost`, where browsers allow passkeys."""
    port = free_port()
    url = f"http://localhost:{port}"
    with (
        openid_provider(url) as provider,
        Gateway(home, port=port, public_url=url, **provider.settings, **settings) as gateway,
    ):
        gateway.url = url
        yield gateway


def sign_in_at_provider(page, account):
    """In Chromium, fill in the provider's form."""
    page.get_by_label("Account", exact=True).fill(account)
    page.get_by_role("button", name="Continue", exact=True).click()
