"""What the sign-in, invitation and account pages share."""

from starlette.responses import JSONResponse, Response

from gateway.accounts.signin.openid import ProviderOffer
from gateway.accounts.signin.passkeys import PasskeyOptions
from gateway.domain.errors import Invalid
from gateway.web.pages import PRIVATE
from gateway.web.threads import ThreadLimit

PASSWORDS = ThreadLimit(12)  # More than may wait for a password check, so that the rest are refused at once.
PASSKEYS = ThreadLimit(2)
PROVIDER = ThreadLimit(4)  # A provider that is slow holds up only those who sign in through it.


def passkey_options(options: PasskeyOptions) -> Response:
    """The answer that `static/passkeys.js` expects."""
    return JSONResponse({"challenge": options.challenge, "publicKey": options.public_key}, headers=PRIVATE)


def form_action(provider: ProviderOffer | None) -> list[str]:
    """Where a page's forms may lead. A browser checks every redirect, and a provider may use several hosts."""
    return [f"{provider.scheme}:"] if provider else []


def confirmed_password(password: str, repeated: str) -> str:
    if password != repeated:
        raise Invalid("The two passwords differ. Type them again.")
    return password
