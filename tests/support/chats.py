"""Chat history for tests: our own records, and small files in each app's format."""

import json
from datetime import UTC, datetime, timedelta

from gateway.conversations.records import ConversationRecord, MessageRecord, Speaker
from gateway.domain.principal import ToolSet

HISTORY = {"tool_sets": (ToolSet.MEMORY, ToolSet.LEARNING, ToolSet.HISTORY)}
START = datetime(2025, 3, 1, 9, tzinfo=UTC)
ROLES = (Speaker.USER, Speaker.ASSISTANT)


def chat(id, *texts, at=START, step=timedelta(minutes=1), **fields):
    """The person and the assistant take turns."""
    messages = [MessageRecord(ROLES[n % 2], text, at and at + n * step) for n, text in enumerate(texts)]
    return ConversationRecord(id=id, messages=tuple(messages), **fields)


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def chatgpt_message(role, text, **fields):
    return {"author": {"role": role}, "content": {"content_type": "text", "parts": [text]}} | fields


def chatgpt(id, *messages, title="A chat", start=START):
    """One branch. A text stands for a message, by turns."""
    nodes, parent = {"root": {"message": None, "parent": None}}, "root"
    for n, message in enumerate(messages):
        message = chatgpt_message(ROLES[n % 2], message) if isinstance(message, str) else message
        nodes[f"n{n}"] = {"parent": parent, "message": {"create_time": start.timestamp() + 60 * n} | message}
        parent = f"n{n}"
    return {
        "title": title,
        "create_time": start.timestamp(),
        "mapping": nodes,
        "current_node": parent,
        "id": id,
    }


def claude_code(uuid, parent, type, content, cwd="/home/ann/code/heron", reply=None, **fields):
    message = {"role": type, "content": content} | ({"id": reply} if reply else {})
    line = {
        "uuid": uuid,
        "parentUuid": parent,
        "type": type,
        "message": message,
        "sessionId": "s1",
        "cwd": cwd,
    }
    return line | {"timestamp": "2025-03-01T09:00:00Z"} | fields
