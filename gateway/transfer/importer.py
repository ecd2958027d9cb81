"""Brings a bundle into the store: redacted, at most once, and in turns that leave room for other writers.

Each record is looked for in the store, so a run that was interrupted only needs to be repeated.
"""

import time
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path

from gateway.accounts import policy
from gateway.db.database import Transaction
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal
from gateway.domain.records import GLOBAL, Link, LinkType, Memory, Status, new_id
from gateway.domain.scopes import within
from gateway.domain.text import essence
from gateway.learning.guides import sql as guides_sql
from gateway.memories.sql import memories, versions
from gateway.memories.sql.links import SYMMETRIC
from gateway.memories.sql.memories import RowState
from gateway.memories.writer import Writer
from gateway.runtime.core import Core
from gateway.safety.cleaning import Clean
from gateway.safety.drafts import CleanDraft, clean_draft, clean_scope, clean_tags
from gateway.transfer import sql
from gateway.transfer.bundle import Bundle, Entry, Problem, Relation, SessionEntry, noting
from gateway.transfer.following import ImportedFile, is_from_a_known_file, successors
from gateway.transfer.imported_records import (
    ArrivingSession,
    attach,
    clean_origin,
    possible_ids,
    refuse_purged,
    twins,
)

# SQLite has no queue for its write lock. A writer that has only just begun to wait tries again every
# 25 ms at most, so it gets in during the first pause.
_TURN_SECONDS = 0.05
_PAUSE_SECONDS = 0.03
_PREPARED = 200

Step = Callable[[Transaction], None]
Progress = Callable[[int, int], None]


@dataclass
class ImportReport:
    format: str
    dry_run: bool
    added: int = 0
    present: int = 0
    """Memories that the store already had."""
    replaced: int = 0
    """Memories from an earlier import that got a new version."""
    forgotten: int = 0
    links: int = 0
    sessions: int = 0
    redacted: Counter[str] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Importer:
    def __init__(self, core: Core, writer: Writer) -> None:
        self._core = core
        self._writer = writer

    def run(
        self,
        person: Principal,
        bundle: Bundle,
        *,
        scope: str | None = None,
        dry_run: bool = False,
        path: Path | None = None,
        follow: bool = False,
        progress: Progress = lambda done, total: None,
    ) -> ImportReport:
        """With `scope`, everything goes under it. `progress` is called after each commit.

        `path` is where the bundle was read. With `follow`, what an earlier import took from there, and is no
        longer there, is replaced or forgotten.
        """
        policy.require_person(person)
        person = policy.without_shares(person)
        report = ImportReport(
            bundle.format,
            dry_run,
            problems=list(bundle.problems),
            warnings=bundle.warnings,
            notes=list(bundle.notes),
        )
        under = self._core.scope(scope or GLOBAL)
        file = ImportedFile.at(person, path, under) if path else None
        run = _Run(self._core, self._writer, person, report, under, file)
        total = len(bundle.entries) + len(bundle.relations) + len(bundle.sessions)
        for done in self._in_turns(run.steps(bundle), dry_run):
            progress(min(done, total), total)
        if file:
            for _ in self._in_turns(iter(run.removals(file, follow=follow)), dry_run):
                pass
        self._core.db.replica.confirm()
        report.problems.sort(key=Problem.position)
        return report

    def _in_turns(self, steps: Iterator[Step], dry_run: bool) -> Iterator[int]:
        """Steps are prepared, and so redacted, outside the transaction that runs them."""
        db, done, rested = self._core.db, 0, 0.0
        waiting = deque(islice(steps, _PREPARED))
        while waiting:
            time.sleep(0 if dry_run else max(rested - time.monotonic(), 0))
            with db.read() if dry_run else db.write(wait=False) as tx:
                deadline, left = time.monotonic() + _TURN_SECONDS, len(waiting)
                while waiting and (len(waiting) == left or time.monotonic() < deadline):
                    waiting.popleft()(tx)
            rested = time.monotonic() + _PAUSE_SECONDS
            yield (done := done + left - len(waiting))
            waiting.extend(islice(steps, _PREPARED - len(waiting)))


