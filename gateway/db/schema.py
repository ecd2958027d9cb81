"""Numbered migrations, from the `migrations` folder.

`0001_core.sql` runs on both engines, and `0002_search.sqlite.sql` on one.
"""

from pathlib import Path

from gateway.db.database import Database, Engine, Transaction
from gateway.domain.errors import Unavailable
from gateway.domain.records import new_id

FOLDER = Path(__file__).with_name("migrations")
_IN_EVERY_STORE = {"migrations", "meta", "memories", "clients", "changes"}


def is_new(db: Database) -> bool:
    with db.read() as tx:
        return not _applied(tx)


def pending(db: Database) -> list[int]:
    """The migrations that this store lacks. A store from a newer release is refused."""
    with db.read() as tx:
        return _pending(tx)


def upgrade(tx: Transaction) -> None:
    """Apply all that is pending. It is one transaction, so a failure changes nothing."""
    numbers = _pending(tx)
    tx.script("CREATE TABLE IF NOT EXISTS migrations (number BIGINT PRIMARY KEY)")
    for number in numbers:
        for path in _files(tx.engine)[number]:
            tx.script(path.read_text(encoding="utf-8"))
        tx.execute("INSERT INTO migrations VALUES (?)", [number])
    tx.execute("INSERT INTO meta VALUES ('store_id', ?) ON CONFLICT DO NOTHING", [new_id()])


def _pending(tx: Transaction) -> list[int]:
    known, applied = _files(tx.engine).keys(), _applied(tx)
    if applied - known:
        raise Unavailable("The store was written by a newer release of Memory Gateway. Upgrade this install.")
    return sorted(known - applied)


def _applied(tx: Transaction) -> set[int]:
    if not (tables := set(tx.tables())):
        return set()
    if not tables >= _IN_EVERY_STORE:
        raise Unavailable(
            "That database holds another program's tables, and was left alone."
            " Give the gateway an empty database, schema or home folder."
        )
    return set(tx.column("SELECT number FROM migrations"))


def _files(engine: Engine) -> dict[int, list[Path]]:
    """For each number, the shared file and then this engine's own."""
    files: dict[int, list[Path]] = {}
    for path in sorted(FOLDER.glob("*.sql"), key=lambda path: (len(path.suffixes), path.name)):
        mine = files.setdefault(int(path.name[:4]), [])
        if path.suffixes in ([".sql"], [f".{engine}", ".sql"]):
            mine.append(path)
    return files
