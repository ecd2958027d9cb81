"""Applies today's redaction rules to text that is already stored. Each feature says where its text is."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from gateway.db.database import Row, Transaction, batches, marks
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal
from gateway.safety.cleaning import Cleaner
from gateway.safety.drafts import clean_scope

_CONTEXT = 40


@dataclass(frozen=True)
class Redacted:
    record: str
    id: str
    kinds: list[str]
    excerpt: str
    """The cleaned text around its first marker, by which a person can tell a secret from a mistake."""


@dataclass
class Sweep:
    """One pass over one person's text, inside one transaction."""

    tx: Transaction
    cleaner: Cleaner
    person: Principal
    now: datetime
    redacted: list[Redacted] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    """The records that could not be cleaned, each with the reason."""

    def rows(self, table: str, columns: Sequence[str], owned: str, key: str = "id") -> Iterator[Row]:
        """The key and columns of each row, a few at a time. `owned` is a condition on the user's id."""
        keys = self.tx.column(f"SELECT {key} FROM {table} WHERE {owned} ORDER BY 1", [self.person.user_id])
        for batch in batches(keys, 100):
            sql = (
                f"SELECT {key}, {', '.join(columns)} FROM {table} WHERE {key} IN ({marks(batch)}) ORDER BY 1"
            )
            yield from self.tx.rows(sql, batch)

    def columns(
        self, record: str, table: str, columns: Sequence[str], owned: str, key: str = "id"
    ) -> list[Any]:
        """Redact plain columns in place, and return the keys of the rows that changed."""
        changed = []
        for id, *texts in self.rows(table, columns, owned, key):
            found: list[str] = []
            try:
                cleaned = [
                    text and self._clean(name, text, found) for name, text in zip(columns, texts, strict=True)
                ]
            except Invalid as error:
                self.refuse(record, id, error)
                continue
            if found:
                assignments = ", ".join(f"{name} = ?" for name in columns)
                self.tx.execute(f"UPDATE {table} SET {assignments} WHERE {key} = ?", [*cleaned, id])
                self.note(record, id, found, *filter(None, cleaned))
                changed.append(id)
        return changed

    def note(self, record: str, id: object, kinds: Sequence[str], *cleaned: str) -> None:
        marker = f"[REDACTED:{kinds[0]}]"
        text = " ".join(next((text for text in cleaned if marker in text), cleaned[0]).split())
        at = max(text.find(marker), 0)
        excerpt = text[max(at - _CONTEXT, 0) : at + len(marker) + _CONTEXT]
        self.redacted.append(Redacted(record, str(id), list(kinds), excerpt))

    def refuse(self, record: str, id: object, error: Invalid) -> None:
        self.refused.append(f"{record} {id}: {error}")

    def _clean(self, column: str, text: str, found: list[str]) -> str:
        return (
            clean_scope(self.cleaner, text, found) if column == "scope" else self.cleaner.clean(text, found)
        )


Sweeper = Callable[[Sweep], None]
"""Redacts one feature's stored text, and drops whatever was derived from it."""
