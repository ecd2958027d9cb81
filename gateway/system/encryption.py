"""Encrypts and decrypts files in the age format (age-encryption.org), through pyrage.

Public keys stream. A passphrase holds the whole file in memory, since pyrage has no streaming call for one.
"""

import base64
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

import pyrage

from gateway.domain.errors import Invalid
from gateway.domain.text import decode
from gateway.system import files

_MAGIC = b"age-encryption.org/"
_ARMOR = b"-----BEGIN AGE ENCRYPTED FILE-----"
_HEAD_BYTES = 128
_MAX_IDENTITY_BYTES = 1 << 20


class Readable(Protocol):
    def read(self, size: int = -1, /) -> bytes: ...


class Writable(Protocol):
    def write(self, data: bytes, /) -> int: ...


class Encryptor(Protocol):
    def encrypt(self, source: Readable, target: Writable) -> None: ...


class Recipients:
    """Encrypts to age or SSH public keys. The private key of any one of them opens the result."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._recipients = [_recipient(key.strip()) for key in keys]

    def encrypt(self, source: Readable, target: Writable) -> None:
        with _checked_writes(target) as writer:
            pyrage.encrypt_io(source, writer, self._recipients)


class Passphrase:
    def __init__(self, text: str) -> None:
        if not text.strip():
            raise Invalid("The passphrase is empty. Type one, or give it on standard input.")
        self._text = text

    def encrypt(self, source: Readable, target: Writable) -> None:
        target.write(pyrage.passphrase.encrypt(source.read(), self._text))


class Decryptor:
    """Decrypts with identity files, or asks for the passphrase of a file that was encrypted with one."""

    def __init__(self, identity_files: Sequence[Path], ask_passphrase: Callable[[str], str]) -> None:
        self._identity_files = identity_files
        self._ask_passphrase = ask_passphrase

    def decrypt(self, source: Path, target: Path) -> None:
        """Write `source`'s content to `target`. After a failure, `target` may hold a part of it."""
        with files.explained(f"decrypt {source}"), source.open("rb") as reader, target.open("wb") as writer:
            if _needs_passphrase(reader.peek(_HEAD_BYTES)):
                writer.write(self._with_passphrase(reader.read(), str(source)))
            else:
                self._with_identities(reader, writer, str(source))

    def _with_passphrase(self, content: bytes, name: str) -> bytes:
        try:
            return bytes(pyrage.passphrase.decrypt(content, self._ask_passphrase(name)))
        except pyrage.DecryptError:
            raise Invalid(
                f"The passphrase does not open {name}, or the file is damaged or cut short."
                " Nothing was changed. Try again, or use another copy."
            ) from None

    def _with_identities(self, source: Readable, target: Writable, name: str) -> None:
        if not self._identity_files:
            raise Invalid(f"{name} is encrypted. Name the file of its private key with --identity FILE.")
        identities = [identity for path in self._identity_files for identity in self._identities(path)]
        try:
            with _checked_writes(target) as writer:
                pyrage.decrypt_io(source, writer, identities)
        except (pyrage.DecryptError, OSError) as error:
            # pyrage reports a bad chunk as an OSError too, but without an error number.
            if isinstance(error, OSError) and error.errno:
                raise
            if "No matching keys" in str(error):
                raise Invalid(
                    f"{name} was encrypted to another key. Nothing was changed. Give another --identity."
                ) from None
            raise Invalid(f"{name} is damaged or cut short. Nothing was changed. Use another copy.") from None

    def _identities(self, path: Path) -> list[Any]:
        """Read what `age --identity` takes: age keys, an SSH key, or age keys under a passphrase."""
        # The path is not repeated, in case the key itself was given in its place.
        with (
            files.explained("read the --identity file", "Give the path of a file, not the key itself."),
            path.expanduser().open("rb") as file,
        ):
            content = file.read(_MAX_IDENTITY_BYTES)
        if _needs_passphrase(content):
            content = self._with_passphrase(content, "the --identity file")
        text = decode(content, "The --identity file").strip()
        with suppress(pyrage.IdentityError):
            if text.startswith("-----BEGIN"):
                return [pyrage.ssh.Identity.from_buffer(f"{text}\n".encode())]
            if keys := [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]:
                return [pyrage.x25519.Identity.from_str(key) for key in keys]
        raise Invalid(
            "The --identity file holds no usable private key. Name the file that `age-keygen` wrote,"
            " or an SSH key without a passphrase."
        )


class ChunkReader:
    """Presents an iterable of byte strings as a file to encrypt."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._current = io.BytesIO()

    def read(self, size: int = -1, /) -> bytes:
        if size < 0:
            return self._current.read() + b"".join(self._chunks)
        if not (data := self._current.read(size)):
            self._current = io.BytesIO(next(self._chunks, b""))
            data = self._current.read(size)
        return data


def is_encrypted(path: Path) -> bool:
    """Whether a regular file is in the age format. A pipe is not read, since that would consume it."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_HEAD_BYTES).lstrip().startswith((_MAGIC, _ARMOR))
    return False


def _needs_passphrase(content: bytes) -> bool:
    head = content[:_HEAD_BYTES].lstrip()
    if head.startswith(_ARMOR):
        with suppress(ValueError):
            head = base64.b64decode(head.removeprefix(_ARMOR).lstrip()[:64])
    return head.startswith(_MAGIC + b"v1\n-> scrypt ")


def _recipient(key: str) -> Any:
    try:
        return (pyrage.ssh if key.startswith("ssh-") else pyrage.x25519).Recipient.from_str(key)
    except (pyrage.RecipientError, UnicodeError):
        # It is not repeated, since it may be the private key.
        raise Invalid(
            "That is not a public key to encrypt to. Give the age1… that `age-keygen` prints,"
            " or the whole line of an ssh-ed25519 or ssh-rsa public key."
        ) from None


class _RecordingWriter:
    def __init__(self, target: Writable) -> None:
        self._target = target
        self.error: BaseException | None = None

    def write(self, data: bytes) -> int:
        try:
            return self._target.write(data)
        except BaseException as error:
            self.error = error
            raise

    def flush(self) -> None:
        """The target's owner flushes it."""


@contextmanager
def _checked_writes(target: Writable) -> Iterator[Writable]:
    """Raise the error of any write: pyrage ignores one in its last, and would call a cut file a success."""
    writer = _RecordingWriter(target)
    try:
        yield writer
    finally:
        if writer.error:
            raise writer.error
