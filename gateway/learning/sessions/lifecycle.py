"""Sessions: what a client tried on a task, so that no client walks into the same dead end again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from gateway.accounts import policy
from gateway.db.database import Transaction
from gateway.domain import limits
from gateway.domain.errors import Invalid, NotFound
from gateway.domain.principal import Principal, ToolSet
from gateway.domain.records import GLOBAL, Draft, Link, LinkType, Memory, MemoryType, Status, new_id
from gateway.learning.briefings.builder import Briefing, Briefings
from gateway.learning.guides.records import TaskOutcome
from gateway.learning.sessions import sql
from gateway.learning.sessions.dead_ends import DeadEnds
from gateway.learning.sessions.records import Attempt, AttemptOutcome, DeadEnd, Session, SessionStats
from gateway.learning.sessions.tracker import SessionTracker
from gateway.memories.editing import Memories, Written
from gateway.memories.index.search import Search
from gateway.memories.lookup import latest
from gateway.memories.sql import memories, redactions
from gateway.memories.writer import Writer
from gateway.runtime.core import Core
from gateway.safety.cleaning import Clean
from gateway.safety.drafts import clean_field

_CONSIDERED_USES = 60
_LINKED_USES = 8
_RETRY = timedelta(minutes=2)


@dataclass(frozen=True)
class Started:
    session: Session
    briefing: Briefing
    dead_ends: list[DeadEnd]
    redacted: tuple[str, ...]


@dataclass(frozen=True)
class Attempted:
    session: Session
    attempt: Attempt
    repeats: list[DeadEnd]
    redacted: tuple[str, ...]


@dataclass(frozen=True)
class Ended:
    session: Session
    lessons: list[Written]
    linked: int
    """How many of the memories that it used were linked."""


class Sessions:
    def __init__(
        self,
        core: Core,
        tracker: SessionTracker,
        writer: Writer,
        memories: Memories,
        briefings: Briefings,
        search: Search,
    ) -> None:
        self._core = core
        self._tracker = tracker
        self._writer = writer
        self._memories = memories
        self._briefings = briefings
        self._dead_ends = DeadEnds(core, search)

    def start(
        self, principal: Principal, task: str, scope: str | None = None, max_tokens: int | None = None
    ) -> Started:
        policy.require_write(principal)
        found: list[str] = []
        task = self._required("task", task, found)
        asked = scope or principal.project
        place = self._core.scope(asked or policy.default_scope(principal))
        policy.require_readable_scope(principal, place)
        place = self._core.scope(policy.own_scope(principal, place))
        now = self._core.clock()
        self._tracker.store_calls()
        with self._core.db.write() as tx:
            session = None
            for other in sql.open_at(tx, principal, now):
                untouched = not other.attempts and now - other.started < _RETRY
                if other.task is None:
                    sql.end_implicit(tx, other)
                elif untouched and (other.task, other.scope) == (task, place):  # The call is being repeated.
                    session = other
            session = session or self._tracker.open(tx, principal, now, place, task)
            self._wrote(tx, principal, session, found)
        briefing = self._briefings.context(principal, scope, task, max_tokens)
        self._tracker.briefed(principal, briefing.memories)
        earlier = self._dead_ends.of_tasks_like(principal, task, place if asked else GLOBAL)
        return Started(session, briefing, earlier, tuple(found))

    def attempt(
        self,
        principal: Principal,
        approach: str,
        outcome: AttemptOutcome,
        reason: str | None = None,
        session: str | None = None,
    ) -> Attempted:
        policy.require_write(principal)
        found: list[str] = []
        approach = self._required("approach", approach, found)
        why = self._clean("reason", reason, found) or None
        id, now = new_id(), self._core.clock()
        self._tracker.store_calls()
        with self._core.db.write() as tx:
            current = self._resolve(tx, principal, session)
            if current.outcome or (current.task is None and current.over(now)):
                raise Invalid("That session has ended. Leave session out, or call session_start.")
            attempt = Attempt(
                id=id, session_id=current.id, approach=approach, outcome=outcome, reason=why, created=now
            )
            last = sql.attempts(tx, current.id)[-1:]
            if last and replace(last[0], id=id, created=now) == attempt and now - last[0].created < _RETRY:
                attempt = last[0]
            else:
                sql.add_attempt(tx, attempt, approach=approach, reason=why)
            self._wrote(tx, principal, current, found)
        repeats = self._dead_ends.repeated_by(principal, approach, current.scope, besides=id)
        return Attempted(current, attempt, repeats, tuple(found))

    def end(
        self,
        principal: Principal,
        outcome: TaskOutcome,
        lessons: Sequence[str] = (),
        session: str | None = None,
    ) -> Ended:
        """Ending a session again is harmless, so a call that timed out can be repeated."""
        policy.require_write(principal)
        limits.check_count("lessons", len(lessons), limits.FACTS)
        drafts = [
            policy.authorize_and_redact(
                principal, Draft(content=lesson, type=MemoryType.LESSON), self._core.cleaner
            )
            for lesson in lessons
            if lesson.strip()
        ]
        now = self._core.clock()
        with self._core.db.read() as tx:
            current = None if session else self._just_ended(tx, principal, outcome)
        if not current:
            self._tracker.store_calls()
            with self._core.db.write(wait=False) as tx:
                current = self._resolve(tx, principal, session)
        place = self._core.scope(policy.own_scope(principal, current.scope))
        drafts = [replace(draft, scope=place) for draft in drafts]
        prepared = [(draft, self._memories.nearby(principal, draft)) for draft in drafts]
        with self._core.db.write() as tx:
            stored = [self._memories.write(tx, principal, draft, nearby) for draft, nearby in prepared]
            linked = self._link(tx, principal, current, [written.memory for written in stored])
            sql.end(tx, current.id, now, outcome)
        return Ended(replace(current, ended=now, outcome=outcome), stored, linked)

    def rejected_like(self, principal: Principal, query: str, scope: str | None) -> list[DeadEnd]:
        """What `recall` adds for a query. Only a client with the learning tools may see attempts."""
        if not policy.has_tool_set(principal, ToolSet.LEARNING):
            return []
        return self._dead_ends.asked_about(principal, query, self._core.scope(scope) if scope else None)

    def recent(self, principal: Principal, limit: int) -> list[Session]:
        with self._core.db.read() as tx:
            return sql.of_user(tx, principal, limit)

    def stats(self, principal: Principal) -> SessionStats:
        with self._core.db.read() as tx:
            return sql.stats(tx, principal, self._core.clock())

    def _resolve(self, tx: Transaction, principal: Principal, id: str | None) -> Session:
        """The client's own session of that id or, with none, the one that it is working in."""
        now = self._core.clock()
        ongoing = sorted(sql.open_at(tx, principal, now), key=lambda session: session.task is None)
        if not id:
            session = ongoing[0] if ongoing else self._tracker.open(tx, principal, now)
        elif id.strip().isprintable() and (named := sql.own(tx, principal, id.strip().upper())):
            session = named
        else:
            raise NotFound("This client has no session of that id. Leave session out, or call session_start.")
        for other in ongoing:
            # The calls made since a pause turn out to belong to the task after all.
            if session.task and not session.outcome and not other.task and not other.attempts:
                sql.add_uses(tx, session.id, sql.most_used(tx, other.id, _CONSIDERED_USES))
                sql.end_implicit(tx, other)
        return session

    def _just_ended(self, tx: Transaction, principal: Principal, outcome: TaskOutcome) -> Session | None:
        """The session that this very call ended a moment ago, if it is being repeated."""
        last, now = sql.last_own(tx, principal), self._core.clock()
        return last if last and last.outcome is outcome and now - last.active < _RETRY else None

    def _wrote(self, tx: Transaction, principal: Principal, session: Session, redacted: list[str]) -> None:
        sql.resume(tx, session.id, self._core.clock(), unreviewed=policy.only_proposes(principal))
        redactions.tally(tx, principal.user_id, redacted)

    def _link(self, tx: Transaction, principal: Principal, session: Session, lessons: list[Memory]) -> int:
        """Link each lesson to what the session used or, with no lesson, the most used to the others."""
        if policy.only_proposes(principal):
            return 0
        lesson_ids = {lesson.id for lesson in lessons}
        principal = policy.without_shares(principal)  # Links in a share would show what a member read.
        read = memories.by_ids(tx, principal, list(sql.most_used(tx, session.id, _CONSIDERED_USES)))
        current = (latest(tx, principal, memory) for memory in read)
        used = dict.fromkeys(memory.id for memory in current if memory.status is Status.ACTIVE)
        ids = [id for id in used if id not in lesson_ids][:_LINKED_USES]
        links = [Link(lesson.id, id, LinkType.REFERENCES) for lesson in lessons for id in ids]
        links = links or [Link(ids[0], id, LinkType.RELATED_TO, automatic=True) for id in ids[1:]]
        for link in links:
            self._writer.link(tx, principal, link)
        return len(ids) if links else 0

    def _clean(self, name: str, text: str | None, found: list[str]) -> Clean:
        return clean_field(self._core.cleaner, name, (text or "").strip(), limits.QUERY_BYTES, found)

    def _required(self, name: str, text: str, found: list[str]) -> Clean:
        cleaned = self._clean(name, text, found)
        if not cleaned.strip():
            raise Invalid(f"{name} is empty. Describe it in a sentence.")
        return cleaned
