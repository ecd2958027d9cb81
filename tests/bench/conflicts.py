"""Times `review` on a store with planted conflicts: python -m tests.bench.conflicts [MEMORIES]

The memories are generated, all in one scope, and made of words that each recur about a hundred times, so
that no rare word points the scan at a partner. They are stored as an import stores them, unchecked.
"""

import random
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

from gateway.accounts import policy
from gateway.app import open_services
from gateway.domain.records import Draft
from gateway.mcp.calls import call_tool
from gateway.settings import Settings

PLANTED = 200
PARTS = "gateway worker cache queue scheduler importer exporter indexer proxy archive"
CLAIMS = (
    ("listens on port {n}", "listens on port {m}"),
    ("times out after {n} seconds", "times out after {m} seconds"),
    ("keeps at most {n} connections", "keeps at most {m} connections"),
    ("is restarted on Monday", "is restarted on Thursday"),
    ("is hosted in Frankfurt", "is hosted in Dublin"),
    ("logs as JSON", "logs as XML"),
    ("has tracing enabled", "has tracing disabled"),
    ("is safe to redeploy", "is not safe to redeploy"),
    ("retries failed jobs", "never retries failed jobs"),
    ("is backed up daily", "is backed up weekly"),
)
ASIDES = (
    "",
    " Ask the platform team before changing it.",
    " This came up in planning. Nobody objected to it.",
)


def corpus(size):
    """The texts, and the places of each planted pair."""
    chance = random.Random(6)
    names = [
        "".join(parts).title() for parts in product(*[("ka", "lo", "mi", "ru", "ze", "vo", "ti", "na")] * 4)
    ]
    chance.shuffle(names)
    subjects = list(product(names[: size // 100 + 1], PARTS.split(), CLAIMS))
    chance.shuffle(subjects)

    def text(number, side):
        name, part, claim = subjects[number]
        return f"The {name} {part} {claim[side].format(n=number + 2, m=number + 7)}.{chance.choice(ASIDES)}"

    originals = size - PLANTED
    changed = chance.sample(range(originals), PLANTED)
    texts = [text(number, 0) for number in range(originals)] + [text(number, 1) for number in changed]
    return texts, list(zip(changed, range(originals, size), strict=True))


def main(size):
    texts, planted = corpus(size)
    with (
        tempfile.TemporaryDirectory() as home,
        open_services(Settings(home=Path(home), embedding_model=None), notify=lambda line: None) as services,
    ):
        owner = services.clients.person()
        drafts = [
            policy.authorize_and_redact(owner, Draft(content=text), services.core.cleaner) for text in texts
        ]
        with services.core.db.write() as tx:
            ids = [services.writer.add(tx, owner, draft) for draft in drafts]
        print(f"{size:,} memories")
        for topic in ("conflicts", "suggestions", "library"):
            wall, cpu = time.perf_counter(), time.process_time()
            assert not call_tool(services, owner, "review", {"topic": topic}).is_error
            print(
                f"review {topic}: {time.perf_counter() - wall:.2f} s ({time.process_time() - cpu:.2f} s of CPU)"
            )
        wall = time.perf_counter()
        services.briefings.context(owner, task="which port does the gateway listen on")
        print(f"get_context: {time.perf_counter() - wall:.2f} s")
        found = {(one.old.id, one.new.id) for one in services.conflicts.scan(owner, limit=size)}
    wanted = {(ids[old], ids[new]) for old, new in planted}
    print(
        f"planted conflicts found: {len(found & wanted)} of {PLANTED}; other pairs flagged: {len(found - wanted)}"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
