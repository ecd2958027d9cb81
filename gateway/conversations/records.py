"""Conversations and messages: as they arrive from a file or another device, and as they are stored."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from gateway.domain.records import Draft

UNNAMED_SOURCE = "import"
"""The source of a record that names none."""


class Speaker(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"


@dataclass(frozen=True)
class MessageRecord:
    role: Speaker
    content: str
    at: datetime | None = None
    name: str | None = None
    repeat: int = 0
    """How many earlier messages are the same in every other field. Needed only if those are sent apart."""


@dataclass(frozen=True, kw_only=True)
class ConversationRecord:
    """A conversation, or any run of its messages, before redaction."""

    id: str
    """What its source calls it. Any text."""
    messages: tuple[MessageRecord, ...]
    source: str = UNNAMED_SOURCE
    title: str | None = None
    scope: str | None = None
    where: str = ""
    """Its file and line, for error messages."""


@dataclass(frozen=True)
class SavedMemory:
    """Something that a chat app remembered about the person, or a standing instruction to it."""

    draft: Draft
    source: str
    uncertain: bool = False
    """The person may have deleted it since, so it waits in the inbox."""
    where: str = ""


@dataclass(frozen=True, kw_only=True)
class Conversation:
    seq: int
    """The store's own row number. Never shown."""
    id: str
    user_id: str
    scope: str
    source: str
    source_id: str
    started: datetime
    ended: datetime
    messages: int
    last_position: int
    distilled: int
    title: str | None


@dataclass(frozen=True, kw_only=True)
class Message:
    seq: int
    id: str
    conversation: Conversation
    position: int
    """Counts from 1. Forgotten messages leave gaps."""
    role: Speaker
    name: str | None
    at: datetime
    dated: bool
    """False if the source gave no time, so that `at` is a neighbour's, or the time of the import."""
    content: str


@dataclass(frozen=True)
class Receipt:
    """What became of one record. The numbers count messages, or the one saved memory."""

    added: int = 0
    present: int = 0
    forgotten: int = 0
    created: bool = False
    """Whether the conversation is new to the store."""
    redacted: tuple[str, ...] = ()
    """The kind of each secret that was taken out of what was added."""
    problem: str | None = None
