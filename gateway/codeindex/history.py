"""What happened to a file between two runs of the indexer."""

from collections.abc import Iterable, Sequence
from itertools import islice

from gateway.codeindex.records import Module

_NAMES_LISTED = 10
# Each is compared with every new file, while the store is locked.
_COMPARED = 200


def renames(gone: Sequence[Module], new: Iterable[Module]) -> dict[str, Module]:
    """For each new path, the file that it was: one with the same bytes, or most of the same definitions."""
    left = {module.path: module for module in gone}
    twins: dict[str, list[str]] = {}
    for module in gone:
        twins.setdefault(module.digest, []).append(module.path)
    found: dict[str, Module] = {}
    edited = []
    for module in new:
        if twins.get(module.digest):
            found[module.path] = left.pop(twins[module.digest].pop(0))
        elif module.definitions:
            edited.append(module)
    names = {path: set(_digests(module)) for path, module in islice(left.items(), _COMPARED)}
    for module in edited:
        mine = set(_digests(module))
        likeness = {path: len(mine & theirs) / len(mine | theirs) for path, theirs in names.items()}
        if likeness and likeness[best := max(likeness, key=likeness.__getitem__)] >= 0.5:
            found[module.path] = left[best]
            del names[best]
    return found


def describe(old: Module, new: Module) -> str:
    """Such as `from a.py; added f; changed A.g`."""
    before, after = _digests(old), _digests(new)
    differing = [name for name in after if name in before and before[name] != after[name]]
    owners = {name.rpartition(".")[0] for name in (*differing, *(before.keys() ^ after.keys()))}
    groups = {
        "from": [old.path] if old.path != new.path else [],
        "added": [name for name in after if name not in before],
        "changed": [name for name in differing if name not in owners],
        "removed": [name for name in before if name not in after],
    }
    return "; ".join(f"{verb} {listed(names, _NAMES_LISTED)}" for verb, names in groups.items() if names)


def listed(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _digests(module: Module) -> dict[str, str]:
    digests: dict[str, str] = {}
    for definition in module.definitions:
        digests[definition.name] = digests.get(definition.name, "") + definition.digest
    return digests
