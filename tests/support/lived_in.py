"""A store as someone would have it after a year: memories in four languages, todos, links and chats."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

from gateway.domain.records import Draft, LinkType, MemoryType
from gateway.memories.queries import Query
from gateway.transfer.bundle import Bundle, Entry
from tests.support.chats import chat
from tests.support.gateway import ROOT

_LIVES = ("en-1", "en-2", "fr", "zh")
_TYPES = (MemoryType.FACT, MemoryType.NOTE, MemoryType.FACT, MemoryType.DECISION, MemoryType.PREFERENCE)

RUNBOOK = """## Restoring a backup
Stop the **writer** first, with `systemctl stop heron`.

شغّل الأمر `heron restore --at 5` ثم أعد تشغيل PostgreSQL.

```sh
# استعادة
heron restore --at 5
```
1. Check the row counts
2. Tell [the team](https://example.org/team)

![diagram](https://example.org/a.png) <b>Done</b>"""

_OTHERS = [
    Draft(content="The family car is a blue Volvo estate."),
    Draft(content="The bookings database is vacuumed on Sundays.", scope="projects/heron"),
    Draft(content="Émile looks after the spare keys."),
    Draft(content="Finish the course on transformers.", tags=("machine learning",)),
    Draft(content=RUNBOOK, title="Runbook", type=MemoryType.GUIDE, scope="projects/heron"),
    Draft(content="Renew the passport", type=MemoryType.TODO, metadata={"due": "2020-01-01"}),
    Draft(content="Repaint the shed", type=MemoryType.TODO, metadata={"due": "2100-01-01"}),
    Draft(content="Exports time out", type=MemoryType.ISSUE, scope="projects/heron"),
    Draft(content="Book the ferry", type=MemoryType.TODO, metadata={"status": "closed"}),
]


def furnish(services, person):
    lines = [
        line.split(" | ")
        for name in _LIVES
        for line in (ROOT / f"tests/bench/lives/{name}.txt").read_text(encoding="utf-8").splitlines()
        if line.startswith("M |")
    ]
    drafts = [
        Draft(content=text, scope=scope, type=_TYPES[number % len(_TYPES)])
        for number, (_, _, _, scope, text, *replaces) in enumerate(lines)
        if not replaces
    ] + _OTHERS
    start = datetime.now(UTC) - timedelta(hours=7 * len(drafts))
    entries = [Entry(draft=draft, created=start + timedelta(hours=7 * n)) for n, draft in enumerate(drafts)]
    assert not services.importer.run(person, Bundle("test", entries=entries)).problems
    project = services.reader.recall(person, Query(scope="projects/tidegauge", limit=12)).memories
    for one, other in pairwise(project):
        services.links.relate(person, one.id, other.id, LinkType.SUPPORTS)
    bread = ("My sourdough never rises.", "Feed the starter twice a day, and keep it at **26 °C**.")
    trip = ("Which ferry goes to Yarmouth?", "The one from Bar Harbor.")
    services.recorder.add(
        person,
        [chat("bread", *bread, title="Baking", source="chatgpt"), chat("trip", *trip, title="Holiday plans")],
    )
