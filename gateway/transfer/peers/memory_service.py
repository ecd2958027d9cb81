"""mcp-memory-service's JSON export."""

from gateway.domain.records import Draft, MemoryType, Status
from gateway.transfer.bundle import Bundle, Entry, noting
from gateway.transfer.fields import Fields
from gateway.transfer.scanning import Scan
from gateway.transfer.vocabulary import fitted, memory_type, project_scope, relation

FORMAT = "mcp-memory-service"

_PROJECT_TAG = "project:"


def read(scan: Scan) -> Bundle:
    bundle = Bundle(FORMAT)
    successors: list[tuple[Entry, str]] = []
    # The export lists the newest first.
    for where, fields in reversed(scan.records):
        with noting(bundle.problems, where):
            metadata = fields.inner("metadata")
            successor = metadata.word("superseded_by")
            bundle.entries.append(entry := _entry(fields, metadata, where, superseded=bool(successor)))
            if successor:
                successors.append((entry, successor))
    bundle.problems.reverse()
    known = {entry.key for entry in bundle.entries}
    for entry, successor in successors:
        if entry.key and successor in known:  # An export may be of some tags only.
            bundle.relations.append(relation(entry.key, "superseded_by", successor, entry.where))
    return bundle


def _entry(fields: Fields, metadata: Fields, where: str, *, superseded: bool) -> Entry:
    type, original = memory_type(fields.word("memory_type"), MemoryType.FACT)
    tags = fields.tags("tags")
    tagged = (tag[len(_PROJECT_TAG) :] or None for tag in tags if tag.lower().startswith(_PROJECT_TAG))
    scope = project_scope(metadata.word("project") or next(tagged, None))
    title = metadata.text("title")
    return Entry(
        where=where,
        key=fields.word("content_hash"),
        status=Status.SUPERSEDED if superseded else None,
        source=FORMAT,
        created=fields.time("created_at", "created_at_iso"),
        updated=fields.time("updated_at", "updated_at_iso"),
        uses=metadata.count("access_count"),
        last_used=metadata.time("last_accessed_at"),
        draft=Draft(
            content=fields.required("content"),
            type=type,
            scope=scope,
            title=title,
            tags=tags,
            metadata=original | fitted(type, metadata.rest()),
        ),
    )
