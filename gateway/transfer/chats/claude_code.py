"""Claude Code's transcripts: one line for each event, linked by `parentUuid`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from gateway.conversations.records import ConversationRecord, MessageRecord, Speaker
from gateway.transfer.chats.stream import Json
from gateway.transfer.chats.values import ScopeOf, joined, mapping, text, texts, time, without_elements

SOURCE = "claude-code"

_HIDDEN = ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage", "isVisibleInTranscriptOnly")
_INJECTED = (
    "system-reminder",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "user-prompt-submit-hook",
    "session-start-hook",
)
_NOT_A_PROMPT = re.compile(
    r"\s*(<(command-\w+|local-command-\w+|bash-\w+|task-notification|teammate-message)[ >]"
    r"|\[Request interrupted by user)"
)
# Best first: the person's own title, then the app's.
_TITLES = ("customTitle", "aiTitle")


def recognises(record: Json) -> bool:
    return "sessionId" in record and record.get("type") in ("user", "assistant") and "message" in record


def read(records: Iterable[Json], name: str, scope_of: ScopeOf) -> Iterator[ConversationRecord]:
    """A file can hold several sessions."""
    sessions: dict[str, _Session] = {}
    summaries: dict[str, str] = {}
    for record in records:
        if record.get("type") == "summary":
            summaries[text(record.get("leafUuid"))] = text(record.get("summary"))
        elif (id := text(record.get("sessionId"))) and not record.get("isSidechain"):
            sessions.setdefault(id, _Session()).take(record)
    for id, session in sessions.items():
        titles = [session.titles.get(key) for key in _TITLES]
        titles += [summary for leaf, summary in summaries.items() if leaf in session.anchors]
        yield ConversationRecord(
            id=id,
            source=SOURCE,
            title=next(filter(None, titles), None),
            scope=scope_of(session.folder) if session.folder else None,
            messages=tuple(shown.message for shown in session.shown),
            where=name,
        )


@dataclass(eq=False)
class _Shown:
    message: MessageRecord
    place: int
    reply_id: str


@dataclass
class _Session:
    folder: str = ""
    titles: dict[str, str] = field(default_factory=dict)
    shown: list[_Shown] = field(default_factory=list)
    anchors: dict[str, _Shown | None] = field(default_factory=dict)
    """For each line's uuid, the nearest visible message among it and its ancestors."""

    def take(self, record: Json) -> None:
        uuid = text(record.get("uuid"))
        if uuid in self.anchors:
            return
        self.folder = self.folder or text(record.get("cwd"))
        self.titles |= {key: text(record[key]) for key in _TITLES if key in record}
        anchor = self.anchors.get(text(record.get("parentUuid")))
        if message := _visible(record):
            if anchor and record.get("type") == "user":
                self._rewind(anchor)
            anchor = self._show(message, text(mapping(record, "message").get("id")))
        if uuid:
            self.anchors[uuid] = anchor

    def _show(self, message: MessageRecord, reply_id: str) -> _Shown:
        """One reply spans the lines that share its id."""
        if reply_id and self.shown and (last := self.shown[-1]).reply_id == reply_id:
            old, new = last.message.content, message.content
            last.message = replace(last.message, content=new if new.startswith(old) else joined([old, new]))
        else:
            self.shown.append(_Shown(message, len(self.shown), reply_id))
        return self.shown[-1]

    def _rewind(self, anchor: _Shown) -> None:
        """A prompt that continues from before another prompt replaces that one, and all that followed.

        Parallel tool calls fork the chain too, so a plain walk from the last line would lose replies.
        """
        if anchor in self.shown[anchor.place : anchor.place + 1]:
            later = self.shown[anchor.place + 1 :]
            if replaced := next((one for one in later if one.message.role is Speaker.USER), None):
                del self.shown[replaced.place :]


def _visible(record: Json) -> MessageRecord | None:
    kind, message, attachment = record.get("type"), mapping(record, "message"), mapping(record, "attachment")
    if any(map(record.get, _HIDDEN)) or message.get("model") == "<synthetic>":
        return None
    if kind == "assistant":
        role, content = Speaker.ASSISTANT, joined(texts(message.get("content"), "text"))
    elif kind == "user" or attachment.get("type") == "queued_command":
        parts = texts(message.get("content") or attachment.get("prompt"), "text")
        typed = (without_elements(part, *_INJECTED) for part in parts)
        role, content = Speaker.USER, joined(part for part in typed if not _NOT_A_PROMPT.match(part))
    else:
        return None
    return MessageRecord(role, content, time(record.get("timestamp"))) if content else None
