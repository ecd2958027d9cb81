"""Answers from the code index: a search, and the map that goes into a context."""

import threading
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from gateway.accounts import policy
from gateway.codeindex import sql
from gateway.codeindex.enrichment import matrix
from gateway.codeindex.history import listed
from gateway.codeindex.ranking import Catalog, CodeQueryVector, IndexedFile, Symbol, score
from gateway.codeindex.repository_map import RepositoryMap, repository_map
from gateway.domain import limits
from gateway.domain.budget import count_tokens
from gateway.domain.errors import Invalid, NotFound, Unavailable
from gateway.domain.principal import Principal, ToolSet
from gateway.domain.scopes import within
from gateway.memories.index.search import Search
from gateway.memories.queries import Mode
from gateway.models.embedder import Embedder
from gateway.runtime.core import Core
from gateway.safety.blocks import Block, data_block, reply

RESULTS = 10
_CATALOGS_KEPT = 32


@dataclass(frozen=True)
class CodeHit:
    scope: str
    path: str
    kind: str
    name: str | None
    line: int | None
    text: str
    """The signature and doc comment, or for a module its summary and definitions."""
    imports: list[str]
    used_by: list[str]

    def block(self) -> Block:
        return data_block(
            "code",
            self.text,
            scope=self.scope,
            path=self.path,
            line=self.line,
            type=self.kind,
            name=self.name,
            imports=listed(self.imports, 8),
            used_by=listed(self.used_by, 5),
        )


def as_reply(hits: list[CodeHit]) -> str:
    return reply(*(hit.block() for hit in hits)) or "No code matches. Try other words."


class CodeSearch:
    def __init__(self, core: Core, search: Search) -> None:
        self._core = core
        self._search = search
        self._loading = threading.Lock()
        self._catalogs: dict[tuple[str, str], Catalog] = {}

    def find(
        self, principal: Principal, query: str, scope: str | None = None, mode: Mode = Mode.HYBRID
    ) -> list[CodeHit]:
        policy.require_tool_set(principal, ToolSet.CODE)
        limits.check_size("query", query, limits.QUERY_BYTES)
        query = self._core.cleaner.clean(query).strip()
        if not any(map(str.isalnum, query)):
            raise Invalid("query has no word in it. Give a name, a path, or what the code does.")
        heads = self._wanted(principal, scope)
        meaning = None if mode is Mode.KEYWORD else self._meaning(query)
        if mode is Mode.SEMANTIC and not meaning:
            raise Unavailable("The embedding model is off or not ready. Leave mode out to search by words.")
        catalogs = [self._catalog(head) for head in heads]
        scores = score(catalogs, query, meaning, literal=mode is not Mode.SEMANTIC)
        places = [(catalog, place) for catalog in catalogs for place in catalog.places]
        hits: dict[tuple[str, str, str | None], CodeHit] = {}
        for index in np.argsort(-scores, kind="stable")[: min(np.count_nonzero(scores), 5 * RESULTS)]:
            hit = _hit(*places[index])
            # Overloads share a name, and one is enough to find the rest.
            hits.setdefault((hit.scope, hit.path, hit.name), hit)
        return list(hits.values())[:RESULTS]

    def map(
        self, principal: Principal, scope: str | None, task: str | None, tokens: int
    ) -> RepositoryMap | None:
        """The map of the repository that holds `scope`, or else the names of those beneath it."""
        with self._core.db.read() as tx:
            heads = sql.heads(tx, principal)
        if head := _holding(heads, scope):
            catalog = self._catalog(head)
            task = self._core.cleaner.clean(task or "")
            relevance = (
                score([catalog], task, self._meaning(task))
                if task
                else np.zeros(len(catalog.places), np.float32)
            )
            return repository_map(catalog, relevance, tokens)
        names = [head.scope for head in heads if not scope or within(head.scope, scope)]
        text = data_block("indexed-repositories", listed(names, 20), use="as scope, for a map of the code")
        return RepositoryMap(text, 0) if names and count_tokens(text) <= tokens else None

    def _wanted(self, principal: Principal, scope: str | None) -> list[sql.Head]:
        with self._core.db.read() as tx:
            heads = sql.heads(tx, principal)
        if scope:
            scope = self._core.scope(scope)
            holding = _holding(heads, scope)
            heads = [head for head in heads if within(head.scope, scope) or head == holding]
        elif project := _holding(heads, principal.project):
            heads = [project]
        if not heads:
            raise NotFound(
                f"No repository is indexed{' in that scope' if scope else ''}. "
                "The user can run `memory-gateway code index PATH` where the code is."
            )
        return heads

    def _meaning(self, text: str) -> CodeQueryVector | None:
        if embedder := self._search.embedder:
            with suppress(Unavailable):
                return CodeQueryVector(embedder.query(text), embedder.floor)
        return None

    def _catalog(self, head: sql.Head) -> Catalog:
        embedder = self._search.embedder
        key = head.id, embedder.key if embedder else ""
        with self._loading:
            catalog = self._catalogs.pop(key, None)
            if not catalog or catalog.revision != head.revision:
                catalog = self._load(head, catalog, embedder)
            self._catalogs[key] = catalog
            if len(self._catalogs) > _CATALOGS_KEPT:
                del self._catalogs[next(iter(self._catalogs))]
            return catalog

    def _load(self, head: sql.Head, old: Catalog | None, embedder: Embedder | None) -> Catalog:
        """Reads only the files that changed since `old`."""
        entries = {entry.module.path: entry for entry in old.entries} if old else {}
        with self._core.db.read() as tx:
            revisions = sql.revisions(tx, head)
            stale = [
                p for p, number in revisions.items() if p not in entries or entries[p].revision != number
            ]
            for path, file in sql.files(tx, head, stale).items():
                vectors = matrix(file, sql.vectors(tx, file), embedder) if embedder else None
                entries[path] = IndexedFile(file.revision, file.module, file.summary, vectors)
        return Catalog(head.scope, head.revision, [entries[path] for path in revisions])


def _holding(heads: list[sql.Head], scope: str | None) -> sql.Head | None:
    holders = (head for head in heads if scope and within(scope, head.scope))
    return max(holders, key=lambda head: len(head.scope), default=None)


def _hit(catalog: Catalog, place: Symbol) -> CodeHit:
    module, found, users = place.entry.module, place.definition, catalog.users(place)
    owner = found.name if found else ""
    inner = [d.short_name for d in module.definitions if d.owner == owner]
    members = f"Holds {listed(list(dict.fromkeys(inner)), 30)}." if inner else ""
    if found:
        text = "\n".join(filter(None, (found.signature, found.doc, members)))
        return CodeHit(catalog.scope, module.path, found.kind, found.name, found.line, text, [], users)
    text = "\n".join(filter(None, (place.entry.written_summary, module.doc, members)))
    return CodeHit(catalog.scope, module.path, "module", None, None, text, list(module.imports), users)
