"""Codex's rollouts. Most messages are there twice: as an event for the screen, and as an item for the model."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from gateway.conversations.records import ConversationRecord, MessageRecord, Speaker
from gateway.transfer.chats.stream import Json
from gateway.transfer.chats.values import ScopeOf, joined, mapping, text, texts, time

SOURCE = "codex"

_EVENTS = {"user_message": Speaker.USER, "agent_message": Speaker.ASSISTANT}
_COMPLETED = {"UserMessage": Speaker.USER, "AgentMessage": Speaker.ASSISTANT}
# Context is injected as a user item that is one element, under ever new names. A prompt of that shape
# still arrives, as an event.
_INJECTED = re.compile(
    r"(<([\w -]{1,40})\b[^\n]{0,200}?>.*</\2>|</?image\b[^>]*>|# AGENTS\.md instr.*)", re.DOTALL
)
_AFTER_EDITOR_CONTEXT = "## My request for Codex:"


def recognises(record: Json) -> bool:
    return record.get("type") in ("session_meta", "response_item", "event_msg") and "payload" in record


def read(records: Iterable[Json], name: str, scope_of: ScopeOf) -> Iterator[ConversationRecord]:
    session: Json = {}
    folder = ""
    messages: list[MessageRecord] = []
    unpaired = None
    """Where the last message came from, until its twin has been seen."""
    for record in records:
        kind, payload = record.get("type"), mapping(record, "payload")
        if kind in ("session_meta", "turn_context"):
            folder = folder or text(payload.get("cwd"))
            # A fork goes on to replay its parent's header.
            session = session or (payload if kind == "session_meta" else {})
        elif payload.get("type") == "thread_rolled_back":
            _roll_back(messages, payload.get("num_turns"))
            unpaired = None
        elif message := _visible(record, payload):
            if unpaired in (None, kind) or not _are_twins(messages[-1], message):
                messages.append(message)
                unpaired = kind
            else:
                if kind == "event_msg":
                    messages[-1] = replace(messages[-1], content=message.content)
                unpaired = None
    if "subagent" not in mapping(session, "source"):
        yield ConversationRecord(
            id=text(session.get("id")) or name.rpartition("/")[2].partition(".")[0],
            source=SOURCE,
            scope=scope_of(folder) if folder else None,
            messages=tuple(messages),
            where=name,
        )


def _visible(record: Json, payload: Json) -> MessageRecord | None:
    kind, item = text(payload.get("type")), mapping(payload, "item")
    if kind in _EVENTS:
        role, parts = _EVENTS[kind], [text(payload.get("message"))]
    elif kind == "item_completed" and text(item.get("type")) in _COMPLETED:
        role, parts = _COMPLETED[item["type"]], texts(item.get("content"), "text", "Text")
    elif kind == "message" and payload.get("role") in ("user", "assistant"):
        role, parts = (
            Speaker(payload["role"]),
            texts(payload.get("content"), "input_text", "output_text", "text"),
        )
        parts = [part for part in parts if role is Speaker.ASSISTANT or not _INJECTED.fullmatch(part.strip())]
    else:
        return None
    content = joined(parts)
    if content.startswith("# Context from my IDE"):
        content = content.rpartition(_AFTER_EDITOR_CONTEXT)[2].strip()
    at = time(record.get("timestamp") or payload.get("timestamp"))
    return MessageRecord(role, content, at) if content else None


def _are_twins(one: MessageRecord, other: MessageRecord) -> bool:
    return one.role is other.role and (one.content in other.content or other.content in one.content)


def _roll_back(messages: list[MessageRecord], turns: object) -> None:
    prompts = [place for place, message in enumerate(messages) if message.role is Speaker.USER]
    if isinstance(turns, int) and turns > 0 and prompts:
        del messages[prompts[-turns:][0] :]
