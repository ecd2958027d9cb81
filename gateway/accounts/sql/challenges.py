"""Rows of the signin_challenges table."""

from datetime import datetime

from gateway.db.database import Row, Transaction


def add(tx: Transaction, hash: str, purpose: str, signin_hash: str | None, expires: datetime) -> None:
    tx.execute("INSERT INTO signin_challenges VALUES (?, ?, ?, ?)", [hash, purpose, signin_hash, expires])


def get(tx: Transaction, hash: str, now: datetime) -> Row | None:
    """Its purpose and `signin_hash`, unless it has expired."""
    sql = "SELECT purpose, signin_hash FROM signin_challenges WHERE hash = ? AND expires > ?"
    return tx.row(sql, [hash, now])


def delete(tx: Transaction, hash: str) -> bool:
    return bool(tx.execute("DELETE FROM signin_challenges WHERE hash = ?", [hash]))


def prune(tx: Transaction, now: datetime, keep: int) -> None:
    """Delete the expired ones, and all but the newest `keep` of those that nobody signed in asked for."""
    tx.execute(
        "DELETE FROM signin_challenges WHERE expires <= ? OR signin_hash IS NULL AND hash NOT IN"
        " (SELECT hash FROM signin_challenges WHERE signin_hash IS NULL ORDER BY expires DESC LIMIT ?)",
        [now, keep],
    )
