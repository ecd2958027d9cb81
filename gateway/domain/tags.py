"""Tags keep the case that they were written in, and match in any."""

import unicodedata
from collections.abc import Iterable


def parse_tags(texts: Iterable[str]) -> tuple[str, ...]:
    """Drop a leading `#`, join words with hyphens, and keep the first of any two that match."""
    tags: dict[str, str] = {}
    for text in texts:
        if tag := "-".join(text.strip().lstrip("#").replace(",", " ").split()).lstrip("#"):
            tags.setdefault(fold_tag(tag), tag)
    return tuple(tags.values())


def fold_tag(tag: str) -> str:
    return unicodedata.normalize("NFC", tag).casefold()
