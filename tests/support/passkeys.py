"""Two stand-ins for a device with passkeys: Chromium's virtual authenticator, and one for plain HTTP clients."""

import json
import secrets
from hashlib import sha256

import cbor2
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from webauthn.helpers import bytes_to_base64url as encoded

from tests.support.oauth import field

_PRESENT, _VERIFIED, _HAS_KEY = 0x01, 0x04, 0x40


def virtual_authenticator(page):
    """Give a Playwright page a device that approves every request. It needs `localhost` or an HTTPS host name."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("WebAuthn.enable")
    options = {"protocol": "ctap2", "transport": "internal", "hasResidentKey": True}
    options |= {"hasUserVerification": True, "isUserVerified": True}
    devtools.send("WebAuthn.addVirtualAuthenticator", {"options": options})


class Device:
    """Holds one passkey, and sends the forms as `static/passkeys.js` does. Like a synced one, it keeps no count."""

    def __init__(self):
        self.key, self.id = Ed25519PrivateKey.generate(), secrets.token_bytes(16)
        self.user_handle, self.count = None, 0

    def add(self, http, **changes):
        """On the account page."""
        return http.post(
            "/account/passkeys", data=self.creation(http, "/account", "/account/passkeys", **changes)
        )

    def accept(self, http, invitation):
        path, query = "/signin/invitation/passkey", "?" + invitation.partition("?")[2]
        return http.post(path + query, data=self.creation(http, invitation, path, query))

    def sign_in(self, http, **changes):
        return http.post("/signin/passkey", data=self.assertion(http, **changes))

    def creation(self, http, page, path, query="", name="", **changes):
        form, options = _begin(http, page, f"{path}/options{query}")
        self.user_handle = options["user"]["id"]
        client, data = self._signed_parts(http, "create", options, options["rp"]["id"], _HAS_KEY, **changes)
        key = cbor2.dumps({1: 1, 3: -8, -1: 6, -2: self.key.public_key().public_bytes_raw()})
        data += bytes(16) + len(self.id).to_bytes(2) + self.id + key
        attestation = cbor2.dumps({"fmt": "none", "attStmt": {}, "authData": data})
        return form | {
            "name": name,
            "credential": self._credential(client, attestationObject=encoded(attestation)),
        }

    def assertion(self, http, **changes):
        form, options = _begin(http, "/signin?again=1", "/signin/passkey/options")
        client, data = self._signed_parts(http, "get", options, options["rpId"], 0, **changes)
        signature = encoded(self.key.sign(data + sha256(client).digest()))
        response = {
            "authenticatorData": encoded(data),
            "signature": signature,
            "userHandle": self.user_handle,
        }
        return form | {"credential": self._credential(client, **response)}

    def _signed_parts(self, http, ceremony, options, host, flags, origin=None, verified=True):
        origin = origin or str(http.base_url).rstrip("/")
        client = {"type": f"webauthn.{ceremony}", "challenge": options["challenge"], "origin": origin}
        flags |= _PRESENT | _VERIFIED * verified
        return json.dumps(client).encode(), sha256(host.encode()).digest() + bytes(
            [flags]
        ) + self.count.to_bytes(4)

    def _credential(self, client, **response):
        id = encoded(self.id)
        response["clientDataJSON"] = encoded(client)
        return json.dumps({"id": id, "rawId": id, "type": "public-key", "response": response})


def _begin(http, page, options_path):
    csrf = field(http.get(page), "csrf")
    options = http.post(options_path, data={"csrf": csrf}).raise_for_status().json()
    return {"csrf": csrf, "challenge": options["challenge"]}, options["publicKey"]
