"""Indexed repositories: their files' outlines, vectors and history."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from gateway.accounts import policy
from gateway.codeindex.passages import as_outline
from gateway.codeindex.records import FileAction, FileChange, Module, Repository
from gateway.codeindex.redaction import CleanModule, clean_module
from gateway.db.database import Row, Transaction, batches, marks, moment
from gateway.db.sweep import Sweep
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal
from gateway.domain.records import new_id
from gateway.safety.cleaning import Clean

HISTORY_KEPT = 10_000

_FILE = "id, revision, outline, summary"


@dataclass(frozen=True)
class Head:
    id: str
    scope: str
    revision: int


@dataclass(frozen=True)
class StoredFile:
    id: str
    revision: int
    module: Module
    summary: str


def heads(tx: Transaction, principal: Principal) -> list[Head]:
    """The repositories that the principal may read."""
    allowed, params = policy.readable(principal, "r")
    sql = f"SELECT id, scope, revision FROM code_repositories r WHERE {allowed} ORDER BY scope"
    return [Head(*row) for row in tx.rows(sql, params)]


def advance(tx: Transaction, principal: Principal, scope: Clean, now: datetime) -> Head:
    """Begin the repository's next revision, which may be its first."""
    tx.execute(
        "INSERT INTO code_repositories VALUES (?, ?, ?, 1, ?) ON CONFLICT (user_id, scope) "
        "DO UPDATE SET revision = code_repositories.revision + 1, indexed = excluded.indexed",
        [new_id(), principal.user_id, scope, now],
    )
    return next(head for head in heads(tx, principal) if head.scope == scope)


def remove(tx: Transaction, head: Head) -> None:
    tx.execute("DELETE FROM code_repositories WHERE id = ?", [head.id])


def describe(tx: Transaction, head: Head) -> Repository:
    files, definitions, tokens, unembedded = tx.rows(
        "SELECT count(*), sum(definitions), sum(tokens), count(CASE WHEN embedded_by = '' THEN 1 END) "
        "FROM code_files WHERE repository_id = ?",
        [head.id],
    )[0]
    indexed: int = tx.value("SELECT indexed FROM code_repositories WHERE id = ?", [head.id])
    return Repository(head.scope, files, int(definitions or 0), int(tokens or 0), moment(indexed), unembedded)


def digests(tx: Transaction, head: Head) -> dict[str, str]:
    return dict(tx.rows("SELECT path, digest FROM code_files WHERE repository_id = ?", [head.id]))


def revisions(tx: Transaction, head: Head) -> dict[str, int]:
    sql = "SELECT path, revision FROM code_files WHERE repository_id = ? ORDER BY path"
    return dict(tx.rows(sql, [head.id]))


def files(tx: Transaction, head: Head, paths: Sequence[str]) -> dict[str, StoredFile]:
    sql = f"SELECT {_FILE} FROM code_files WHERE repository_id = ? AND path IN "
    rows = (row for part in batches(paths) for row in tx.rows(f"{sql}({marks(part)})", [head.id, *part]))
    return {file.module.path: file for file in map(_file, rows)}


def put(tx: Transaction, head: Head, module: CleanModule, replacing: StoredFile | None) -> None:
    """A replaced file keeps its vectors, and its summary too if what that was written from is the same."""
    id = replacing.id if replacing else new_id()
    outline = module.model_dump_json(exclude_defaults=True)
    tx.execute(
        "INSERT INTO code_files VALUES (?, ?, ?, ?, ?, ?, ?, '', '', '', ?) ON CONFLICT (id) DO UPDATE SET "
        "path = excluded.path, revision = excluded.revision, digest = excluded.digest, "
        "tokens = excluded.tokens, definitions = excluded.definitions, outline = excluded.outline, "
        "embedded_by = ''",
        [
            id,
            head.id,
            module.path,
            head.revision,
            module.digest,
            module.tokens,
            len(module.definitions),
            outline,
        ],
    )
    if replacing and as_outline(replacing.module) != as_outline(module):
        tx.execute("UPDATE code_files SET summary = '', summarised_by = '' WHERE id = ?", [id])


def drop(tx: Transaction, file: StoredFile) -> None:
    tx.execute("DELETE FROM code_files WHERE id = ?", [file.id])


