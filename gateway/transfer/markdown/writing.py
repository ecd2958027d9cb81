"""Writes a page as a file. Over an existing file it changes only what the store has changed.

So the rest stays as the person typed it: unknown keys, comments, and a secret that the store holds redacted.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

from gateway.domain.tags import fold_tag
from gateway.domain.times import format_time
from gateway.transfer.markdown import names, wikilinks
from gateway.transfer.markdown.frontmatter import Document, Value
from gateway.transfer.markdown.pages import KEYS, LINK_KEYS, VERSION_KEYS, Note, Page, is_standard, mentions
from gateway.transfer.markdown.wikilinks import Reference, Targets

BOOKKEEPING = ("id", "source", "created", "updated")
"""Other tools use these keys too, so one that a person typed is left alone."""


@dataclass(frozen=True, kw_only=True)
class Original:
    """The file to write over."""

    note: Note
    base: Page
    """What the store took it to say, abridged."""
    ours: Collection[str]
    """The bookkeeping and metadata keys that sync put there."""
    linked: Collection[Reference]
    """Its links that the store has been told of."""


@dataclass(frozen=True)
class RenderedPage:
    text: str
    changed: bool
    ours: list[str]
    references: list[Reference]


def write_page(page: Page, path: str, targets: Targets, original: Original | None = None) -> RenderedPage:
    wanted = _front(page, path)
    document = original.note.document if original else Document()
    before = document.text(KEYS)
    if original:
        ours = _patch(document, wanted, original)
    else:
        ours = [key for key in wanted if key in BOOKKEEPING or not is_standard(key)]
        for key, value in wanted.items():
            document.add(key, value)
    if not original or page.abridged().content != original.base.content:
        document.body = page.content
    references = _link(document, page, path, targets, original.linked if original else ())
    text = document.text(KEYS)
    return RenderedPage(text, text != before, ours, references)


def _front(page: Page, path: str) -> dict[str, Value]:
    folder, stem = names.split(path)
    nested = {key: value for key, value in page.metadata.items() if is_standard(key)}
    front: dict[str, Value | None] = {
        "id": page.id,
        "type": str(page.type),
        "status": str(page.status),
        "tags": list(page.tags) or None,
        "source": page.source,
        "created": _time(page.created),
        "updated": _time(page.updated),
        "title": None if page.title == stem else page.title or "",
        "scope": None if names.names_scope(folder, page.scope) else page.scope,
        "occurred_at": _time(page.occurred_at),
        "valid_until": _time(page.valid_until),
        "pinned": "true" if page.pinned else None,
        "metadata": nested or None,
    }
    own = {key: value for key, value in page.metadata.items() if key not in nested}
    return {key: value for key, value in front.items() if value is not None} | own


def _patch(document: Document, wanted: Mapping[str, Value], original: Original) -> list[str]:
    note, ours = original.note, set(original.ours)
    had, shown = _front(original.base, note.path), _front(note.page, note.path)
    for key in dict.fromkeys([*wanted, *had]):
        value, block = wanted.get(key), document.block(key, exact=not is_standard(key))
        if key in BOOKKEEPING:
            write = not block or (key in ours and value != shown.get(key))
        elif value is None:
            write = is_standard(key) or key in ours
        else:
            lacking = not block and (key not in shown or key in ("type", "status"))
            write = value != had.get(key) or lacking
        if not write:
            continue
        if not block and (key in BOOKKEEPING or not is_standard(key)):
            ours.add(key)
        if key == "tags":
            value = _retagged(note.page.tags, original.base.tags, list(value or ())) or None
        document.set(key, value, exact=not is_standard(key))
        if key == "metadata" and "status" in note.page.metadata:  # A todo's state may have stood there.
            document.set("status", wanted["status"])
    return sorted(ours)


def _retagged(typed: tuple[str, ...], before: tuple[str, ...], after: list[str]) -> list[str]:
    """A tag that the store holds redacted is in `typed` alone, and stays."""
    folded = set(map(fold_tag, before))
    private = [tag for tag in typed if fold_tag(tag) not in folded]
    redacted = set(before) - set(typed) if private else set()
    return [*(tag for tag in after if tag not in redacted), *private]


def _link(
    document: Document, page: Page, path: str, targets: Targets, linked: Collection[Reference]
) -> list[Reference]:
    """Bring the link keys up to date, and return all that the file then links to."""
    mentioned = mentions(document)
    references = list(mentioned)
    for key in LINK_KEYS:
        ids = dict.fromkeys(id for kind, id in page.links if kind == key)
        block = document.block(key)
        typed = wikilinks.in_value(block and block.value, bare=key in VERSION_KEYS)
        # A link that the store never heard of awaits its file, and stays.
        items = [
            (item, text)
            for item, text in typed
            if not text or targets.resolve(text, path) in ids or (key, text) not in linked
        ]
        texts = [text for _, text in items if text] + [text for verb, text in mentioned if verb == key]
        said = {targets.resolve(text, path) for text in texts}
        spelled = (targets.spell(id, path) for id in ids if id not in said)
        items += [(f"[[{text}]]", text) for text in spelled if text]
        if items != typed:
            values = [item for item, _ in items]
            document.set(key, values[0] if len(values) == 1 and key in VERSION_KEYS else values or None)
        references += [(str(key), text) for _, text in items if text]
    return list(dict.fromkeys(references))


def _time(time: datetime | None) -> str | None:
    return format_time(time.replace(microsecond=0)) if time else None
