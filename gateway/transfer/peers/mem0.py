"""mem0's memories, as its `get_all` and its export give them."""

from gateway.domain.records import Draft
from gateway.transfer.bundle import Bundle, Entry, noting
from gateway.transfer.fields import Fields, flat
from gateway.transfer.scanning import Scan
from gateway.transfer.vocabulary import likely_type

FORMAT = "mem0"

_OWNERS = ("user_id", "agent_id", "app_id", "run_id")


def read(scan: Scan) -> Bundle:
    bundle = Bundle(FORMAT)
    for where, fields in scan.records:
        with noting(bundle.problems, where):
            bundle.entries.append(_entry(fields, where))
    if len(users := {entry.draft.metadata.get("user_id") for entry in bundle.entries} - {None}) > 1:
        bundle.notes.append(
            f"These are the memories of {len(users):,} users. Each has its user_id as metadata."
        )
    return bundle


def _entry(fields: Fields, where: str) -> Entry:
    content = fields.required("memory").strip()
    draft = Draft(
        content=content,
        type=likely_type(content),
        tags=fields.tags("categories"),
        metadata=fields.inner("metadata").rest() | flat((name, fields.word(name)) for name in _OWNERS),
    )
    return Entry(
        draft=draft,
        where=where,
        source=FORMAT,
        created=fields.time("created_at"),
        updated=fields.time("updated_at"),
    )
