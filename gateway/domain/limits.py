"""The stated limits. Input past one is refused, never cut."""

from gateway.domain.errors import Invalid

CONTENT_BYTES = 256 * 1024
REQUEST_BYTES = 2 * 1024 * 1024
METADATA_BYTES = 8 * 1024
QUERY_BYTES = 4 * 1024
TITLE_BYTES = 1024
SCOPE_BYTES = 512
TAG_BYTES = 256
TAGS = 64
FACTS = 100
MERGED = 100
RESULTS = 100
BULK = 10_000
GRANTED_SCOPES = 64
SHARES = 100
JSON_DEPTH = 32
REPLY_CHARACTERS = 40_000


def check_size(name: str, text: str, limit: int, remedy: str = "Shorten it.") -> None:
    size = len(text.encode(errors="replace"))
    if size > limit:
        stated = f"{limit // 1024} kB" if limit >= 1024 else f"{limit} bytes"
        raise Invalid(f"{name} is {size:,} bytes, over the limit of {stated}. {remedy}")


def check_count(name: str, count: int, limit: int) -> None:
    if count > limit:
        raise Invalid(f"{name} has {count:,} items, over the limit of {limit}. Send fewer.")
