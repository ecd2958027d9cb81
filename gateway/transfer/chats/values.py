"""Reads values from records that no vendor documents, where any field may be missing or of another type."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import PureWindowsPath

from gateway.conversations.records import ConversationRecord, SavedMemory
from gateway.domain.errors import Invalid
from gateway.domain.scopes import parse_scope
from gateway.transfer.bundle import Problem
from gateway.transfer.chats.stream import Json
from gateway.transfer.dates import read_date

ChatItem = ConversationRecord | SavedMemory | Problem
ScopeOf = Callable[[str], str | None]
"""Gives the scope of a transcript's working folder."""


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def mapping(value: object, *keys: str) -> Json:
    """The object at a path of keys, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def texts(content: object, *types: str) -> list[str]:
    """The text of a message's content: a string, or a list of strings and of blocks of these types."""
    parts = content if isinstance(content, list) else [content]
    return [
        text(part.get("text")) if isinstance(part, dict) else text(part)
        for part in parts
        if not isinstance(part, dict) or (part.get("type", "text") in types and not part.get("thought"))
    ]


def joined(parts: Iterable[str]) -> str:
    return "\n\n".join(part.strip("\r\n") for part in parts if part.strip())


def without_elements(content: str, *tags: str) -> str:
    """Remove each `<tag>…</tag>`, in which apps wrap the context that they inject."""
    for tag in tags:
        kept, *pieces = content.split(f"<{tag}>")
        closed = (piece.partition(f"</{tag}>") for piece in pieces)
        content = kept + "".join(after if end else f"<{tag}>{inner}" for inner, end, after in closed)
    return content


def time(value: object) -> datetime | None:
    """A time that cannot be read is no reason to lose its message."""
    with suppress(Invalid, OverflowError, ValueError):
        if isinstance(value, str | int | float):
            return read_date(str(value))
    return None


def project_named(name: str) -> str | None:
    with suppress(Invalid):
        return parse_scope(f"projects/{name.replace('/', ' ').strip()[:100] or '?'}")
    return None


def scope_by_name(folder: str) -> str | None:
    """The project that is named as the folder is, on any system. A home folder is no project."""
    path = PureWindowsPath(folder)
    is_home = path.parts[1:] == ("root",) or path.parts[1:-1] in (("home",), ("Users",))
    return None if is_home else project_named(path.name)
