"""Claude.ai's export, in one zip or several: conversations, projects and memories."""

from collections.abc import Iterator
from datetime import datetime

from gateway.conversations.cleaning import digest
from gateway.conversations.records import ConversationRecord, MessageRecord, SavedMemory, Speaker
from gateway.domain.errors import Invalid
from gateway.domain.records import Draft, MemoryType
from gateway.transfer.chats.stream import Json
from gateway.transfer.chats.values import joined, mapping, mappings, project_named, text, texts, time

SOURCE = "claude"

_ROLES = {"human": Speaker.USER, "assistant": Speaker.ASSISTANT}
_MEMORY_KEYS = {"conversations_memory", "project_memories", "memory_files"}
_REMEMBERED = "What Claude remembered"
_TEXTS = (
    ("description", MemoryType.PROJECT, "Project description"),
    ("prompt_template", MemoryType.PREFERENCE, "Project instructions"),
    ("conversations_memory", MemoryType.CONTEXT, _REMEMBERED),
)


def recognises(record: Json) -> bool:
    return is_conversation(record) or is_knowledge(record) or is_manifest(record)


def is_conversation(record: Json) -> bool:
    return "chat_messages" in record


def is_knowledge(record: Json) -> bool:
    """Whether it is the account's memories, or a project."""
    is_project = {"uuid", "name"} <= record.keys() and bool({"docs", "prompt_template"} & record.keys())
    return is_project or bool(_MEMORY_KEYS & record.keys())


def is_manifest(record: Json) -> bool:
    return any("export_url" in file for file in mappings(record.get("data_files")))


def read(record: Json, where: str) -> ConversationRecord:
    if not isinstance(record["chat_messages"], list | None):
        raise Invalid("The conversation's chat_messages is not a list. Export it again.")
    started = time(record.get("created_at"))
    branch = _current_branch(mappings(record["chat_messages"]))
    messages = tuple(filter(None, (_visible(message, started) for message in branch)))
    return ConversationRecord(
        id=text(record.get("uuid")) or digest(started, *messages[:1]),
        source=SOURCE,
        title=text(record.get("name")) or None,
        messages=messages,
        where=where,
    )


class ClaudeKnowledge:
    """Gathers projects and memories. A project's memory names it by an id, from another file."""

    def __init__(self) -> None:
        self._records: list[tuple[str, Json]] = []
        self.documents = 0
        """How many files the projects hold. They are the person's own files, and are not imported."""

    def take(self, record: Json, where: str) -> None:
        self.documents += len(mappings(record.get("docs")))
        if not record.get("is_starter_project"):
            self._records.append((where, record | {"docs": None}))

    def memories(self) -> Iterator[SavedMemory]:
        scopes = {text(one.get("uuid")): project_named(text(one.get("name"))) for _, one in self._records}
        for where, record in self._records:
            for draft in _drafts(record, scopes):
                if draft.content.strip():
                    yield SavedMemory(draft, SOURCE, where=where)


def _drafts(record: Json, scopes: dict[str, str | None]) -> Iterator[Draft]:
    scope, at = project_named(text(record.get("name"))), time(record.get("updated_at"))
    for key, type, title in _TEXTS:
        yield Draft(content=text(record.get(key)), type=type, title=title, scope=scope, occurred_at=at)
    for id, memory in mapping(record, "project_memories").items():
        scope = scopes.get(id) or project_named(id)
        yield Draft(content=text(memory), type=MemoryType.PROJECT, title=_REMEMBERED, scope=scope)
    for file in mappings(record.get("memory_files")):
        yield Draft(
            content=text(file.get("content")),
            type=MemoryType.NOTE,
            title=text(file.get("path")).strip("/").removesuffix(".md")[:250] or None,
            occurred_at=time(file.get("updated_at")),
        )


def _current_branch(messages: list[Json]) -> list[Json]:
    """The export names no current message, so the branch that was written to last is taken."""
    if not messages or not all(text(message.get("parent_message_uuid")) for message in messages[1:]):
        return messages
    by_id = {text(message.get("uuid")): message for message in messages}
    branch = [max(reversed(messages), key=lambda message: text(message.get("created_at")))]
    by_id.pop(text(branch[0].get("uuid")))
    while parent := by_id.pop(text(branch[-1].get("parent_message_uuid")), None):
        branch.append(parent)
    return branch[::-1]


def _visible(message: Json, started: datetime | None) -> MessageRecord | None:
    role = _ROLES.get(text(message.get("sender")))
    # `text` repeats the blocks, with reasoning and placeholders for tools mixed in.
    content = joined(texts(message.get("content") or message.get("text"), "text"))
    return (
        MessageRecord(role, content, time(message.get("created_at")) or started) if role and content else None
    )
