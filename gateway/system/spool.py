"""A temporary file for bytes that must not reach the disk as they are."""

import io
import secrets
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_BLOCK = 16
_BUFFER = 64 * 1024


class EncryptedSpool:
    """Append-only, under a key that never leaves memory. It has no name, so a crash leaves nothing behind.

    Counter mode lets a reader start anywhere, as a zip's does. One thread may use it at a time.
    """

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self._key = algorithms.AES(secrets.token_bytes(32))
        self.size = 0

    def append(self, data: bytes) -> None:
        """After a failure, close the spool: to write other bytes at the same place would reuse the key stream."""
        self._file.seek(self.size)
        rest = memoryview(self._crypt(data, self.size))
        while rest:
            rest = rest[self._file.write(rest) :]
        self.size += len(data)

    def read(self, start: int, size: int) -> bytes:
        self._file.seek(start)
        return self._crypt(self._file.read(size), start)

    def open(self) -> io.BufferedReader:
        """A reader with a position of its own."""
        return io.BufferedReader(_Reader(self), _BUFFER)

    def close(self) -> None:
        self._file.close()

    def _crypt(self, data: bytes, start: int) -> bytes:
        block, skipped = divmod(start, _BLOCK)
        cipher = Cipher(self._key, modes.CTR(block.to_bytes(_BLOCK))).encryptor()
        return cipher.update(bytes(skipped) + data)[skipped:]


class _Reader(io.RawIOBase):
    def __init__(self, spool: EncryptedSpool) -> None:
        self._spool, self._position = spool, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        position = offset + (0, self._position, self._spool.size)[whence]
        if position < 0:
            raise OSError("That is before the start of the file.")
        self._position = position
        return position

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        target = memoryview(buffer)
        data = self._spool.read(self._position, len(target))
        target[: len(data)] = data
        self._position += len(data)
        return len(data)
