"""Redacts stored conversations in place, and indexes what changed again."""

from functools import partial

from gateway.conversations.cleaning import CleanMessage, clean_id, message_fingerprint
from gateway.conversations.index import embeddings, keywords
from gateway.conversations.records import Speaker
from gateway.conversations.sql import forgotten
from gateway.db.database import moment
from gateway.db.sweep import Sweep
from gateway.domain.errors import Invalid

_OWNED = "conversation_seq IN (SELECT seq FROM conversations WHERE user_id = ?)"
_MOST_REPEATS = 100


def redact_stored(sweep: Sweep) -> None:
    tx = sweep.tx
    _redact_source_ids(sweep)
    changed = set(_redact_messages(sweep))
    # A title is indexed with the first message.
    first = "SELECT m.seq FROM messages m JOIN conversations c ON c.seq = m.conversation_seq"
    for id in sweep.columns("conversation", "conversations", ["title", "scope"], "user_id = ?"):
        changed.update(tx.column(f"{first} WHERE c.id = ? AND m.position = 1", [id]))
    for seq in changed:
        keywords.rebuild(tx, seq - 1, 1)
        embeddings.renew(tx, seq)
    if changed:
        keywords.rebuild_text_index(tx)
        keywords.next_generation(tx)


def _redact_source_ids(sweep: Sweep) -> None:
    """Give each conversation the id by which a later import will look for it."""
    tx, user_id = sweep.tx, sweep.person.user_id
    for id, source, old, scope in sweep.rows(
        "conversations", ["source", "source_id", "scope"], "user_id = ?"
    ):
        found: list[str] = []
        excerpt = sweep.cleaner.clean(old, found)
        if not found:
            continue
        new: str = clean_id(sweep.cleaner, old)
        forgotten.copy(tx, user_id, *(forgotten.identity(source, one, scope) for one in (old, new)))
        taken = "SELECT 1 FROM conversations WHERE user_id = ? AND source = ? AND source_id = ?"
        if tx.row(taken, [user_id, source, new]):  # By an import since the rule was added.
            new = id
        tx.execute("UPDATE conversations SET source_id = ? WHERE id = ?", [new, id])
        sweep.note("conversation", id, found, excerpt)


def _redact_messages(sweep: Sweep) -> list[int]:
    changed = []
    columns = ["id", "role", "name", "at", "dated", "fingerprint", "content"]
    for seq, id, role, name, at, dated, fingerprint, content in sweep.rows(
        "messages", columns, _OWNED, "seq"
    ):
        found: list[str] = []
        try:
            cleaned, speaker = sweep.cleaner.clean(content, found), name and sweep.cleaner.clean(name, found)
        except Invalid as error:
            sweep.refuse("message", id, error)
            continue
        if not found:
            continue
        when = moment(at) if dated else None
        # A later import of the same message must find it, so it gets the fingerprint that it would have then.
        was = partial(message_fingerprint, Speaker(role), name, when, content)
        repeat = next((n for n in range(_MOST_REPEATS) if was(n) == fingerprint), 0)
        new = CleanMessage(role=Speaker(role), name=speaker, at=when, content=cleaned, repeat=repeat)
        sql = "UPDATE messages SET name = ?, content = ?, fingerprint = ? WHERE seq = ?"
        sweep.tx.execute(sql, [new.name, new.content, new.fingerprint, seq])
        sweep.note("message", id, found, speaker or "", cleaned)
        changed.append(seq)
    return changed
