"""The gateway's own JSON Lines format, which loses nothing. docs/formats.md specifies it."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from gateway.conversations.records import ConversationRecord
from gateway.domain.errors import Invalid
from gateway.domain.records import DEFAULT_CONFIDENCE, Draft, LinkType, MemoryType, Status
from gateway.domain.times import format_time
from gateway.learning.guides.records import TaskOutcome, TrackRecord
from gateway.learning.sessions.records import AttemptOutcome
from gateway.transfer.bundle import AttemptEntry, Bundle, Entry, Relation, SessionEntry, noting
from gateway.transfer.chats import native
from gateway.transfer.fields import Fields, ulid
from gateway.transfer.scanning import Scan

FORMAT = "memory-gateway"
VERSION = 1

# JSON allows these in a string, but many tools split lines at them.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def write(bundle: Bundle, conversations: Iterable[ConversationRecord] = ()) -> Iterator[str]:
    yield _line({"format": FORMAT, "version": VERSION})
    yield from (_line(_memory_record(entry)) for entry in bundle.entries)
    yield from (_line(_link_record(relation)) for relation in bundle.relations)
    yield from (_line(_session_record(session)) for session in bundle.sessions)
    yield from (_line(native.as_record(conversation)) for conversation in conversations)


def read(scan: Scan) -> Bundle:
    bundle = Bundle(FORMAT)
    for where, fields in scan.records:
        if is_header(fields):
            _check_header(fields, where)
            continue
        with noting(bundle.problems, where):
            match (fields.word("record") or "memory").lower():
                case "memory":
                    bundle.entries.append(_entry(fields, where))
                case "link":
                    bundle.relations.append(_relation(fields, where))
                case "session":
                    bundle.sessions.append(_session(fields, where))
                case "conversation":  # `chats/` takes any file that holds one, but cannot look into a pipe.
                    raise Invalid("A conversation cannot be imported from a pipe. Save it to a file first.")
                case _:
                    raise Invalid("record must be one of: memory, link, session, conversation.")
    return bundle


def is_header(fields: Fields) -> bool:
    return fields.has("format") and not fields.has("content", "record")


def _check_header(fields: Fields, where: str) -> None:
    if (fields.word("format") or "").lower() != FORMAT:
        raise Invalid(f"{where}: the first line names another format. Export it as {FORMAT} JSON Lines.")
    if fields.count("version") > VERSION:
        raise Invalid(f"{where}: a newer release wrote this file. Upgrade Memory Gateway, then import it.")


def _line(record: dict[str, Any]) -> str:
    return json.dumps(record, ensure_ascii=False, default=format_time).translate(_LINE_BREAKS) + "\n"


def _given(**values: object) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}


def _memory_record(entry: Entry) -> dict[str, Any]:
    draft = entry.draft
    return {
        **_given(id=entry.id, scope=draft.scope, type=draft.type, status=entry.status, title=draft.title),
        "content": draft.content,
        "tags": draft.tags,
        "metadata": draft.metadata,
        **_given(
            source=entry.source, created=entry.created, updated=entry.updated, occurred_at=draft.occurred_at
        ),
        **_given(valid_until=draft.valid_until),
        "confidence": entry.confidence,
        **_given(
            pinned=entry.pinned,
            uses=entry.uses,
            last_used=entry.last_used,
            outcomes=entry.outcomes and vars(entry.outcomes),
            rejected=entry.rejected,
            proposes=entry.proposes,
        ),
    }


def _entry(fields: Fields, where: str) -> Entry:
    key, outcomes = fields.word("id"), fields.inner("outcomes")
    record = TrackRecord(*(outcomes.count(name) for name in ("successes", "partials", "failures")))
    return Entry(
        where=where,
        key=key and _key(key),
        id=ulid(key),
        status=fields.choice(Status, "status"),
        rejected=fields.flag("rejected"),
        source=fields.word("source"),
        created=fields.time("created", "created_at"),
        updated=fields.time("updated", "updated_at"),
        pinned=fields.flag("pinned"),
        confidence=fields.share("confidence", DEFAULT_CONFIDENCE),
        uses=fields.count("uses"),
        last_used=fields.time("last_used"),
        outcomes=record if record.uses else None,
        proposes=tuple(map(_key, fields.texts("proposes"))),
        draft=Draft(
            content=fields.required("content"),
            type=fields.choice(MemoryType, "type") or MemoryType.FACT,
            scope=fields.word("scope"),
            title=fields.text("title"),
            tags=fields.tags("tags"),
            occurred_at=fields.time("occurred_at"),
            valid_until=fields.time("valid_until", last=True),
            # Last, so that it holds only the keys that nothing above has read.
            metadata=fields.inner("metadata").rest() | fields.rest(),
        ),
    )


def _link_record(relation: Relation) -> dict[str, Any]:
    return {
        "record": "link",
        "from": relation.source,
        "type": relation.type,
        "to": relation.target,
        **_given(automatic=relation.automatic, at=relation.at),
    }


def _relation(fields: Fields, where: str) -> Relation:
    type = fields.choice(LinkType, "type") or LinkType.RELATED_TO
    source, target = _key(fields.required("from")), _key(fields.required("to"))
    return Relation(source, type, target, where, fields.flag("automatic"), fields.time("at"))


def _session_record(session: SessionEntry) -> dict[str, Any]:
    return _given(
        record="session",
        id=session.id,
        source=session.source,
        scope=session.scope,
        task=session.task,
        started=session.started,
        active=session.active,
        ended=session.ended,
        outcome=session.outcome,
        unreviewed=session.unreviewed,
        attempts=[_given(**vars(attempt)) for attempt in session.attempts],
    )


def _session(fields: Fields, where: str) -> SessionEntry:
    return SessionEntry(
        where=where,
        key=fields.word("id"),
        id=ulid(fields.word("id")),
        source=fields.word("source"),
        scope=fields.word("scope"),
        task=fields.text("task"),
        started=fields.required_time("started"),
        active=fields.time("active"),
        ended=fields.time("ended"),
        outcome=fields.choice(TaskOutcome, "outcome"),
        unreviewed=fields.flag("unreviewed"),
        attempts=tuple(_attempt(Fields(item)) for item in fields.items("attempts")),
    )


def _attempt(fields: Fields) -> AttemptEntry:
    return AttemptEntry(
        id=ulid(fields.word("id")),
        approach=fields.required("approach"),
        outcome=fields.choice(AttemptOutcome, "outcome") or AttemptOutcome.PARTIAL,
        reason=fields.text("reason"),
        created=fields.time("created"),
    )


def _key(text: str) -> str:
    return ulid(text) or text.strip()
