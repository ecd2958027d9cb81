"""Deletes memories so that none of their text stays in the store's files."""

from collections.abc import Sequence
from datetime import datetime

from gateway.db import changes
from gateway.db.changes import Action
from gateway.db.database import Database, Transaction, as_json, batches, marks
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Unavailable
from gateway.domain.principal import Principal
from gateway.memories.index import keywords


def trashed(tx: Transaction, user_id: str) -> list[str]:
    return tx.column("SELECT id FROM memories WHERE user_id = ? AND status = 'trashed'", [user_id])


def with_earlier_versions(tx: Transaction, ids: Sequence[str]) -> list[str]:
    """An earlier version holds much the same text, and would be left superseded by nothing."""
    found = dict.fromkeys(ids)
    while ids:
        sql = "SELECT old_id FROM supersessions WHERE new_id IN ({})"
        earlier = [id for batch in batches(ids) for id in tx.column(sql.format(marks(batch)), batch)]
        ids = [id for id in earlier if id not in found]
        found |= dict.fromkeys(ids)
    return list(found)


def delete(tx: Transaction, person: Principal, ids: Sequence[str], now: datetime) -> None:
    """Everything that refers to a memory goes with it."""
    for batch in batches(ids):
        tx.execute(f"DELETE FROM memories WHERE id IN ({marks(batch)})", batch)
        # The one place where the change log holds text.
        sql = f"UPDATE changes SET detail = ? WHERE action = ? AND subject_id IN ({marks(batch)})"
        tx.execute(sql, [as_json({"before": [], "after": []}), Action.RETAG, *batch])
    for id in ids:
        changes.record(tx, person, now, Action.PURGE, id)
    keywords.rebuild_text_index(tx)


def scrub(db: Database) -> None:
    """Write the store's files anew, from the rows that are left."""
    if isinstance(db, SqliteDatabase):
        # FTS5 keeps the words of a forgotten message until its segments are merged.
        db.run("INSERT INTO message_words (message_words) VALUES ('rebuild')")
        db.run("VACUUM")
        if db.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            raise Unavailable(
                "Another program is reading the store, so its WAL still holds the text."
                " Close it, then run `memory-gateway purge --leftovers`."
            )
    else:
        with db.read() as tx:
            tables = ", ".join(tx.tables())
        # The planner's statistics hold sample values too.
        db.run(f"VACUUM (FULL, ANALYZE) {tables}")
