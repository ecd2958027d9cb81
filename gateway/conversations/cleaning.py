"""Redacts a conversation and checks its limits. A device does this before sending, and the server again."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from hashlib import sha256

from gateway.conversations.records import UNNAMED_SOURCE, ConversationRecord, MessageRecord, Speaker
from gateway.domain import limits
from gateway.domain.errors import Invalid
from gateway.safety.blocks import NOTICE
from gateway.safety.cleaning import Clean, Cleaner
from gateway.safety.drafts import clean_field, clean_identifier, clean_scope

MESSAGE_BYTES = 1024 * 1024
_NAME_BYTES = 256
_SHORTENED_TITLE = 200
_PIECE_MESSAGES = 500
_PIECE_BYTES = 256 * 1024
# The renderer escapes both tags inside a block, so a real block never holds either.
_OWN_BLOCK = re.compile(r'<memory (?:id|kind)="(?:[^<]++|<(?!/?memory\b))*+</memory>\n?')


@dataclass(frozen=True, kw_only=True)
class CleanMessage:
    role: Speaker
    content: Clean
    at: datetime | None
    name: Clean | None
    repeat: int = 0
    redacted: tuple[str, ...] = ()

    @property
    def fingerprint(self) -> str:
        return message_fingerprint(self.role, self.name, self.at, self.content, self.repeat)


@dataclass(frozen=True, kw_only=True)
class CleanConversation:
    id: Clean
    source: Clean
    scope: Clean | None
    title: Clean | None
    messages: tuple[CleanMessage, ...]
    where: str = ""
    left_out: tuple[str, ...] = ()
    """Why each message that is past a limit was refused."""

    @property
    def size(self) -> int:
        return sum(len(message.content.encode()) for message in self.messages)

    def pieces(self) -> Iterator["CleanConversation"]:
        """Runs of messages, each small enough for one request and one short transaction."""
        start = size = 0
        for stop, message in enumerate(self.messages):
            length = len(message.content.encode())
            if stop > start and (stop - start == _PIECE_MESSAGES or size + length > _PIECE_BYTES):
                yield replace(self, messages=self.messages[start:stop])
                start, size = stop, 0
            size += length
        if self.messages:
            yield replace(self, messages=self.messages[start:])


def clean_conversation(cleaner: Cleaner, record: ConversationRecord) -> CleanConversation:
    """Empty messages are dropped. So is one past a limit, which must not cost the rest."""
    messages, left_out, seen = [], [], Counter[object]()
    for number, given in enumerate(record.messages, 1):
        try:
            message = _clean_message(cleaner, given)
        except Invalid as error:
            left_out.append(f"Message {number} was left out. {error}")
            continue
        if message.content.strip():
            key = (message.role, message.name, message.at, message.content)
            repeat = max(seen[key], given.repeat)
            seen[key] = repeat + 1
            messages.append(replace(message, repeat=repeat) if repeat else message)
    return CleanConversation(
        id=clean_id(cleaner, record.id),
        source=clean_source(cleaner, record.source),
        scope=clean_scope(cleaner, record.scope) if record.scope else None,
        title=_clean_title(cleaner, record.title),
        messages=tuple(messages),
        where=record.where,
        left_out=tuple(left_out),
    )


def clean_source(cleaner: Cleaner, text: str) -> Clean:
    """Read `Claude Code` as `claude-code`."""
    name = _one_line(cleaner, "source", text, _NAME_BYTES) or UNNAMED_SOURCE
    try:
        return clean_scope(cleaner, name)
    except Invalid:
        raise Invalid("source needs a letter or digit. Use a name such as chatgpt.") from None


def clean_id(cleaner: Cleaner, id: str) -> Clean:
    return clean_identifier(cleaner, id, _NAME_BYTES)


def message_fingerprint(
    role: Speaker, name: str | None, at: datetime | None, content: str, repeat: int
) -> str:
    """The same for a message however often it is sent."""
    return digest(role, name or "", at and at.timestamp(), repeat, content)


def digest(*parts: object) -> str:
    return sha256("\0".join(map(str, parts)).encode(errors="surrogatepass")).hexdigest()[:32]


def _clean_message(cleaner: Cleaner, given: MessageRecord) -> CleanMessage:
    found: list[str] = []
    remedy = "Split it into several messages."
    limits.check_size("It", given.content, MESSAGE_BYTES, remedy)
    # What the gateway told the assistant is not history, and would bring back a memory once forgotten.
    own_words = _OWN_BLOCK.sub("", given.content).replace(NOTICE, "")
    text = given.content if own_words == given.content else own_words.strip()
    return CleanMessage(
        role=given.role,
        content=clean_field(cleaner, "It", text, MESSAGE_BYTES, found, remedy),
        at=given.at,
        name=_one_line(cleaner, "Its name", given.name, _NAME_BYTES),
        redacted=tuple(found),
    )


def _clean_title(cleaner: Cleaner, text: str | None) -> Clean | None:
    """Shorten a long title only once it is redacted, since half a secret may not be recognised."""
    title: str | None = _one_line(cleaner, "title", text, MESSAGE_BYTES)
    if title and len(title.encode()) > limits.TITLE_BYTES:
        title = title[:_SHORTENED_TITLE]
    return _one_line(cleaner, "title", title, limits.TITLE_BYTES)


def _one_line(cleaner: Cleaner, name: str, text: str | None, limit: int) -> Clean | None:
    if not text:
        return None
    return cleaner.clean(" ".join(clean_field(cleaner, name, text, limit, None).split())) or None
