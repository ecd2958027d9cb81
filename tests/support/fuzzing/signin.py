"""Targets for a passkey's signed answer, and for what an OpenID provider says."""

import json
import random
import time

from joserfc import jws
from joserfc.jwk import ECKey
from webauthn.helpers import base64url_to_bytes, bytes_to_base64url

from gateway.accounts.signin.provider import OpenIdProvider
from tests.support.fuzzing.mutation import damaged, mutated, reshaped
from tests.support.fuzzing.requests import visitor
from tests.support.fuzzing.targets import Targets
from tests.support.passkeys import Device
from tests.support.standins import server

_SIGNED = ("clientDataJSON", "authenticatorData", "signature")


class Passkeys(Targets):
    """Challenges are new in each run, so an input is what to send and a seed for the damage."""

    NAMES = ("passkeys",)
    INPUTS_IN_A_TEST = 15

    def __init__(self, services, folder):
        super().__init__(services, folder)
        self._http, self._device = self.enter_context(visitor(services)), Device()
        self._sign_in()
        self._device.add(self._http)
        self._http.cookies.clear()
        assert self._device.sign_in(self._http).is_redirect

    def passkeys(self, rng):
        def check(given):
            (self._add if given[0] == "creation" else self._use)(random.Random(given[1]))

        return [rng.choice(("creation", "assertion")), rng.getrandbits(32)], check

    def _add(self, rng):
        self._sign_in()
        form = Device().creation(self._http, "/account", "/account/passkeys")
        form["credential"] = _changed(rng, json.loads(form["credential"]))
        assert self._http.post("/account/passkeys", data=form).status_code < 500
        with self._services.core.db.write() as tx:  # A user may have only so many.
            tx.execute("DELETE FROM passkeys WHERE credential_id <> ?", [self._device.id])

    def _use(self, rng):
        self._http.cookies.clear()
        form = self._device.assertion(self._http)
        signed = json.loads(form["credential"])
        form["credential"] = _changed(rng, signed)
        response = self._http.post("/signin/passkey", data=form)
        assert response.status_code < 500
        if response.is_redirect:
            sent = json.loads(form["credential"])["response"]
            for name in _SIGNED:
                assert base64url_to_bytes(sent[name]) == base64url_to_bytes(signed["response"][name])

    def _sign_in(self):
        self._http.get(self._services.signin.link(self._owner.user_id))


def _changed(rng, credential):
    name, value = rng.choice(list(credential["response"].items()))
    response = credential["response"] | {name: bytes_to_base64url(damaged(rng, base64url_to_bytes(value)))}
    return json.dumps(rng.choice((credential | {"response": response}, reshaped(rng, credential))))


class OpenId(Targets):
    """A stand-in provider on loopback. Its endpoints' addresses are never changed, so nothing else is reached."""

    NAMES = ("openid",)
    INPUTS_IN_A_TEST = 15

    def __init__(self, services, folder):
        super().__init__(services, folder)
        self._key, self._answers = ECKey.generate_key(parameters={"kid": "a"}), {}
        self._url = self.enter_context(server(lambda request: (200, self._answers[request.path])))
        assert self._exchange(None, None).subject == "ann"

    def openid(self, rng):
        def check(given):
            account = self._exchange(given[0], random.Random(given[1]))
            assert isinstance(account.issuer, str) and isinstance(account.subject, str) and account.subject
            assert account.issuer == self._url

        return [
            rng.choice(("metadata", "keys", "token", "claims", "claims", "jwt")),
            rng.getrandbits(32),
        ], check

    def _exchange(self, part, rng):
        def given(name, value):
            return reshaped(rng, value) if name == part else value

        now = int(time.time())
        claims = {"iss": self._url, "sub": "ann", "aud": "gateway", "nonce": "n", "email": "ann@a.example"}
        claims = given("claims", claims | {"iat": now, "exp": now + 600, "auth_time": now})
        jwt = jws.serialize_compact({"alg": "ES256", "kid": "a"}, json.dumps(claims), self._key)
        token = {"access_token": "a", "token_type": "Bearer", "expires_in": 600, "expires_at": now + 600}
        metadata = {"issuer": self._url, "id_token_signing_alg_values_supported": ["ES256"]}
        metadata |= {
            f"{name}_supported": ["email"] for name in ("scopes", "claims", "token_endpoint_auth_methods")
        }
        if isinstance(metadata := given("metadata", metadata), dict):
            paths = {"authorization_endpoint": "/authorize", "token_endpoint": "/token", "jwks_uri": "/keys"}
            metadata = metadata | {name: self._url + path for name, path in paths.items()}
        self._answers = {
            "/.well-known/openid-configuration": metadata,
            "/keys": given("keys", {"keys": [self._key.as_dict(private=False)]}),
            "/token": given("token", token | {"id_token": mutated(rng, jwt) if part == "jwt" else jwt}),
        }
        provider = OpenIdProvider(self._url, "gateway", "secret")
        # It speaks plain HTTP, and loading the certificates for each request would take most of the time.
        provider._client.client_kwargs["verify"] = False
        return provider.exchange("https://memory.example.test/back", "code", nonce="n", verifier="v" * 43)
