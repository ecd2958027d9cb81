"""Keeps the store in step with a file that is imported again after an edit."""

import socket
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from rapidfuzz import fuzz, process

from gateway.db.database import Transaction
from gateway.domain.principal import Principal
from gateway.domain.records import Memory, Status
from gateway.memories.lookup import find
from gateway.memories.sql import memories
from gateway.memories.writer import Writer

_ALIKE = 60
"""Out of 100. It decides only whether a removed line is shown as another's earlier version, or in the trash."""
_COMPARED = 300
_MOST_PAIRS = 1_000_000


@dataclass(frozen=True)
class ImportedFile:
    """What one user has imported from one path."""

    person: Principal
    digest: str

    @classmethod
    def at(cls, person: Principal, path: Path, scope: str) -> "ImportedFile":
        name = "\0".join([person.user_id, socket.gethostname(), str(path.resolve()), scope])
        return cls(person, sha256(name.encode(errors="replace")).hexdigest()[:32])

    def note(self, tx: Transaction, id: str, *, retired: bool = False) -> None:
        sql = "INSERT INTO imported_files VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
        tx.execute(sql, [id, self.digest, retired])

    def has_retired(self, tx: Transaction, id: str) -> bool:
        """Whether it left the file once. Unlike what a person forgot, it may come back."""
        sql = "SELECT 1 FROM imported_files WHERE memory_id = ? AND file = ? AND retired = 1"
        return tx.row(sql, [id, self.digest]) is not None

    def removed(self, tx: Transaction, still_there: Collection[str]) -> list[Memory]:
        """The active memories that came from this file and no other, and that it no longer holds."""
        ids = tx.column(
            "SELECT memory_id FROM imported_files f WHERE file = ? AND retired = 0 AND NOT EXISTS (SELECT 1"
            " FROM imported_files o WHERE o.memory_id = f.memory_id AND o.file <> f.file AND o.retired = 0)",
            [self.digest],
        )
        found = memories.by_ids(tx, self.person, [id for id in ids if id not in still_there])
        # A record may have matched a memory that a client wrote, which does not depend on the file.
        imported = (memory for memory in found if memory.source_id == self.person.client_id)
        return [memory for memory in imported if memory.status is Status.ACTIVE]

    def retire(self, tx: Transaction, writer: Writer, old: Memory, successor: str | None) -> None:
        if find(tx, self.person, old.id).status is not Status.ACTIVE:
            return
        if successor:
            writer.supersede(tx, self.person, [old.id], successor)
        else:
            writer.trash(tx, self.person, old.id)
        tx.execute("UPDATE imported_files SET retired = 1 WHERE memory_id = ?", [old.id])


def is_from_a_known_file(tx: Transaction, id: str) -> bool:
    return tx.row("SELECT 1 FROM imported_files WHERE memory_id = ?", [id]) is not None


def successors(removed: Sequence[Memory], added: Sequence[Memory]) -> dict[str, str]:
    """For each removed memory that was reworded, the id of its new wording."""
    if len(removed) * len(added) > _MOST_PAIRS:
        return {}
    texts = {one.id: _compared(one) for one in added if one.status is Status.ACTIVE}
    matches = (
        (old, process.extractOne(_compared(old), texts, scorer=fuzz.ratio, score_cutoff=_ALIKE))
        for old in removed
    )
    return {old.id: match[2] for old, match in matches if match}


def _compared(memory: Memory) -> str:
    """Without the headings, which all the rules of a section share."""
    section = str(memory.metadata.get("section", ""))
    text = memory.content.partition(f"{section}: ")[2] if section else ""
    return f"{memory.title or ''}{text or memory.content}"[:_COMPARED]
