"""A real OpenID provider on loopback: npm's `oidc-provider`, as set up in tests/node/provider.mjs."""

import json
import secrets
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import httpx2

from gateway.accounts.signin.openid import CALLBACK_PATH
from tests.support.node import FOLDER, node
from tests.support.programs import free_port, wait_for


@dataclass
class Provider:
    issuer: str
    secret: str | None

    @property
    def settings(self):
        return {"oidc_issuer": self.issuer, "oidc_client_id": "gateway", "oidc_client_secret": self.secret}

    def answers(self):
        with suppress(httpx2.TransportError):
            return httpx2.get(f"{self.issuer}/.well-known/openid-configuration", trust_env=False).is_success

    def answer(self, url, account, cookies=None):
        """Follow an authorization URL, and return the callback's. An empty `account` cancels.

        Pass the same `cookies`, a `CookieJar`, to stay signed in at the provider.
        """
        with httpx2.Client(base_url=self.issuer, cookies=cookies, trust_env=False) as http:
            while CALLBACK_PATH + "?" not in url:
                response = (
                    http.post(url, data={"account": account}) if "/interaction/" in url else http.get(url)
                )
                assert response.is_redirect, response.text
                url = response.headers["location"]
        return url


@contextmanager
def openid_provider(public_url, auth_method="client_secret_basic"):
    """It knows one client, the gateway at `public_url`, and supports only that way of authenticating it."""
    port = free_port()
    provider = Provider(
        f"http://127.0.0.1:{port}", None if auth_method == "none" else secrets.token_urlsafe()
    )
    client = {"client_id": "gateway", "redirect_uris": [public_url + CALLBACK_PATH]}
    client |= {"token_endpoint_auth_method": auth_method} | (
        {"client_secret": provider.secret} if provider.secret else {}
    )
    configuration = {"clientAuthMethods": [auth_method]}
    command = [node(), FOLDER / "provider.mjs", str(port), json.dumps(client), json.dumps(configuration)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: process.poll() is not None or provider.answers(), "the OpenID provider")
            assert process.poll() is None
            yield provider
        finally:
            process.kill()