class _Run:
    def __init__(
        self,
        core: Core,
        writer: Writer,
        person: Principal,
        report: ImportReport,
        scope: str,
        file: ImportedFile | None,
    ) -> None:
        self._core, self._writer, self._person = core, writer, person
        self._report, self._under, self._file = report, scope, file
        self._arrived: dict[str, tuple[str, Entry]] = {}
        """For each key: the id that it has here, and its entry."""
        self._claims: dict[str, Hashable] = {}
        self._new: set[str] = set()
        self._planned: dict[Hashable, str] = {}
        """What a dry run would have stored, and so could not find again."""
        self._versioned: set[str] = set()
        self._keys: set[str | None] = set()

    def steps(self, bundle: Bundle) -> Iterator[Step]:
        chained = [one for one in bundle.relations if one.type is LinkType.SUPERSEDES]
        self._versioned = {key for one in chained for key in (one.source, one.target)}
        self._keys = {entry.key for entry in bundle.entries}
        for entry in bundle.entries:
            with noting(self._report.problems, entry.where):
                yield self._memory(entry)
        for relation in dict.fromkeys(bundle.relations):
            yield self._noted(relation.where, self._relate, relation)
        for entry in bundle.entries:
            if entry.proposes:
                yield self._noted(entry.where, self._propose, entry)
        for session in bundle.sessions:
            with noting(self._report.problems, session.where):
                yield self._session(session)

    def removals(self, file: ImportedFile, *, follow: bool) -> list[Step]:
        """The steps that retire what the file no longer holds. Call it once every record is stored."""
        with self._core.db.read() as tx:
            removed = file.removed(tx, self._claims)
            added = memories.by_ids(tx, self._person, list(self._new)) if removed and follow else []
        if not removed:
            return []
        # A record that could not be read has not been removed.
        if not follow or self._report.problems:
            remedy = "Mend the unreadable records, and run this again" if follow else "Add --follow"
            self._report.notes.append(
                f"Still active, though no longer in this source: {len(removed):,}. {remedy} to replace or forget them."
            )
            return []
        newer = successors(removed, added)
        self._report.replaced += len(newer)
        self._report.forgotten += len(removed) - len(newer)
        retire = partial(file.retire, writer=self._writer)
        return (
            []
            if self._report.dry_run
            else [partial(retire, old=old, successor=newer.get(old.id)) for old in removed]
        )

    def _noted(self, where: str, step: Callable[..., None], *arguments: object) -> Step:
        def noted(tx: Transaction) -> None:
            with noting(self._report.problems, where):
                step(tx, *arguments)

        return noted

    def _scope(self, own: str | None, found: list[str]) -> Clean:
        scope = clean_scope(self._core.cleaner, own or GLOBAL, found)
        if self._under == GLOBAL or within(scope, self._under):
            return scope
        return clean_scope(self._core.cleaner, self._under if scope == GLOBAL else f"{self._under}/{scope}")

    def _memory(self, entry: Entry) -> Step:
        draft = policy.authorize_and_redact(self._person, entry.draft, self._core.cleaner)
        found = list(draft.redacted)
        origin = clean_origin(self._core.cleaner, entry.source, found)
        scope = draft.scope if self._under == GLOBAL else self._scope(draft.scope, found)
        draft = replace(draft, scope=scope, redacted=tuple(found))
        former = entry.formerly and clean_draft(self._core.cleaner, entry.formerly, GLOBAL)
        former = former and replace(former, scope=self._scope(former.scope, []))
        return self._noted(entry.where, self._store, entry, draft, origin, former)

    def _store(
        self,
        tx: Transaction,
        entry: Entry,
        draft: CleanDraft,
        origin: Clean | None,
        former: CleanDraft | None,
    ) -> None:
        # Versions of one memory may read the same, as when a change was taken back.
        claim = (entry.status or Status.ACTIVE, entry.key if entry.key in self._versioned else None)
        versioned = (essence(draft.content), draft.scope, draft.type, draft.title, repr(draft.metadata))
        identity = (entry.id, claim, versioned, draft.occurred_at or entry.created, draft.valid_until)
        id, known = self._place(tx, entry, draft, claim)
        if self._report.dry_run and identity in self._planned:
            id, known = self._planned[identity], True
        outdated = self._outdated(tx, former, draft) if former and not known else None
        if outdated and outdated.status is not Status.ACTIVE:  # The person has updated or forgotten it.
            id, known = outdated.id, True
        if known:
            self._report.present += 1
        else:
            self._report.added += 1
            self._report.redacted.update(draft.redacted)
            self._report.replaced += outdated is not None
            self._new.add(id)
            if self._report.dry_run:
                self._planned[identity] = id
            else:
                self._writer.place(tx, self._person, draft, self._row_state(id, entry, origin), imported=True)
                if entry.outcomes:
                    guides_sql.add(tx, id, entry.outcomes)
                if outdated:
                    self._writer.supersede(tx, self._person, [outdated.id], id)
                    if (
                        self._file
                    ):  # Or another file with this rule would take it for one that the person updated.
                        self._file.note(tx, outdated.id, retired=True)
        if self._file and not self._report.dry_run and not (known and outdated):
            self._file.note(tx, id)
        self._claims.setdefault(id, claim)
        if entry.key:
            self._arrived.setdefault(entry.key, (id, entry))

    def _outdated(self, tx: Transaction, former: CleanDraft, draft: CleanDraft) -> Memory | None:
        """The memory that release 1.0.0 made of this record."""
        for twin in twins(tx, self._person, former, None):
            imported = twin.source_id == self._person.client_id and not is_from_a_known_file(tx, twin.id)
            section = twin.metadata.get("section")
            if imported and twin.id not in self._claims and section in (None, draft.metadata.get("section")):
                return twin
        return None

    def _place(self, tx: Transaction, entry: Entry, draft: CleanDraft, claim: Hashable) -> tuple[str, bool]:
        """The id that the entry has in this store, and whether it is there already."""
        for id in possible_ids(self._person, entry.id) if entry.id else ():
            if not sql.is_taken(tx, "memories", id):
                refuse_purged(tx, self._person, id)
                return id, False
            if holder := memories.get(tx, self._person, id):
                if essence(holder.content) == essence(draft.content) and not self._is_returning(tx, holder):
                    return id, True
                break  # The same id on another text: both are kept.
        for twin in twins(tx, self._person, draft, draft.occurred_at or entry.created):
            if not self._is_returning(tx, twin) and self._claims.get(twin.id, claim) == claim:
                self._add_tags(tx, twin, draft)
                return twin.id, True
        return new_id(), False

    def _is_returning(self, tx: Transaction, memory: Memory) -> bool:
        """Whether following the file replaced or forgot this memory, so that its record is stored anew."""
        return bool(
            memory.status is not Status.ACTIVE and self._file and self._file.has_retired(tx, memory.id)
        )

    def _add_tags(self, tx: Transaction, twin: Memory, draft: CleanDraft) -> None:
        if twin.status is Status.ACTIVE and set(draft.tags) - set(twin.tags) and not self._report.dry_run:
            self._writer.retag(tx, self._person, twin, clean_tags(self._core.cleaner, twin.tags + draft.tags))

    def _row_state(self, id: str, entry: Entry, origin: Clean | None) -> RowState:
        status = entry.status or Status.ACTIVE
        return RowState(
            id=id,
            user_id=self._person.user_id,
            source_id=self._person.client_id,
            created=entry.created or entry.modified or self._core.clock(),
            updated=entry.updated,
            status=status,
            approved=status is not Status.PENDING and not (entry.rejected and status is Status.TRASHED),
            pinned=entry.pinned and status is Status.ACTIVE,
            confidence=entry.confidence,
            uses=entry.uses,
            last_used=entry.last_used,
            origin=origin,
        )

    def _end(self, tx: Transaction, key: str) -> str | None:
        """The id that a link's end has here. None if its record has been reported as unreadable."""
        if key in self._arrived:
            return self._arrived[key][0]
        if key in self._keys:
            return None
        if key.isascii() and key.isalnum() and memories.get(tx, self._person, key):
            return key
        raise Invalid("It links to a memory that was not imported. Add that memory, or remove the link.")

    def _relate(self, tx: Transaction, relation: Relation) -> None:
        source, target = self._end(tx, relation.source), self._end(tx, relation.target)
        if not source or not target or source == target:
            return
        type, stated = relation.type, self._arrived.get(relation.target)
        if type is LinkType.SUPERSEDES and stated and stated[1].status is Status.ACTIVE:
            type = LinkType.RELATED_TO  # Status alone says whether a memory is current.
        link = Link(source, target, type, relation.automatic)
        if self._report.dry_run:
            self._report.links += self._would_add(tx, link)
        elif type is LinkType.SUPERSEDES:
            self._report.links += self._supersede(tx, link, relation.at)
        else:
            self._report.links += self._writer.link(tx, self._person, link)

    def _supersede(self, tx: Transaction, link: Link, at: datetime | None) -> bool:
        new, old = memories.by_ids(tx, self._person, [link.source_id, link.target_id])
        if old.superseded_by not in (None, new.id) and {old.id, new.id} <= self._new:
            return self._writer.link(tx, self._person, replace(link, type=LinkType.RELATED_TO))
        return attach(tx, self._writer, self._person, old, new, at or new.created, self._core.clock())

    def _would_add(self, tx: Transaction, link: Link) -> bool:
        ends = (link.source_id, link.target_id)
        key = (link.type, frozenset(ends) if link.type in SYMMETRIC else ends)
        if key in self._planned:
            return False
        self._planned[key] = link.source_id
        if link.type is LinkType.SUPERSEDES:
            return not versions.successor(tx, link.target_id)
        return not sql.stored_link(tx, link)

    def _propose(self, tx: Transaction, entry: Entry) -> None:
        olds = set(filter(None, (self._end(tx, key) for key in entry.proposes)))
        id = self._end(tx, entry.key) if entry.key else None
        proposal = memories.get(tx, self._person, id) if id and not self._report.dry_run else None
        if proposal and not proposal.approved and not versions.proposed(tx, proposal.id):
            versions.propose(tx, proposal.id, sorted(olds - {proposal.id}))

    def _session(self, entry: SessionEntry) -> Step:
        found: list[str] = []
        session = ArrivingSession(self._core.cleaner, entry, self._scope(entry.scope, found), found)

        def store(tx: Transaction) -> None:
            if not session.is_stored(tx, self._person):
                self._report.sessions += 1
                self._report.redacted.update(found)
                if not self._report.dry_run:
                    session.store(tx, self._person)

        return store
