"""The reference `server-memory`: a graph of entities and relations, as JSON Lines or as one object.

An entity becomes one memory, with a line for each observation. One of the type `project` also becomes
the scope of whatever belongs to it.
"""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime

from gateway.domain.records import Draft, MemoryType
from gateway.transfer.bundle import Bundle, Entry, noting
from gateway.transfer.fields import Fields, as_text, fold_key
from gateway.transfer.scanning import Scan
from gateway.transfer.vocabulary import is_link_word, memory_type, project_scope, relation

FORMAT = "server-memory"

_RELATION = (("from", "source"), ("relationType", "relation", "type"), ("to", "target"))
_MEMBERSHIP = ("belongsto", "partof")


def read(scan: Scan) -> Bundle:
    bundle = Bundle(FORMAT)
    edges: list[tuple[str, str, str, str]] = []
    for where, fields in scan.records:
        with noting(bundle.problems, where):
            if is_relation(fields):
                source, verb, target = (fields.required(*names).strip() for names in _RELATION)
                edges.append((source, verb, target, where))
            else:
                bundle.entries.append(_entry(fields, where))
    _connect(bundle, edges)
    return bundle


def is_relation(fields: Fields) -> bool:
    return fields.has("relation_type") or all(fields.has(*names) for names in _RELATION)


def _entry(fields: Fields, where: str) -> Entry:
    name, stated = fields.required("name").strip(), fields.word("entityType", "type")
    type, original = memory_type(None if stated == "entity" else stated, MemoryType.FACT)
    observations = [_observation(item) for item in fields.items("observations") if item is not None]
    times = [at for _, at in observations if at]
    draft = Draft(
        content="\n".join(text for text, _ in observations if text.strip()) or name,
        type=type,
        scope=project_scope(name) if type is MemoryType.PROJECT else None,
        title=name,
        metadata=original,
    )
    created = fields.time("created_at", "created") or min(times, default=None)
    raw = replace(draft, content="\n".join(fields.texts("observations")) or name)
    return Entry(
        draft=draft,
        where=where,
        key=name,
        source=FORMAT,
        created=created,
        updated=fields.time("updated_at", "last_modified") or max(times, default=None),
        formerly=raw if created or raw != draft else None,
    )


def _observation(item: object) -> tuple[str, datetime | None]:
    """Forks of the server write an object, with the time at which it was observed."""
    if not isinstance(item, dict):
        return as_text(item), None
    fields = Fields(item)
    return fields.required("text", "content", "observation"), fields.time("timestamp", "created_at", "date")


def _connect(bundle: Bundle, edges: list[tuple[str, str, str, str]]) -> None:
    scopes = {entry.key: entry.draft.scope for entry in bundle.entries}
    projects = {name: scope for name, scope in scopes.items() if scope}
    phrases: dict[str | None, list[str]] = defaultdict(list)
    for source, verb, target, where in edges:
        if fold_key(verb) in _MEMBERSHIP and target in projects and source in scopes and not scopes[source]:
            scopes[source] = projects[target]
            continue
        # Relations there may have any verb, and may name an entity that was never made.
        if not is_link_word(verb) or target not in scopes:
            phrases[source].append(f"{verb} {target}")
        if target in scopes or source not in scopes:
            bundle.relations.append(relation(source, verb, target, where))
    for number, entry in enumerate(bundle.entries):
        worded = {"relations": "; ".join(phrases[entry.key])} if entry.key in phrases else {}
        draft = replace(entry.draft, scope=scopes[entry.key], metadata={**entry.draft.metadata, **worded})
        formerly = entry.formerly and replace(draft, content=entry.formerly.content)
        bundle.entries[number] = replace(entry, draft=draft, formerly=formerly)