def record(tx: Transaction, head: Head, changes: Sequence[FileChange]) -> None:
    tx.many(
        "INSERT INTO code_changes (repository_id, at, action, path, detail) VALUES (?, ?, ?, ?, ?)",
        ([head.id, change.at, change.action, change.path, change.detail] for change in changes),
    )
    tx.execute(
        "DELETE FROM code_changes WHERE repository_id = ? AND seq <= "
        "(SELECT seq FROM code_changes WHERE repository_id = ? ORDER BY seq DESC LIMIT 1 OFFSET ?)",
        [head.id, head.id, HISTORY_KEPT],
    )


def history(tx: Transaction, head: Head, limit: int) -> list[FileChange]:
    sql = (
        "SELECT at, action, path, detail FROM code_changes WHERE repository_id = ? ORDER BY seq DESC LIMIT ?"
    )
    rows = tx.rows(sql, [head.id, limit])
    return [FileChange(moment(at), FileAction(action), path, detail) for at, action, path, detail in rows]


def vectors(tx: Transaction, file: StoredFile) -> dict[str, bytes]:
    rows = tx.rows("SELECT passage, vector FROM code_vectors WHERE file_id = ?", [file.id])
    return {passage: bytes(vector) for passage, vector in rows}


def unembedded(tx: Transaction, model: str) -> StoredFile | None:
    return _owed(tx, "embedded_by", model)


def unsummarised(tx: Transaction, model: str) -> StoredFile | None:
    return _owed(tx, "summarised_by", model)


def count_unembedded(tx: Transaction, model: str | None) -> int:
    """With no model to compare, those that no model has embedded."""
    test = "embedded_by <> ?" if model else "embedded_by = ?"
    return int(tx.value(f"SELECT count(*) FROM code_files WHERE {test}", [model or ""]))


def count_unsummarised(tx: Transaction, model: str) -> int:
    return int(tx.value("SELECT count(*) FROM code_files WHERE summarised_by <> ?", [model]))


def set_vectors(tx: Transaction, file: StoredFile, model: str, by_passage: Mapping[str, bytes]) -> None:
    if _touch(tx, file):
        tx.execute("UPDATE code_files SET embedded_by = ? WHERE id = ?", [model, file.id])
        tx.execute("DELETE FROM code_vectors WHERE file_id = ?", [file.id])
        tx.many(
            "INSERT INTO code_vectors VALUES (?, ?, ?)", ([file.id, *item] for item in by_passage.items())
        )


def set_summary(tx: Transaction, file: StoredFile, model: str, summary: Clean) -> None:
    if _touch(tx, file):
        sql = "UPDATE code_files SET summary = ?, summarised_by = ?, embedded_by = '' WHERE id = ?"
        tx.execute(sql, [summary, model, file.id])


def _owed(tx: Transaction, column: str, model: str) -> StoredFile | None:
    # Two ranges, where `<>` would read every row each time that nothing is owed.
    sql = f"SELECT {_FILE} FROM code_files WHERE {column} < ? OR {column} > ? LIMIT 1"
    row = tx.row(sql, [model, model])
    return _file(row) if row else None


def _touch(tx: Transaction, file: StoredFile) -> bool:
    """Give the file a new revision, unless it changed while a model was working on it."""
    owner = tx.value(
        "SELECT repository_id FROM code_files WHERE id = ? AND revision = ?", [file.id, file.revision]
    )
    if owner:
        tx.execute("UPDATE code_repositories SET revision = revision + 1 WHERE id = ?", [owner])
        latest = "(SELECT revision FROM code_repositories WHERE id = ?)"
        tx.execute(f"UPDATE code_files SET revision = {latest} WHERE id = ?", [owner, file.id])
    return owner is not None


def _file(row: Row) -> StoredFile:
    return StoredFile(row[0], row[1], Module.model_validate_json(row[2]), row[3])


def redact_stored(sweep: Sweep) -> None:
    """Drop each file whose outline holds a secret. The next indexing adds it again, from its source."""
    owned = "repository_id IN (SELECT id FROM code_repositories WHERE user_id = ?)"
    for id, repository, outline, summary in sweep.rows(
        "code_files", ["repository_id", "outline", "summary"], owned
    ):
        found: list[str] = []
        try:
            module = clean_module(Module.model_validate_json(outline), sweep.cleaner, found)
            sweep.cleaner.clean(summary, found)
        except Invalid as error:
            sweep.refuse("indexed file", id, error)
            continue
        if found:
            sweep.tx.execute("DELETE FROM code_files WHERE id = ?", [id])
            sweep.tx.execute(
                "UPDATE code_repositories SET revision = revision + 1 WHERE id = ?", [repository]
            )
            sweep.note("indexed file", id, found, module.path)
    sweep.columns("file change", "code_changes", ["path", "detail"], owned, key="seq")
