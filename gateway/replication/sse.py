"""S3's server-side encryption of the replica: SSE-C with a key from a file, or SSE-KMS."""

import base64
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from gateway.domain.errors import Invalid
from gateway.domain.text import decode
from gateway.settings import Settings
from gateway.system import files

_CUSTOMER_KEY = "sse-c:"
_KEY_BYTES = 32


def fingerprint(settings: Settings) -> str:
    """Identify the configured encryption without revealing its key. Empty if there is none."""
    if path := settings.replica_sse_key_file:
        return _CUSTOMER_KEY + sha256(_read_key(path)).hexdigest()[:16]
    return f"sse-kms:{settings.replica_sse_kms_key}" if settings.replica_sse_kms_key else ""


def needs_key(fingerprint: str) -> bool:
    """Whether reading takes the key. With SSE-KMS, S3 finds it."""
    return fingerprint.startswith(_CUSTOMER_KEY)


def litestream_options(settings: Settings) -> dict[str, object]:
    """Return a replica's options. They name the key's file, so the key is not copied into a config."""
    if path := settings.replica_sse_key_file:
        return {"sse-customer-key-path": str(path)}
    return {"sse-kms-key-id": settings.replica_sse_kms_key} if settings.replica_sse_kms_key else {}


def _read_key(path: Path) -> bytes:
    # The path is not repeated, in case the key itself was given in its place.
    with files.explained("read REPLICA_SSE_KEY_FILE", "Give the path of a file, not the key itself."):
        text = decode(path.read_bytes(), "REPLICA_SSE_KEY_FILE")
    with suppress(ValueError):
        if len(key := base64.b64decode(text.strip(), validate=True)) == _KEY_BYTES:
            return key
    raise Invalid("REPLICA_SSE_KEY_FILE must hold 32 bytes in base64. Make it with: openssl rand -base64 32")
