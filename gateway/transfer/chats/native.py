"""Our own conversation record: what `export` writes, `import` reads, and another device sends."""

from collections.abc import Sequence

from gateway.conversations.cleaning import CleanConversation, CleanMessage, digest
from gateway.conversations.records import (
    UNNAMED_SOURCE,
    ConversationRecord,
    MessageRecord,
    SavedMemory,
    Speaker,
)
from gateway.domain.errors import Invalid
from gateway.domain.records import Draft, MemoryType
from gateway.domain.times import format_time
from gateway.transfer.chats.stream import Json
from gateway.transfer.chats.values import joined, texts
from gateway.transfer.fields import Fields, fold_key

_ROLES = dict.fromkeys(("user", "human"), Speaker.USER)
_ROLES |= dict.fromkeys(("assistant", "ai", "model", "bot"), Speaker.ASSISTANT)
_UNSEEN_ROLES = ("system", "developer", "tool", "function")


def recognises(record: Json) -> bool:
    return is_conversation(Fields(record))


def is_conversation(fields: Fields) -> bool:
    if fields.has("record"):
        return fold_key(str(fields.value("record"))).removesuffix(".") == "conversation"
    return fields.has("messages") and not fields.has("content", "sessionId")


def read(fields: Fields, where: str = "") -> ConversationRecord:
    if not fields.has("messages"):
        raise Invalid('messages is missing. Give a list such as [{"role": "user", "content": "…"}].')
    messages = []
    for number, item in enumerate(fields.items("messages"), 1):
        try:
            if message := _message(Fields(item)):
                messages.append(message)
        except Invalid as error:
            raise Invalid(f"Message {number}: {error}") from None
    return ConversationRecord(
        # With no id, a conversation is known by how it opens.
        id=fields.word("id") or digest(*((one.content, one.at) for one in messages[:2])),
        source=fields.word("source") or UNNAMED_SOURCE,
        title=fields.text("title"),
        scope=fields.word("scope"),
        messages=tuple(messages),
        where=where,
    )


def as_record(conversation: ConversationRecord | CleanConversation) -> Json:
    messages: Sequence[MessageRecord | CleanMessage] = conversation.messages
    record = {
        "record": "conversation",
        "id": conversation.id,
        "source": None if conversation.source == UNNAMED_SOURCE else conversation.source,
        "title": conversation.title,
        "scope": conversation.scope,
        "messages": [
            _given(
                role=message.role.value,
                name=message.name,
                content=message.content,
                at=message.at and format_time(message.at),
                repeat=message.repeat,
            )
            for message in messages
        ],
    }
    return _given(**record)


def read_memory(fields: Fields) -> SavedMemory:
    draft = Draft(
        content=fields.required("content"),
        type=fields.choice(MemoryType, "type") or MemoryType.FACT,
        scope=fields.word("scope"),
        title=fields.text("title"),
        occurred_at=fields.time("at"),
    )
    return SavedMemory(draft, fields.word("source") or UNNAMED_SOURCE, fields.flag("uncertain"))


def memory_as_record(saved: SavedMemory) -> Json:
    draft = saved.draft
    return _given(
        content=draft.content,
        type=draft.type.value,
        scope=draft.scope,
        title=draft.title,
        at=draft.occurred_at and format_time(draft.occurred_at),
        source=saved.source,
        uncertain=saved.uncertain,
    )


def _message(fields: Fields) -> MessageRecord | None:
    role = fold_key(fields.required("role"))
    if role in _UNSEEN_ROLES:
        return None
    if role not in _ROLES:
        raise Invalid("role must be user or assistant. Put a speaker's own name in name.")
    content = fields.value("content")
    return MessageRecord(
        role=_ROLES[role],
        content=joined(texts(content, "text")) if isinstance(content, list) else fields.text("content") or "",
        at=fields.time("at"),
        name=fields.word("name"),
        repeat=fields.count("repeat"),
    )


def _given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}
