"""ChatGPT's export: each conversation is a tree of messages, of which the person saw one branch."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from gateway.conversations.cleaning import digest
from gateway.conversations.records import ConversationRecord, MessageRecord, SavedMemory, Speaker
from gateway.domain.errors import Invalid
from gateway.domain.records import Draft, MemoryType
from gateway.transfer.chats.stream import Json
from gateway.transfer.chats.values import joined, mapping, text, texts, time

SOURCE = "chatgpt"

_SHOWN_TYPES = ("text", "multimodal_text", "code")
_HIDDEN = ("is_visually_hidden_from_conversation", "is_thinking_preamble_message", "is_user_system_message")
# A citation is dropped. An entity is shown as its name, the second item of its list.
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_CITATION = re.compile("\ue200[^\ue200\ue201]*\ue201|[\ue203-\ue206]|【[\\d:]+†[^【】]*】")
_NUMBERED = re.compile(r"^\d+\. (?:\[(\d{4}-\d\d-\d\d)\]\.? )?", re.MULTILINE)
_NEVER = datetime.min.replace(tzinfo=UTC)


def recognises(record: Json) -> bool:
    return "mapping" in record or {"create_time", "title"} <= record.keys()


class ChatGptExport:
    """Reads conversations one at a time, and gathers the memories that they show, which repeat."""

    def __init__(self) -> None:
        self._memories: dict[str, SavedMemory] = {}
        self._instructions: dict[MemoryType, SavedMemory] = {}

    def read(self, record: Json, where: str) -> ConversationRecord:
        if not isinstance(record.get("mapping") or {}, dict):
            raise Invalid("The conversation's mapping is not an object. Export it again.")
        branch = _current_branch(mapping(record, "mapping"), text(record.get("current_node")))
        started = time(record.get("create_time"))
        if not record.get("is_do_not_remember"):
            for message in branch:
                self._gather(message, time(message.get("create_time")) or started, where)
        messages = tuple(filter(None, (_visible(message, started) for message in branch)))
        return ConversationRecord(
            id=text(record.get("id") or record.get("conversation_id")) or digest(started, *messages[:1]),
            source=SOURCE,
            title=text(record.get("title")) or None,
            messages=messages,
            where=where,
        )

    def memories(self) -> Iterator[SavedMemory]:
        """Call it last: only the latest custom instructions still hold."""
        yield from self._instructions.values()
        yield from self._memories.values()

    def _gather(self, message: Json, at: datetime | None, where: str) -> None:
        content, given = (
            mapping(message, "content"),
            mapping(message, "metadata", "user_context_message_data"),
        )
        for type, title, said in (
            (MemoryType.FACT, "About me", given.get("about_user_message") or content.get("user_profile")),
            (
                MemoryType.PREFERENCE,
                "Custom instructions",
                given.get("about_model_message") or content.get("user_instructions"),
            ),
        ):
            known = self._instructions.get(type)
            if text(said).strip() and (not known or (known.draft.occurred_at or _NEVER) <= (at or _NEVER)):
                draft = Draft(content=_unwrapped(text(said)), type=type, title=title, occurred_at=at)
                self._instructions[type] = SavedMemory(draft, SOURCE, where=where)
        facts = list(_snapshot(text(content.get("model_set_context")), at))
        if message.get("recipient") == "bio":
            facts.append((joined(texts(content.get("parts") or content.get("text"), "text")), at))
        for fact, noted in facts:
            if (fact := fact.strip()) and not fact.startswith("Forget "):
                # The export does not say which of these the person has deleted since.
                saved = SavedMemory(Draft(content=fact, occurred_at=noted), SOURCE, True, where)
                self._memories.setdefault(fact, saved)


def _current_branch(nodes: Json, current: str) -> list[Json]:
    """Climb from the current node. With none named, the latest child is taken at each fork."""
    parents = {id: text(mapping(node).get("parent")) for id, node in nodes.items()}
    if current not in nodes:
        last_child = {parent if parent in nodes else "": id for id, parent in parents.items()}
        last_child |= {
            id: children[-1]
            for id, node in nodes.items()
            if (children := [child for child in texts(mapping(node).get("children")) if child in nodes])
        }
        current = ""
        while current in last_child:
            current = last_child.pop(current)
    branch = []
    while current in parents:
        branch.append(mapping(nodes, current, "message"))
        current = parents.pop(current)  # Popped, so that a cycle ends.
    return branch[::-1]


def _visible(message: Json, started: datetime | None) -> MessageRecord | None:
    role, content = mapping(message, "author").get("role"), mapping(message, "content")
    if (
        role not in ("user", "assistant")
        or message.get("recipient") not in ("all", None)
        or content.get("content_type", "text") not in _SHOWN_TYPES
        or any(map(mapping(message, "metadata").get, _HIDDEN))
    ):
        return None
    # Of the parts that are objects, only speech has text.
    said = joined(texts(content.get("parts") or content.get("text"), "text"))
    said = _CITATION.sub("", _ENTITY.sub(r"\1", said))
    at = time(message.get("create_time")) or started
    return MessageRecord(Speaker(role), said, at) if said.strip() else None


def _snapshot(listed: str, at: datetime | None) -> Iterator[tuple[str, datetime | None]]:
    """Read `1. [2026-01-02]. Lives in Lisbon.`, and so on."""
    first, *rest = _NUMBERED.split(listed)
    yield first, at
    for date, fact in zip(rest[::2], rest[1::2], strict=True):
        yield fact, time(date) or at


def _unwrapped(said: str) -> str:
    """ChatGPT puts the person's words in a fence, after a preamble of its own."""
    if said.startswith("The user provided") and said.count("```") > 1:
        said = said.partition("```")[2].rpartition("```")[0]
    return said.strip()
