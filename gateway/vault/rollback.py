"""Notices that the store has gone back in time, as after a restore, and keeps the files that it has lost."""

from gateway.transfer.markdown.exclusions import listed
from gateway.vault.protocol import BATCH, Gateway, Index
from gateway.vault.state import SyncState


def untrack_lost(state: SyncState, gateway: Gateway, index: Index) -> list[str]:
    """Forget the files of memories that the store has no record of, so that they are stored as new ones.

    A memory that was purged, or that this credential may no longer read, is missing from the index too. Its
    file stays tracked, and the pull moves it to the trash. Returns what to tell the person.
    """
    absent = [id for id in state.files if id not in index.revisions]
    bases = [state.files[id].base for id in absent]
    withdrawn = {
        id for start in range(0, len(bases), BATCH) for id in gateway.withdrawn(bases[start : start + BATCH])
    }
    lost = [state.files.pop(id) for id, base in zip(absent, bases, strict=True) if base.id not in withdrawn]
    for tracked in state.files.values() if lost else ():
        for link in tracked.links:
            if link.id not in index.revisions:
                link.id = None  # So that it is sent again, and not taken for one that the store removed.
    if not (paths := sorted(tracked.path for tracked in lost if tracked.present)):
        return []
    return [
        "The store is older than this folder's last sync, as after a restore. The files that it lacks are kept"
        f" and stored again: {listed(paths)}."
    ]
