"""The reference `server-memory`: a graph of entities and relations, as JSON Lines.

An entity becomes one memory, with a line for each observation. One of the type `project` also becomes
the scope of whatever belongs to it.
"""

from collections import defaultdict
from dataclasses import replace

from gateway.domain.records import Draft, MemoryType
from gateway.transfer.bundle import Bundle, Entry, noting
from gateway.transfer.fields import Fields, fold_key
from gateway.transfer.scanning import Scan
from gateway.transfer.vocabulary import is_link_word, memory_type, project_scope, relation

FORMAT = "server-memory"

_MEMBERSHIP = ("belongsto", "partof")


def read(scan: Scan) -> Bundle:
    bundle = Bundle(FORMAT)
    edges: list[tuple[str, str, str, str]] = []
    for where, fields in scan.records:
        with noting(bundle.problems, where):
            if fields.has("relation_type"):
                source, verb, target = (
                    fields.required(key).strip() for key in ("from", "relationType", "to")
                )
                edges.append((source, verb, target, where))
            else:
                bundle.entries.append(_entry(fields, where))
    _connect(bundle, edges)
    return bundle


def _entry(fields: Fields, where: str) -> Entry:
    name = fields.required("name").strip()
    type, original = memory_type(fields.word("entityType"), MemoryType.FACT)
    draft = Draft(
        content="\n".join(fields.texts("observations")) or name,
        type=type,
        scope=project_scope(name) if type is MemoryType.PROJECT else None,
        title=name,
        metadata=original,
    )
    return Entry(draft=draft, where=where, key=name, source=FORMAT)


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
        bundle.entries[number] = replace(entry, draft=draft)
