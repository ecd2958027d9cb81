"""Memora: its JSON export, and its database, which alone holds the links."""

from collections.abc import Iterable

from gateway.domain.records import Draft, LinkType, MemoryType
from gateway.transfer.bundle import Bundle, Entry, noting
from gateway.transfer.fields import Fields
from gateway.transfer.peers.tables import Tables
from gateway.transfer.scanning import Scan
from gateway.transfer.vocabulary import fitted, memory_type, project_scope, relation

FORMAT = "memora"


def read_export(scan: Scan) -> Bundle:
    bundle = _memories(scan.records)
    bundle.notes.append("Memora's export holds no links or supersession. Import its memories.db to get them.")
    return bundle


def read_database(tables: Tables) -> Bundle:
    bundle = _memories(tables.rows("memories"))
    known = {entry.key for entry in bundle.entries}
    for where, row in tables.rows("memories_crossrefs"):
        with noting(bundle.problems, where):
            for edge in map(Fields, row.items("related")):
                verb = edge.word("edge_type") or LinkType.RELATED_TO
                source, target = row.required("memory_id"), edge.required("id")
                # Memora lists each memory's nearest neighbours here too, and some that were deleted.
                asked_for = verb != LinkType.RELATED_TO or edge.value("score") == 1
                if asked_for and {source, target} <= known:
                    bundle.relations.append(relation(source, verb, target, where))
    return bundle


def _memories(records: Iterable[tuple[str, Fields]]) -> Bundle:
    bundle = Bundle(FORMAT)
    for where, fields in records:
        with noting(bundle.problems, where):
            bundle.entries.append(_entry(fields, where))
    return bundle


def _entry(fields: Fields, where: str) -> Entry:
    metadata = fields.inner("metadata")
    type, original = memory_type(metadata.word("type"), MemoryType.FACT)
    title, scope = metadata.text("title"), project_scope(metadata.word("project"))
    if metadata.has("section"):
        metadata.value("hierarchy")  # It only repeats the section and subsection.
    return Entry(
        where=where,
        key=fields.word("id"),
        source=FORMAT,
        created=fields.time("created_at"),
        updated=fields.time("updated_at"),
        uses=fields.count("access_count"),
        last_used=fields.time("last_accessed"),
        draft=Draft(
            content=fields.required("content"),
            type=type,
            scope=scope,
            title=title,
            tags=fields.tags("tags"),
            metadata=original | fitted(type, metadata.rest()),
        ),
    )
