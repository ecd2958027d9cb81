"""Passkeys: WebAuthn credentials that name their own user, and always ask for a PIN or a fingerprint.

The `webauthn` package is imported where it is used, since it is slow to load and no command needs it.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from gateway.accounts.signin.browsers import Browser
from gateway.accounts.signin.challenges import ChallengePurpose, Challenges
from gateway.accounts.signin.methods import SignInMethods
from gateway.accounts.signin.records import Passkey, SignInKind, SignInToken
from gateway.accounts.signin.sessions import start_session
from gateway.accounts.sql import methods
from gateway.domain.errors import Denied, Invalid
from gateway.domain.records import new_id
from gateway.runtime.core import Core
from gateway.safety.drafts import clean_field

_NAME_BYTES = 200
_KEY_BYTES = 8192
_CREDENTIAL_ID_BYTES = 1023
_TIMEOUT_MS = 300_000
_UNVERIFIED = "That passkey could not be verified. Try again, or use another way to sign in."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RelyingParty:
    """The site to which a passkey belongs."""

    origin: str

    @property
    def host(self) -> str:
        return urlsplit(self.origin).hostname or ""

    @property
    def is_allowed(self) -> bool:
        """Browsers offer passkeys only to a host name, and only over HTTPS unless it is localhost."""
        with suppress(ValueError):
            ip_address(self.host)
            return False
        return self.origin.startswith("https:") or self.host == "localhost"


@dataclass(frozen=True)
class PasskeyOptions:
    challenge: str
    public_key: dict[str, object]
    """The options of `navigator.credentials.create` or `get`, in WebAuthn's JSON form."""


