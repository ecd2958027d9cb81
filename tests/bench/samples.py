"""Imports stores that real peers wrote, and checks each against the `expected.json` beside it.

    python -m tests.bench.samples FOLDER

FOLDER has a folder for each peer. The samples are not part of this repository.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from gateway.app import open_services
from gateway.learning.guides.records import Manual
from gateway.settings import Settings
from gateway.transfer.sources import read_source

# For each peer: what to import, and which of the expected things that file does not hold.
SOURCES = {
    "basic-memory": {"notes": ()},
    "lemma": {".": (), "memory.jsonl": ("guides",)},
    "mcp-memory-service": {"export.json": ("coerced types",)},
    "memora": {"export.json": ("relations", "superseded"), "memories.db": ()},
    "server-memory": {"memory.jsonl": ()},
}


def imported(path):
    """The store's records after one import, and what is wrong with how it went."""
    before = fingerprint(path.parent)
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(home=home, embedding_model=None)
        with open_services(settings, notify=lambda line: None) as services:
            person = services.clients.person()
            first, second = (services.importer.run(person, read_source(path)) for _ in range(2))
            bundle = services.exporter.bundle(person)
    faults = list(map(str, first.problems))
    faults += ["the second import added something"] * bool(second.added or second.links or second.sessions)
    return bundle, faults + ["the source changed"] * (fingerprint(path.parent) != before)


def fingerprint(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def faults_in(bundle, expected, lacking):
    by_text = {entry.draft.content: entry for entry in bundle.entries}
    ids, old = {}, {pair["old"] for pair in expected["superseded"] if "superseded" not in lacking}
    for memory in expected["memories"]:
        if not (entry := by_text.get(memory["content"])):
            yield f"{memory['key']} is missing"
            continue
        ids[memory["key"]] = entry.id
        wanted = {name: memory[name] for name in ("title", "tags", "type") if name in memory}
        wanted["scope"] = f"projects/{memory['project']}" if memory["project"] else "global"
        wanted["status"] = "superseded" if memory["key"] in old else "active"
        if "coerced types" in lacking and "original_type" in entry.draft.metadata:
            wanted["type"] = "fact"
        found = vars(entry.draft) | {"tags": list(entry.draft.tags), "status": entry.status}
        yield from (
            f"{memory['key']} has {name} {found[name]!r}" for name in wanted if found[name] != wanted[name]
        )

    links = [
        (one["from"], one["type"], one["to"]) for one in expected["relations"] if "relations" not in lacking
    ]
    links += [(one["new"], "supersedes", one["old"]) for one in expected["superseded"] if old]
    if {(one.source, one.type, one.target) for one in bundle.relations} != {
        (ids.get(source), type, ids.get(target)) for source, type, target in links
    }:
        yield "the links differ"

    by_title = {entry.draft.title: entry.draft for entry in bundle.entries}
    guides = expected.get("guides", []) if "guides" not in lacking else []
    for guide in guides:
        draft = by_title[guide["skill"]]
        found = (draft.type, Manual.parse(draft.content), draft.metadata["category"], list(draft.tags))
        manual = Manual(guide["description"], tuple(guide["learnings"]))
        if found != ("guide", manual, guide["category"], guide["contexts"]):
            yield f"the guide {guide['skill']} differs"
    extra = expected.get("extra_entities", {})
    yield from (
        f"{name} differs" for name in extra if by_title[name].content != ("\n".join(extra[name]) or name)
    )
    if len(bundle.entries) != len(expected["memories"]) + len(guides) + len(extra):
        yield f"there are {len(bundle.entries)} memories"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    folder, failed = parser.parse_args().folder, False
    for peer, sources in SOURCES.items():
        expected = json.loads((folder / peer / "expected.json").read_text(encoding="utf-8"))
        for name, lacking in sources.items():
            bundle, faults = imported(folder / peer / name)
            faults += faults_in(bundle, expected, lacking)
            counts = f"{len(bundle.entries)} memories, {len(bundle.relations)} links"
            print(f"{Path(peer, name)}: {counts}: {'; '.join(faults) or 'as expected'}")
            failed |= bool(faults)
    sys.exit(failed)


if __name__ == "__main__":
    main()
