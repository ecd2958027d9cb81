"""The key file, which lets `client url` show a token again. It is never replicated."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from gateway.domain.errors import Unavailable
from gateway.domain.text import decode

_NONCE_BYTES = 12


class Key:
    """Encrypts and decrypts tokens. A missing key file is made on first use."""

    def __init__(self, path: Path) -> None:
        try:
            if not path.exists():
                _create(path)
            self._cipher = AESGCM(bytes.fromhex(decode(path.read_bytes(), str(path))))
        except OSError as error:
            raise Unavailable(
                f"Cannot use the key file {path}: {error.strerror}. Check its owner and mode."
            ) from None
        except ValueError:
            raise Unavailable(
                f"The key file {path} does not hold 64 hex digits. Put your copy back, or delete it to get a new key."
            ) from None

    def seal(self, token: str, client_id: str) -> bytes:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, token.encode(), client_id.encode())

    def unseal(self, sealed: bytes, client_id: str) -> str | None:
        """None if another key sealed it."""
        try:
            return self._cipher.decrypt(
                sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], client_id.encode()
            ).decode()
        except InvalidTag:
            return None


def _create(path: Path) -> None:
    """Write a new key. A hard link never replaces a file, so two processes that race end up with one key."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".key-")
    try:
        with os.fdopen(descriptor, "w") as file:
            file.write(secrets.token_hex(32) + "\n")
            file.flush()
            os.fsync(descriptor)
        with suppress(FileExistsError):
            os.link(draft, path)
    finally:
        Path(draft).unlink()