class Passkeys:
    def __init__(self, core: Core, challenges: Challenges, methods: SignInMethods) -> None:
        self._core = core
        self._challenges = challenges
        self._methods = methods

    def parties(self) -> list[RelyingParty]:
        """Where passkeys work. The port is ours and never the request's, which another local server could choose."""
        address = self._core.address
        local = f"http://localhost:{urlsplit(address.local_url).port}".removesuffix(":80")
        return [party for party in map(RelyingParty, (address.public_url, local)) if party.is_allowed]

    def party(self, browser: Browser) -> RelyingParty | None:
        """None if passkeys do not work at the address that the browser has open."""
        host = browser.host.lower().removesuffix(":443")
        return next((party for party in self.parties() if urlsplit(party.origin).netloc == host), None)

    def are_in_use(self, browser: Browser) -> bool:
        """Whether anybody has one for the address that the browser has open."""
        party = self.party(browser)
        with self._core.db.read() as tx:
            return party is not None and methods.any_passkey(tx, party.host)

    def creation_options(self, browser: Browser, proof: SignInToken) -> PasskeyOptions:
        from webauthn import generate_registration_options
        from webauthn.helpers import options_to_json_dict, structs

        party, user = self._required_party(browser), proof.user
        challenge = self._challenges.issue(browser, ChallengePurpose.ADD_PASSKEY, proof)
        # An invitation replaces the user's passkeys, so a device that holds one may make another.
        kept = [] if proof.kind is SignInKind.INVITATION else self._methods.of(user).passkeys
        options = generate_registration_options(
            rp_id=party.host,
            rp_name="Memory Gateway",
            user_id=user.id.encode(),
            user_name=user.name,
            challenge=challenge.encode(),
            timeout=_TIMEOUT_MS,
            authenticator_selection=structs.AuthenticatorSelectionCriteria(
                resident_key=structs.ResidentKeyRequirement.REQUIRED,
                user_verification=structs.UserVerificationRequirement.REQUIRED,
            ),
            exclude_credentials=[structs.PublicKeyCredentialDescriptor(one.credential_id) for one in kept],
        )
        return PasskeyOptions(challenge, options_to_json_dict(options))

    def add(
        self, browser: Browser, proof: SignInToken, challenge: str, credential: str, name: str = ""
    ) -> str:
        """Verify and store a new passkey. Return the token of the session that replaces `proof`."""
        from webauthn import verify_registration_response

        party = self._required_party(browser)
        name = " ".join(name.split()) or browser.description
        clean_name = clean_field(self._core.cleaner, "The name", name, _NAME_BYTES, None)
        begun_by = self._challenges.redeem(browser, challenge, ChallengePurpose.ADD_PASSKEY).proof
        if not begun_by or begun_by.hash != proof.hash:
            raise Denied(_UNVERIFIED)
        with _verifying(browser):
            verified = verify_registration_response(
                credential=credential,
                expected_challenge=challenge.encode(),
                expected_rp_id=party.host,
                expected_origin=party.origin,
                require_user_verification=True,
            )
        if (
            len(verified.credential_id) > _CREDENTIAL_ID_BYTES
            or len(verified.credential_public_key) > _KEY_BYTES
        ):
            raise Denied(_UNVERIFIED)
        passkey = Passkey(
            id=new_id(),
            user_id=proof.user.id,
            name=clean_name,
            host=party.host,
            credential_id=verified.credential_id,
            public_key=verified.credential_public_key,
            sign_count=verified.sign_count,
            created=self._core.clock(),
        )
        return self._methods.add(proof, passkey)

    def request_options(self, browser: Browser) -> PasskeyOptions:
        """They list no credentials, and so tell a stranger nothing of who has an account."""
        from webauthn import generate_authentication_options
        from webauthn.helpers import options_to_json_dict, structs

        party = self._required_party(browser)
        challenge = self._challenges.issue(browser, ChallengePurpose.PASSKEY)
        options = generate_authentication_options(
            rp_id=party.host,
            challenge=challenge.encode(),
            timeout=_TIMEOUT_MS,
            user_verification=structs.UserVerificationRequirement.REQUIRED,
        )
        return PasskeyOptions(challenge, options_to_json_dict(options))

    def sign_in(self, browser: Browser, challenge: str, credential: str) -> str:
        """Verify a passkey's signature, start a session, and return its token."""
        from webauthn import verify_authentication_response
        from webauthn.helpers import parse_authentication_credential_json

        party, now = self._required_party(browser), self._core.clock()
        self._challenges.redeem(browser, challenge, ChallengePurpose.PASSKEY)
        with _verifying(browser):
            assertion = parse_authentication_credential_json(credential)
        with self._core.db.read() as tx:
            passkey = methods.passkey(tx, assertion.raw_id)
        if (
            not passkey
            or passkey.host != party.host
            or assertion.response.user_handle != passkey.user_id.encode()
        ):
            raise Denied("That passkey was removed, or is not this gateway's. Use another way to sign in.")
        with _verifying(browser):
            verified = verify_authentication_response(
                credential=assertion,
                expected_challenge=challenge.encode(),
                expected_rp_id=party.host,
                expected_origin=party.origin,
                credential_public_key=passkey.public_key,
                credential_current_sign_count=passkey.sign_count,
                require_user_verification=True,
            )
        with self._core.db.write() as tx:
            if methods.passkey(tx, assertion.raw_id) != passkey:  # It was removed or used in the meantime.
                raise Denied(_UNVERIFIED)
            methods.mark_passkey_used(tx, passkey.id, verified.new_sign_count, now)
            return start_session(tx, passkey.user_id, now, verified=now)

    def _required_party(self, browser: Browser) -> RelyingParty:
        if party := self.party(browser):
            return party
        raise Invalid(f"Passkeys do not work at this address. Open {self.parties()[0].origin} instead.")


@contextmanager
def _verifying(browser: Browser) -> Iterator[None]:
    try:
        yield
    except (
        Exception
    ) as error:  # On malformed input, the library's JSON, CBOR and key parsers raise their own.
        log.warning("A passkey from %s was refused (%s).", browser.network, type(error).__name__)
        raise Denied(_UNVERIFIED) from None
