"""Passwords are kept as Argon2id hashes that carry their own salt and cost."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from cryptography.exceptions import InvalidKey
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from gateway.domain.errors import Invalid, Throttled
from gateway.domain.text import normalized

SHORTEST = 8
LONGEST = 1024

_MEMORY_KIB = 64 * 1024
_PASSES = 3
# Each hash takes its 64 MiB at once, so a burst of sign-ins must queue.
_hashing = threading.BoundedSemaphore(2)
# Each in the queue holds a thread, so its length is bounded.
_queue = threading.BoundedSemaphore(10)


def hash_password(password: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST:
        raise Invalid(f"A password needs {SHORTEST} to {LONGEST:,} characters. A few random words work well.")
    return _hash(password)


def verify_password(password: str, stored: str | None) -> bool:
    """Check a password. It takes as long with no stored hash, so timing does not tell who has an account."""
    if stored is None:
        _hash(password)
        return False
    try:
        with _hashing_slot():
            Argon2id.verify_phc_encoded(_encode(password), stored)
    except InvalidKey:
        return False
    return True


def _hash(password: str) -> str:
    argon2 = Argon2id(salt=os.urandom(16), length=32, iterations=_PASSES, lanes=1, memory_cost=_MEMORY_KIB)
    with _hashing_slot():
        return argon2.derive_phc_encoded(_encode(password))


@contextmanager
def _hashing_slot() -> Iterator[None]:
    if not _queue.acquire(blocking=False):
        raise Throttled("Too many sign-ins at once. Try again in a few seconds.", 5)
    try:
        with _hashing:
            yield
    finally:
        _queue.release()


def _encode(password: str) -> bytes:
    # A terminal and a phone's keyboard may compose the same accented letter differently.
    return normalized("NFKC", password).encode(errors="surrogatepass")
