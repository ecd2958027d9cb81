"""Redacts stored memories in place: every version in any status, and all that was derived from them."""

import json

from gateway.db import changes
from gateway.db.changes import Action
from gateway.db.database import as_json
from gateway.db.sweep import Sweep
from gateway.domain.errors import Invalid
from gateway.domain.records import Memory
from gateway.memories.index import keywords
from gateway.memories.sql import memories
from gateway.memories.sql.filters import metadata_entry
from gateway.safety.drafts import CleanDraft, clean_draft, clean_tags


def redact_stored(sweep: Sweep) -> None:
    tx, changed = sweep.tx, []
    for seq, _ in sweep.rows("memories", ["id"], "user_id = ?", key="seq"):
        changed += [
            memory.seq for memory in memories.by_seqs(tx, sweep.person, [seq]) if _redact(sweep, memory)
        ]
    sweep.columns("memory", "memories", ["origin"], "user_id = ? AND origin IS NOT NULL")
    _redact_logged_tags(sweep)
    if changed:
        # Vectors cover the passages up to some point and none after it, so the later ones are made again too.
        tx.execute("DELETE FROM embeddings WHERE seq >= ?", [changed[0]])
        keywords.rebuild_text_index(tx)
        keywords.next_generation(tx)


def _redact(sweep: Sweep, memory: Memory) -> bool:
    try:
        draft = clean_draft(sweep.cleaner, memory.draft(), memory.scope)
    except Invalid as error:
        sweep.refuse("memory", memory.id, error)
        return False
    if draft.redacted:
        _rewrite(sweep, memory.id, draft)
        keywords.refresh(sweep.tx, memory.seq)
        changes.record(sweep.tx, sweep.person, sweep.now, Action.REDACT, memory.id)
        fields = [draft.content, draft.title or "", *draft.tags, as_json(draft.metadata), draft.scope]
        sweep.note("memory", memory.id, draft.redacted, *fields)
    return bool(draft.redacted)


def _rewrite(sweep: Sweep, id: str, draft: CleanDraft) -> None:
    sweep.tx.execute(
        "UPDATE memories SET scope = ?, title = ?, content = ?, fingerprint = ?, metadata = ? WHERE id = ?",
        [
            draft.scope,
            draft.title,
            draft.content,
            memories.fingerprint(draft.content),
            as_json(draft.metadata),
            id,
        ],
    )
    memories.set_tags(sweep.tx, id, draft.tags, sweep.now)
    entries = {metadata_entry(key, value) for key, value in draft.metadata.items()}
    sweep.tx.execute("DELETE FROM memory_metadata WHERE memory_id = ?", [id])
    sweep.tx.many("INSERT INTO memory_metadata VALUES (?, ?)", [(id, entry) for entry in entries])


def _redact_logged_tags(sweep: Sweep) -> None:
    """A tag that was removed long ago is still in the change log, for undo."""
    owned = f"user_id = ? AND action = '{Action.RETAG}'"
    for seq, id, detail in sweep.rows("changes", ["subject_id", "detail"], owned, key="seq"):
        found: list[str] = []
        try:
            cleaned = {
                side: clean_tags(sweep.cleaner, tags, found) for side, tags in json.loads(detail).items()
            }
        except Invalid as error:
            sweep.refuse("earlier tags of", id, error)
            continue
        if found:
            sweep.tx.execute("UPDATE changes SET detail = ? WHERE seq = ?", [as_json(cleaned), seq])
            sweep.note("earlier tags of", id, found, as_json(cleaned))
