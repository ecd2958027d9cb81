"""The store's side of vault sync: its memories as pages, and the way in for a folder's changes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from gateway.accounts import policy
from gateway.domain.errors import Denied, Invalid, NotFound, Stale
from gateway.domain.limits import check_count
from gateway.domain.principal import Principal, ToolSet
from gateway.domain.records import LinkType, Status
from gateway.memories.sql import memories
from gateway.memories.sql.links import SYMMETRIC
from gateway.runtime.core import Core
from gateway.transfer import sql as transfer_sql
from gateway.transfer.fields import ulid
from gateway.transfer.markdown.pages import LIVE, SUPERSEDED_BY, Page, digest
from gateway.vault.edits import VaultEdits, page_of
from gateway.vault.protocol import BATCH, EditReceipt, EditResult, Greeting, Index, PageEdit, Relink

_REFUSALS = (Invalid, Denied, NotFound, Stale)


class Vault:
    def __init__(self, core: Core, edits: VaultEdits) -> None:
        self._core = core
        self._edits = edits
        self._marks: dict[str, tuple[object, str]] = {}

    def of(self, principal: Principal) -> "VaultView":
        policy.require_tool_set(principal, ToolSet.MEMORY)
        return VaultView(self._core, self._edits, policy.without_shares(principal), self._marks)


class VaultView:
    """A `Gateway` for one principal. `marks` saves an idle watcher from listing the store at each look."""

    def __init__(
        self, core: Core, edits: VaultEdits, principal: Principal, marks: dict[str, tuple[object, str]]
    ) -> None:
        self._core, self._edits, self._principal, self._marks = core, edits, principal, marks

    def greet(self, folder: str, filled: bool) -> Greeting:
        if not re.fullmatch(r"[0-9a-f]{32}", folder):
            raise Invalid("folder must be 32 hexadecimal digits.")
        user_id = self._principal.user_id
        with self._core.db.read() as tx:
            known = transfer_sql.knows_folder(tx, user_id, folder)
            alone = known and transfer_sql.count_folders(tx, user_id) == 1
        if filled and not known:
            with self._core.db.write(wait=False, disposable=True) as tx:
                transfer_sql.add_folder(tx, user_id, folder, self._core.clock())
        return Greeting(user_id, known, alone)

    def mark(self) -> str:
        """The change log's own number would tell a client of changes outside its grant."""
        with self._core.db.read() as tx:
            now = (transfer_sql.last_change(tx, self._principal.user_id), self._principal.grant)
        then, mark = self._marks.get(self._principal.client_id, (None, ""))
        return mark if then == now else self.index().mark

    def index(self) -> Index:
        with self._core.db.read() as tx:
            now = (transfer_sql.last_change(tx, self._principal.user_id), self._principal.grant)
            outlines = transfer_sql.outlines(tx, self._principal)
            links = _links(transfer_sql.ties(tx, self._principal))
        revisions = {id: digest(repr((rest, links.get(id))).encode())[:16] for id, *rest in outlines}
        mark = digest(repr(revisions).encode())
        self._marks[self._principal.client_id] = (now, mark)
        return Index(mark, revisions)

    def pages(self, ids: Sequence[str]) -> list[Page]:
        check_count("ids", len(ids), BATCH)
        with self._core.db.read() as tx:
            found = memories.by_ids(tx, self._principal, [id for id in ids if id.isascii() and id.isalnum()])
            links = _links(transfer_sql.ties(tx, self._principal, [one.id for one in found]) if found else ())
        return [page_of(memory, tuple(links.get(memory.id, ()))) for memory in found]

    def withdrawn(self, pages: Sequence[Page]) -> list[str]:
        """Only the ids are read. An answer that depended on a page's text would confirm a guess at it."""
        check_count("pages", len(pages), BATCH)
        user_id, ids = self._principal.user_id, filter(None, (ulid(page.id) for page in pages))
        with self._core.db.read() as tx:
            return [
                id
                for id in ids
                if transfer_sql.was_purged(tx, user_id, id)
                or (transfer_sql.owns_memory(tx, user_id, id) and not memories.get(tx, self._principal, id))
            ]

    def edit(self, edits: Sequence[PageEdit]) -> list[EditReceipt]:
        check_count("edits", len(edits), BATCH)
        receipts = []
        for edit in edits:
            try:
                receipts.append(self._edits.apply(self._principal, edit))
            except _REFUSALS as error:
                receipts.append(EditReceipt(EditResult.REFUSED, reason=str(error)))
        self._core.db.replica.confirm()
        return receipts

    def relink(self, links: Sequence[Relink]) -> list[str | None]:
        check_count("links", len(links), BATCH)
        reasons: list[str | None] = [None] * len(links)
        for number, link in enumerate(links):
            try:
                self._edits.relink(self._principal, link)
            except _REFUSALS as error:
                reasons[number] = str(error)
        self._core.db.replica.confirm()
        return reasons


def _links(ties: Iterable[transfer_sql.Tie]) -> dict[str, list[tuple[str, str]]]:
    """What each file shows: its versions, and unless it is an old one, its links to current memories.

    Links that the gateway guessed are left out, as each would rewrite two files. Conflicts are not.
    """
    links: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for tie in ties:
        if tie.type is LinkType.SUPERSEDES:
            links[tie.source_id].append((tie.type.value, tie.target_id))
            links[tie.target_id].append((SUPERSEDED_BY, tie.source_id))
        elif not tie.automatic or tie.type is LinkType.CONTRADICTS:
            if tie.source_status is not Status.SUPERSEDED and tie.target_status in LIVE:
                links[tie.source_id].append((tie.type.value, tie.target_id))
            if (
                tie.type in SYMMETRIC
                and tie.target_status is not Status.SUPERSEDED
                and tie.source_status in LIVE
            ):
                links[tie.target_id].append((tie.type.value, tie.source_id))
    return links
