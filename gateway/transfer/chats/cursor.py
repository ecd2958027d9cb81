"""Cursor's agent transcripts: one line for each message, with no ids or times. Only its hook names one."""

from pathlib import Path

from gateway.conversations.records import ConversationRecord, MessageRecord, Speaker
from gateway.transfer.bundle import Problem
from gateway.transfer.chats.stream import Json, objects
from gateway.transfer.chats.values import joined, mapping, text, texts

SOURCE = "cursor"


def read_transcript(path: Path) -> list[ConversationRecord]:
    """The file is named after the conversation."""
    with path.open("rb") as file:
        records = [found[1] for found in objects(file, path.name) if not isinstance(found, Problem)]
    messages = tuple(filter(None, map(_visible, records)))
    return [ConversationRecord(id=path.stem, source=SOURCE, messages=messages, where=path.name)]


def _visible(record: Json) -> MessageRecord | None:
    content = joined(texts(mapping(record, "message").get("content"), "text"))
    if (role := text(record.get("role"))) == "user" and "<user_query>" in content:
        # What surrounds it is attached files and rules.
        content = content.partition("<user_query>")[2].rpartition("</user_query>")[0].strip()
    return MessageRecord(Speaker(role), content) if content and role in tuple(Speaker) else None
