"""Lemma: `lemma.db`, and the JSON Lines files that came before it."""

from collections import defaultdict
from collections.abc import Sequence

from gateway.domain.records import DEFAULT_CONFIDENCE, Draft, MemoryType, Status
from gateway.learning.guides.records import Manual, TaskOutcome, TrackRecord
from gateway.learning.sessions.records import AttemptOutcome
from gateway.transfer.bundle import AttemptEntry, Bundle, Entry, SessionEntry, noting
from gateway.transfer.fields import Fields, flat, member
from gateway.transfer.peers.tables import Tables
from gateway.transfer.scanning import Scan
from gateway.transfer.vocabulary import memory_type, project_scope, relation

FORMAT = "lemma"

_MIRROR = "Auto-reverse of:"


def read_lines(scan: Scan) -> Bundle:
    bundle = Bundle(FORMAT)
    for where, fields in scan.records:
        with noting(bundle.problems, where):
            if fields.has("skill", "guide"):
                _add_guide(bundle, where, fields, fields.texts("learnings"), fields.tags("contexts"))
            elif fields.has("started_at", "timestamp") and not fields.has("fragment"):
                _add_session(bundle, where, fields, [Fields(item) for item in fields.items("attempts")])
            else:
                _add_memory(bundle, where, fields)
                for link in map(Fields, fields.items("relations")):
                    _add_link(bundle, where, fields.required("id"), link, link.required("id", "target_id"))
    return bundle


def read_database(tables: Tables) -> Bundle:
    bundle = Bundle(FORMAT)
    for where, row in tables.rows("memories"):
        with noting(bundle.problems, where):
            _add_memory(bundle, where, row)
    for where, row in tables.rows("relations"):
        with noting(bundle.problems, where):
            _add_link(bundle, where, row.required("source_id"), row, row.required("target_id"))
    _read_guides(bundle, tables)
    attempts = _grouped(tables, "session_attempts", "session_id")
    for where, row in tables.rows("sessions"):
        with noting(bundle.problems, where):
            _add_session(bundle, where, row, sorted(attempts[row.word("id")], key=lambda a: a.count("seq")))
    return bundle


def _read_guides(bundle: Bundle, tables: Tables) -> None:
    learnings = _grouped(tables, "guide_learnings", "guide_id")
    contexts = _grouped(tables, "guide_contexts", "guide_id")
    for where, row in tables.rows("guides"):
        with noting(bundle.problems, where):
            learnt = [item.text("learning") or "" for item in learnings[row.word("id")]]
            tags = [item.text("context") or "" for item in contexts[row.word("id")]]
            _add_guide(bundle, where, row, learnt, tags)
    for where, row in tables.rows("guide_memory_links"):
        with noting(bundle.problems, where):
            verb = "supported_by" if "valid" in (row.word("link_type") or "") else "references"
            guide = _guide_key(row.required("guide_id"))
            bundle.relations.append(relation(guide, verb, row.required("memory_id"), where))


def _add_memory(bundle: Bundle, where: str, fields: Fields) -> None:
    type, original = memory_type(fields.word("type"), MemoryType.FACT)
    content, description = fields.required("fragment"), fields.word("description")
    # Lemma makes a missing description from the start of the text.
    summary = None if content.startswith((description or "").rstrip(".…")) else description
    entry = Entry(
        where=where,
        key=fields.word("id"),
        status=Status.SUPERSEDED if fields.value("invalidated_at") else None,
        source=FORMAT,
        created=fields.time("created", "created_at"),
        updated=fields.time("updated_at"),
        confidence=fields.share("confidence", DEFAULT_CONFIDENCE),
        uses=fields.count("accessed", "access_count"),
        last_used=fields.time("last_accessed", "last_accessed_at"),
        draft=Draft(
            content=content,
            type=type,
            scope=project_scope(fields.word("project")),
            title=fields.text("title"),
            tags=fields.tags("tags", "context_tags"),
            metadata=original | flat([("description", summary)]),
        ),
    )
    bundle.entries.append(entry)


def _add_link(bundle: Bundle, where: str, source: str, link: Fields, target: str) -> None:
    if not (link.text("note") or "").startswith(_MIRROR):
        bundle.relations.append(relation(source, link.word("type") or "related_to", target, where))


def _add_guide(
    bundle: Bundle, where: str, fields: Fields, learnings: Sequence[str], contexts: Sequence[str]
) -> None:
    name = fields.required("guide", "skill")
    manual = Manual(
        "\n\n".join(dict.fromkeys(filter(None, (fields.word("description"), fields.word("protocol"))))),
        tuple(learnings),
        fields.texts("pitfalls", "known_pitfalls"),
        fields.texts("anti_patterns"),
    )
    record = TrackRecord(successes=fields.count("success_count"), failures=fields.count("failure_count"))
    entry = Entry(
        where=where,
        key=_guide_key(fields.word("id") or name),
        status=Status.SUPERSEDED if fields.flag("deprecated") else None,
        source=FORMAT,
        created=fields.time("created", "created_at"),
        uses=fields.count("usage_count"),
        last_used=fields.time("last_used", "last_used_at"),
        outcomes=record if record.uses else None,
        draft=Draft(
            content=str(manual) or name,
            type=MemoryType.GUIDE,
            title=name,
            tags=tuple(contexts),
            metadata=flat([("category", fields.word("category"))]),
        ),
    )
    bundle.entries.append(entry)


def _add_session(bundle: Bundle, where: str, fields: Fields, attempts: list[Fields]) -> None:
    session = SessionEntry(
        where=where,
        key=fields.word("id"),
        source=FORMAT,
        scope=project_scope(fields.word("project")),
        task=fields.word("task_type") or "other",
        started=fields.required_time("started_at", "timestamp"),
        ended=fields.time("ended_at", "completed_at"),
        outcome=member(TaskOutcome, fields.word("outcome", "task_outcome") or ""),
        attempts=tuple(map(_attempt, attempts)),
    )
    bundle.sessions.append(session)
    # Here a session's lessons are memories.
    for lesson in fields.texts("lessons"):
        draft = Draft(content=lesson, type=MemoryType.LESSON, scope=session.scope)
        bundle.entries.append(
            Entry(draft=draft, where=where, source=FORMAT, created=session.ended or session.started)
        )


def _attempt(fields: Fields) -> AttemptEntry:
    return AttemptEntry(
        approach=fields.required("approach"),
        outcome=fields.choice(AttemptOutcome, "outcome") or AttemptOutcome.PARTIAL,
        reason="\n".join(filter(None, (fields.word("critique"), fields.word("rationale")))) or None,
        created=fields.time("created_at"),
    )


def _guide_key(id: str) -> str:
    return f"guide {id}"


def _grouped(tables: Tables, table: str, column: str) -> dict[str | None, list[Fields]]:
    groups: dict[str | None, list[Fields]] = defaultdict(list)
    for _, row in tables.rows(table):
        groups[row.word(column)].append(row)
    return groups
