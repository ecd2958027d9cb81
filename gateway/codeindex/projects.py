"""Chooses between the two scopes that a device offers for a repository: its remote's name and its folder's."""

from contextlib import suppress

from gateway.accounts import policy
from gateway.codeindex import sql
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal
from gateway.memories.sql import memories
from gateway.memories.sql.filters import Filter
from gateway.runtime.core import Core


class Projects:
    def __init__(self, core: Core) -> None:
        self._core = core

    def scope(self, principal: Principal, scope: str, folder_scope: str | None = None) -> str:
        """The folder's scope if it is already in use, so that what is stored there stays in the briefings."""
        scope = self._core.scope(scope)
        with suppress(Invalid):
            if folder_scope and self._in_use(principal, older := self._core.scope(folder_scope)):
                return older
        return scope

    def usable_scope(self, principal: Principal, scope: object, folder_scope: object) -> str | None:
        """As `scope`, for a hint. One that is malformed, or outside the client's limits, is ignored."""
        with suppress(Invalid):
            if isinstance(scope, str):
                chosen = self.scope(principal, scope, folder_scope if isinstance(folder_scope, str) else None)
                return chosen if policy.may_read_scope(principal, chosen) else None
        return None

    def _in_use(self, principal: Principal, scope: str) -> bool:
        if scope in policy.granted_scopes(principal):
            return True
        with self._core.db.read() as tx:
            indexed = any(head.scope == scope for head in sql.heads(tx, principal))
            return indexed or bool(memories.newest(tx, Filter(principal, (scope,)), 1))
