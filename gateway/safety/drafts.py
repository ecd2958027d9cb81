"""Turns what a writer sent into what may be stored: within the limits, redacted and normalised."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from hashlib import sha256
from os.path import commonprefix

from gateway.domain import limits
from gateway.domain.errors import Invalid
from gateway.domain.fields import check_fields
from gateway.domain.records import Draft, MemoryType, Metadata, Scalar
from gateway.domain.scopes import parse_scope
from gateway.domain.sharing import split_name
from gateway.domain.tags import parse_tags
from gateway.domain.text import as_json
from gateway.safety.cleaning import Clean, Cleaner


@dataclass(frozen=True, kw_only=True)
class CleanDraft:
    content: Clean
    type: MemoryType
    scope: Clean
    title: Clean | None
    tags: tuple[Clean, ...]
    metadata: Metadata
    occurred_at: datetime | None
    valid_until: datetime | None
    stated: frozenset[str]
    """The metadata keys that the writer gave, as against defaults."""
    redacted: tuple[str, ...]
    """The kind of each secret that was taken out."""


def clean_draft(cleaner: Cleaner, draft: Draft, default_scope: str) -> CleanDraft:
    found: list[str] = []
    content = clean_field(
        cleaner, "content", draft.content, limits.CONTENT_BYTES, found, "Split it into several memories."
    )
    if not content.strip():
        raise Invalid("content is empty. Give the text to remember.")
    title = clean_field(cleaner, "title", draft.title or "", limits.TITLE_BYTES, found)
    title = cleaner.clean(" ".join(title.split()), found)
    if title and re.fullmatch(r"\s*[!-~]{1,1000}\s*", content):
        # The title "Staging password" says what a lone word is, as a key does for its value.
        content = cleaner.clean_value(title.rstrip(":："), content, found)
    metadata = clean_metadata(cleaner, draft.metadata, found)
    return CleanDraft(
        content=content,
        type=draft.type,
        scope=clean_scope(cleaner, draft.scope or default_scope, found),
        title=title or None,
        tags=clean_tags(cleaner, draft.tags, found),
        metadata=check_fields(draft.type, metadata),
        occurred_at=draft.occurred_at,
        valid_until=draft.valid_until,
        stated=frozenset(metadata),
        redacted=tuple(found),
    )


def clean_field(
    cleaner: Cleaner, name: str, text: str, limit: int, found: list[str] | None, remedy: str = "Shorten it."
) -> Clean:
    limits.check_size(name, text, limit, remedy)
    cleaned = cleaner.clean(text, found)
    # A marker can be longer than its secret, and what is stored must pass these limits again on import.
    limits.check_size(f"{name}, once redacted,", cleaned, limit, remedy)
    return cleaned


def clean_scope(cleaner: Cleaner, text: str, found: list[str] | None = None) -> Clean:
    # Lower-casing can hide a secret or make one, so the scope is redacted on both sides of it.
    scope = parse_scope(clean_field(cleaner, "scope", text, limits.SCOPE_BYTES, found))
    return Clean(parse_scope(cleaner.clean(scope, found)))


def as_its_owner_names_it(draft: CleanDraft) -> CleanDraft:
    """Drop `shared:OWNER/` from the draft's scope. What is left has been cleaned already."""
    return replace(draft, scope=Clean(split_name(draft.scope)[1]))


def clean_identifier(cleaner: Cleaner, id: str, longest: int) -> Clean:
    """Redacting or cutting an id could make two the same, so such an id is kept as its digest."""
    if len(id) <= longest and (cleaned := cleaner.clean(id)) == id:
        return cleaned
    return Clean(f"digest-{sha256(id.encode(errors='surrogatepass')).hexdigest()[:24]}")


def clean_tags(cleaner: Cleaner, texts: Iterable[str], found: list[str] | None = None) -> tuple[Clean, ...]:
    given = list(dict.fromkeys(texts))
    limits.check_count("tags", len(given), limits.TAGS)
    tags = parse_tags(clean_field(cleaner, "A tag", text, limits.TAG_BYTES, found) for text in given)
    return tuple(dict.fromkeys(cleaner.clean(tag, found) for tag in tags))


def clean_metadata(
    cleaner: Cleaner, metadata: Mapping[str, object], found: list[str] | None = None
) -> Metadata:
    flat = {key: _scalar(value) for key, value in metadata.items()}
    limits.check_size("metadata", as_json(flat), limits.METADATA_BYTES, "Put long text in content.")
    cleaned: dict[str, Scalar] = {}
    for key, value in flat.items():
        name: str = cleaner.clean(key, found).strip()
        if not name:
            raise Invalid("metadata has an empty key. Name each value.")
        # Two keys can read the same once redacted, and neither value may be lost.
        name = f"{name} ({len(cleaned) + 1})" if name in cleaned else name
        text = cleaner.clean_value(key, str(value), found)
        cleaned[name] = value if text == str(value) else text
    limits.check_size("metadata, once redacted,", as_json(cleaned), limits.METADATA_BYTES)
    return cleaned


def clean_continuations(cleaner: Cleaner, prompt: str, texts: list[str], found: list[str]) -> list[Clean]:
    """The prompt and then each text. A prompt that ends in `password = "` makes its completion a secret."""
    start = cleaner.clean(prompt, found)
    wholes = [cleaner.clean(start + cleaner.clean(text, found), found) for text in texts]
    cut = len(commonprefix([start, *wholes]))  # noqa: RUF071  # These are not paths.
    return [Clean(start[:cut]), *(Clean(whole[cut:]) for whole in wholes)]


def quotable(cleaner: Cleaner, name: str) -> str:
    """A caller's own word, such as an argument's name, if it is safe to repeat in an error."""
    return name if re.fullmatch(r"[\w.-]{1,40}", name) and cleaner.clean(name) == name else "(not shown)"


def _scalar(value: object) -> Scalar:
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise Invalid("metadata must be flat: each value a string, a number, true or false. Use tags for lists.")
