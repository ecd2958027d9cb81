"""Single values about the store as a whole."""

from gateway.db.database import Transaction


def get(tx: Transaction, name: str) -> str | None:
    value: str | None = tx.value("SELECT value FROM meta WHERE name = ?", [name])
    return value


def put(tx: Transaction, name: str, value: str) -> None:
    tx.execute(
        "INSERT INTO meta VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
        [name, value],
    )


def store_id(tx: Transaction) -> str:
    """Given when the store was made, and kept by every copy of it."""
    return str(get(tx, "store_id"))
