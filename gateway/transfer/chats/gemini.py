"""Gemini CLI's sessions: one object with `messages`, or a header and then a log of changes to it."""

from collections.abc import Iterable, Iterator
from itertools import takewhile

from gateway.conversations.records import ConversationRecord, MessageRecord, Speaker
from gateway.transfer.chats.stream import Json
from gateway.transfer.chats.values import (
    ScopeOf,
    joined,
    mapping,
    mappings,
    text,
    texts,
    time,
    without_elements,
)

SOURCE = "gemini-cli"

_ROLES = {"user": Speaker.USER, "gemini": Speaker.ASSISTANT}
_INJECTED = ("session_context", "hook_context", "state_snapshot")
_ATTACHED_FILES = "--- Content from referenced files ---"


def recognises(record: Json) -> bool:
    return "sessionId" in record and ("projectHash" in record or "startTime" in record)


def read(
    records: Iterable[Json], name: str, scope_of: ScopeOf, project_root: str = ""
) -> Iterator[ConversationRecord]:
    """A session names its project only by a hash. The path is in a file nearby, if anywhere."""
    session: Json = {}
    messages: dict[str, MessageRecord | None] = {}
    for record in records:
        if "$rewindTo" in record:
            if (target := text(record["$rewindTo"])) in messages:
                messages = {id: messages[id] for id in takewhile(target.__ne__, messages)}
        elif "$set" in record or recognises(record):
            session |= mapping(record, "$set") or record
            if "messages" in session:
                messages = {}
                _put(messages, mappings(session.pop("messages")))
        else:
            _put(messages, [record])
    folder = project_root or next(iter(texts(session.get("directories"))), "")
    if session.get("kind") != "subagent":
        yield ConversationRecord(
            id=text(session.get("sessionId")) or name,
            source=SOURCE,
            title=text(session.get("summary")) or None,
            scope=scope_of(folder) if folder else None,
            messages=tuple(filter(None, messages.values())),
            where=name,
        )


def _put(messages: dict[str, MessageRecord | None], records: list[Json]) -> None:
    """A repeated id replaces the earlier message, in its place."""
    for record in records:
        messages[text(record.get("id")) or f"#{len(messages)}"] = _visible(record)


def _visible(record: Json) -> MessageRecord | None:
    role = _ROLES.get(text(record.get("type")))
    parts = texts(record.get("displayContent") or record.get("content"), "text")
    # A streamed reply is stored in the pieces that it came in.
    content = "".join(parts) if role is Speaker.ASSISTANT else joined(parts).partition(_ATTACHED_FILES)[0]
    content = without_elements(content, *_INJECTED).strip()
    return MessageRecord(role, content, time(record.get("timestamp"))) if role and content else None
