"""Keeps the outlines that an indexer sends. A path is only ever a label here: nothing is opened."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gateway.accounts import policy
from gateway.codeindex import sql
from gateway.codeindex.history import describe, renames
from gateway.codeindex.records import FileAction, FileChange, Module, Repository
from gateway.codeindex.redaction import CleanModule, clean_module
from gateway.db.database import Transaction
from gateway.domain import limits
from gateway.domain.errors import Invalid, NotFound
from gateway.domain.principal import Principal
from gateway.memories.sql import redactions
from gateway.runtime.core import Core
from gateway.safety.cleaning import Clean

FILES_A_CALL = 5000


class Repositories:
    def __init__(self, core: Core) -> None:
        self._core = core

    def repositories(self, principal: Principal) -> list[Repository]:
        policy.require_code_context(principal)
        with self._core.db.read() as tx:
            return [sql.describe(tx, head) for head in sql.heads(tx, principal)]

    def digests(self, principal: Principal, scope: str) -> dict[str, str]:
        """By path. A repository that is not indexed yet has none."""
        scope = self._scope(principal, scope)
        with self._core.db.read() as tx:
            head = _find(tx, principal, scope)
            return sql.digests(tx, head) if head else {}

    def update(
        self, principal: Principal, scope: str, files: Sequence[Module], removed: Sequence[str]
    ) -> Counter[FileAction]:
        """Add or replace `files`, and drop `removed`. A pair of the two that are alike is a rename."""
        policy.require_change(principal)
        scope = self._scope(principal, scope)
        limits.check_count("files", len(files), FILES_A_CALL)
        limits.check_count("removed", len(removed), FILES_A_CALL)
        found: list[str] = []
        modules = {m.path: m for m in (clean_module(file, self._core.cleaner, found) for file in files)}
        with self._core.db.write() as tx:
            head = sql.advance(tx, principal, scope, self._core.clock())
            changes = self._apply(tx, head, modules, [path for path in removed if path not in modules])
            sql.record(tx, head, changes)
            redactions.tally(tx, principal.user_id, found)
        return Counter(change.action for change in changes)

    def history(self, principal: Principal, scope: str, limit: int) -> list[FileChange]:
        """Newest first."""
        if not 1 <= limit <= sql.HISTORY_KEPT:
            raise Invalid(f"limit must be from 1 to {sql.HISTORY_KEPT}.")
        scope = self._scope(principal, scope)
        with self._core.db.read() as tx:
            return sql.history(tx, _indexed(tx, principal, scope), limit)

    def remove(self, principal: Principal, scope: str) -> str:
        """Drop a repository's index, and leave the scope's memories. Returns the scope as it is stored."""
        policy.require_change(principal)
        scope = self._scope(principal, scope)
        with self._core.db.write() as tx:
            sql.remove(tx, _indexed(tx, principal, scope))
        return scope

    def _apply(
        self, tx: Transaction, head: sql.Head, modules: dict[str, CleanModule], removed: list[str]
    ) -> list[FileChange]:
        now = self._core.clock()
        stored, gone = sql.files(tx, head, list(modules)), sql.files(tx, head, removed)
        new = (module for path, module in modules.items() if path not in stored)
        moved = renames([file.module for file in gone.values()], new)
        changes = []
        for path, module in modules.items():
            old = gone.pop(moved[path].path) if path in moved else stored.get(path)
            if old and path not in moved and old.module.digest == module.digest:
                continue
            sql.put(tx, head, module, old)
            action = FileAction.RENAMED if path in moved else FileAction.CHANGED if old else FileAction.ADDED
            changes.append(FileChange(now, action, path, describe(old.module, module) if old else ""))
        for path, file in gone.items():
            sql.drop(tx, file)
            changes.append(FileChange(now, FileAction.REMOVED, path, ""))
        return changes

    def _scope(self, principal: Principal, text: str) -> Clean:
        policy.require_code_context(principal)
        scope = self._core.scope(text)
        policy.require_scope(principal, scope)
        return scope


@dataclass(frozen=True)
class LocalIndex:
    """The indexer's destination when the store is on the same machine."""

    code: Repositories
    principal: Principal
    scope: str

    def digests(self) -> dict[str, str]:
        return self.code.digests(self.principal, self.scope)

    def update(self, files: Sequence[Module], removed: Sequence[str]) -> Counter[FileAction]:
        return self.code.update(self.principal, self.scope, files, removed)


def _find(tx: Transaction, principal: Principal, scope: str) -> sql.Head | None:
    return next((head for head in sql.heads(tx, principal) if head.scope == scope), None)


def _indexed(tx: Transaction, principal: Principal, scope: str) -> sql.Head:
    if head := _find(tx, principal, scope):
        return head
    raise NotFound("No repository is indexed as that scope. `memory-gateway code list` shows those that are.")
