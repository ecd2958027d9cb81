"""Reports on the state of a user's memory, as tables that any way in can show."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import fmean

from gateway.accounts import policy
from gateway.domain.principal import Principal
from gateway.domain.records import LinkType, MemoryType, Status
from gateway.domain.zones import local
from gateway.learning.guides.practice import Guides
from gateway.learning.review import audit
from gateway.learning.review.topics import Topic
from gateway.learning.sessions.lifecycle import Sessions
from gateway.learning.sessions.tracker import SessionTracker
from gateway.memories import fading
from gateway.memories.sketches import Sketch
from gateway.memories.sql import memories, scans
from gateway.memories.sql.filters import Filter
from gateway.runtime.core import Core

_GIST = 100
_MONTH = timedelta(days=30)
_WEEKS = 8
_EXAMPLES = 10
_SESSIONS = 10
_WORK = (MemoryType.TODO, MemoryType.ISSUE)
_REMEDIES = {
    "duplicates": "Merge them: remember with supersedes.",
    "superseded with no successor": "Forget it and undo that, which makes it current.",
    "active with a successor": "Forget the one that is out of date.",
    "missing from the search index": "Run reindex.",
    "confidence out of range": "Change its text, which resets confidence.",
    "stored in the future": "Check this machine's clock.",
    "holds a secret": "Ask the user to run `memory-gateway purge --secrets`.",
}


@dataclass(frozen=True)
class Table:
    """Its name and column names are ours. Any cell may be stored text."""

    name: str
    rows: Sequence[Mapping[str, object]]


class Review:
    def __init__(self, core: Core, guides: Guides, sessions: Sessions, tracker: SessionTracker) -> None:
        self._core = core
        self._guides = guides
        self._sessions = sessions
        self._tracker = tracker

    def narrowed(self, principal: Principal, scope: str | None) -> Principal:
        """The same caller, seeing only what it may within `scope`. Every report then keeps to that."""
        return policy.narrowed(principal, self._core.scope(scope)) if scope else principal

    def tables(self, principal: Principal, topic: Topic) -> list[Table]:
        """Conflicts and suggestions are not tables, and have services of their own."""
        reports = {
            Topic.STATS: self._stats,
            Topic.PROJECTS: self._projects,
            Topic.SESSIONS: self._session_stats,
            Topic.AUDIT: self._audit,
            Topic.LIBRARY: self._contents,
        }
        chosen = (report for name, report in reports.items() if topic in (name, Topic.LIBRARY))
        return [table for report in chosen for table in report(principal)]

    def _stats(self, principal: Principal) -> list[Table]:
        now = self._core.clock()
        with self._core.db.read() as tx:
            active = scans.sketches(tx, Filter(principal), 0)
            links = scans.links_among(tx, Filter(principal))
            statuses = {one.value: memories.count(tx, Filter(principal, statuses=(one,))) for one in Status}
        linked = {id for *ends, _ in links for id in ends}
        totals = statuses | {
            "pinned": sum(one.pinned for one in active),
            "open_work": _open_work(active),
            "stale": sum(fading.is_stale(one, now) for one in active),
            "unlinked": len(active) - len(linked),
            "conflicts": sum(type == LinkType.CONTRADICTS for *_, type in links),
            "confidence": _confidence(active),
        }
        return [
            Table("totals", [totals]),
            _counted("types", "type", (one.type for one in active)),
            _counted("scopes", "scope", (one.scope for one in active)),
            _counted("sources", "source", (one.source for one in active)),
            _counted("links", "type", (type for *_, type in links)),
        ]

    def _audit(self, principal: Principal) -> list[Table]:
        """Every check, with how many memories fail it."""
        principal = policy.without_shares(principal)
        cleaner = self._core.cleaner
        with self._core.db.read() as tx:
            found = audit.faults(tx, principal, self._core.clock())
            # The rules grow, and an operator can add patterns after a memory was stored.
            found["holds a secret"] = [
                id for id, text in audit.texts(tx, principal) if cleaner.clean(text) != text
            ]
        rows = [
            {
                "check": name,
                "found": len(ids),
                "ids": " ".join(ids[:_EXAMPLES]),
                "remedy": _REMEDIES[name] * bool(ids),
            }
            for name, ids in found.items()
        ]
        return [Table("audit", rows)]

    def _projects(self, principal: Principal) -> list[Table]:
        """Health by project, which is a scope's first two parts, and growth by week."""
        now = self._core.clock()
        with self._core.db.read() as tx:
            active = scans.sketches(tx, Filter(principal), 0)
            conflicts = scans.links_among(tx, Filter(principal), LinkType.CONTRADICTS)
        project = {one.id: "/".join(one.scope.split("/")[:2]) for one in active}
        disputes = Counter(project[id] for id, _, _ in conflicts)
        groups: defaultdict[str, list[Sketch]] = defaultdict(list)
        for one in active:
            groups[project[one.id]].append(one)
        weeks = Counter((now - one.created).days // 7 for one in active)
        growth = [
            {"week_ending": local(now - timedelta(weeks=ago)).date().isoformat(), "added": weeks[ago]}
            for ago in range(_WEEKS)
        ]
        rows = [{"project": name} | _health(group, disputes[name], now) for name, group in groups.items()]
        return [Table("projects", rows), Table("growth", growth)]

    def _session_stats(self, principal: Principal) -> list[Table]:
        self._tracker.flush()
        stats = self._sessions.stats(principal)
        totals = {
            "total": stats.total,
            "open": stats.open,
            **{str(one): count for one, count in stats.by_outcome.items()},
        }
        now = self._core.clock()
        recent = [
            {
                "started": one.started,
                "client": one.client,
                "scope": one.scope,
                "outcome": one.outcome or ("idle" if one.over(now) else "open"),
                "attempts": one.attempts,
                "task": one.task[:_GIST] if one.task else "(implicit)",
            }
            for one in self._sessions.recent(principal, _SESSIONS)
        ]
        return [
            Table("sessions", [totals | {"attempts": stats.attempts, "dead_ends": stats.dead_ends}]),
            Table("recent_sessions", recent),
        ]

    def _contents(self, principal: Principal) -> list[Table]:
        """Every guide with its record, and every memory in a line, newest first."""
        now = self._core.clock()
        guides = [
            {
                "id": guide.memory.id,
                "name": guide.name[:_GIST],
                "category": guide.category,
                "uses": guide.record.uses,
                "success_rate": guide.record.rate and round(guide.record.rate, 2),
                "learnings": len(guide.manual.learnings),
            }
            for guide in self._guides.every(principal)
        ]
        with self._core.db.read() as tx:
            active = scans.sketches(tx, Filter(principal), _GIST)
        listed = [
            {
                "id": one.id,
                "scope": one.scope,
                "type": one.type,
                "uses": one.uses,
                "confidence": round(one.confidence, 2),
                "freshness": round(fading.freshness(one, now), 2),
                "text": one.title or one.opening,
            }
            for one in active
            if one.type is not MemoryType.GUIDE
        ]
        return [Table("guides", guides), Table("memories", listed)]


def _counted(name: str, column: str, values: Iterable[str]) -> Table:
    return Table(name, [{column: value, "count": count} for value, count in Counter(values).most_common()])


def _open_work(sketches: Sequence[Sketch]) -> int:
    return sum(one.type in _WORK and not one.closed for one in sketches)


def _confidence(sketches: Sequence[Sketch]) -> float | None:
    return round(fmean(one.confidence for one in sketches), 2) if sketches else None


def _health(group: Sequence[Sketch], conflicts: int, now: datetime) -> dict[str, object]:
    months = Counter((now - one.created) // _MONTH for one in group)
    stale = sum(fading.is_stale(one, now) for one in group)
    last = max(map(fading.last_touched, group))
    if conflicts:
        health = "conflicts"
    elif stale * 2 > len(group):
        health = "stale"
    else:
        health = "dormant" if now - last > _MONTH else "good"
    return {
        "health": health,
        "memories": len(group),
        "last_30d": months[0],
        "previous_30d": months[1],
        "guides": sum(one.type is MemoryType.GUIDE for one in group),
        "open_work": _open_work(group),
        "conflicts": conflicts,
        "stale": stale,
        "confidence": _confidence(group),
        "last_used": local(last).date().isoformat(),
    }
