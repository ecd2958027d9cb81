"""How fast the dashboard's pages answer with 10,000 memories: `python -m tests.bench.dashboard`."""

import argparse
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

from gateway.app import open_services
from gateway.domain.principal import Grant
from gateway.memories.queries import Query
from gateway.settings import Settings
from tests.bench.client import p50, p95
from tests.bench.servers import Ours
from tests.support.crowd import ADJECTIVES, THINGS, fill

_TARGET_MS = 150
_REQUESTS = 30


def pages(ids):
    """For each kind of page: whether the target applies, and addresses of which no two searches are alike."""
    pairs = list(product(ADJECTIVES, THINGS))[::3]
    return {
        "List": (True, ["/memories"] * _REQUESTS),
        "List, later pages": (True, [f"/memories?cursor={id}" for id in ids]),
        "List, filtered": (True, [f"/memories?scope=projects/{b}&tag={a}&type=fact" for a, b in pairs]),
        "Search": (True, [f"/memories?q=when+is+the+{a}+{b}+rebuilt" for a, b in pairs]),
        "Search, half a word": (True, [f"/memories?q={a[:3]}{b[:2]}" for a, b in pairs]),
        "A memory": (False, [f"/memories/{id}" for id in ids]),
        "Activity": (False, ["/activity"] * _REQUESTS),
        "Overview": (False, ["/"] * _REQUESTS),
        "Inbox": (False, ["/inbox"] * _REQUESTS),
        "Suggestions": (False, ["/inbox/suggestions"] * 3),
        "Graph data": (False, ["/graph/data"] * 10),
    }


def timed(http, path):
    started = time.perf_counter()
    http.get(path).raise_for_status()
    return (time.perf_counter() - started) * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=10_000)
    parser.add_argument("--keyword", action="store_true", help="without the embedding model")
    given, missed = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        with open_services(Settings(home=home, embedding_model=None), notify=lambda line: None) as services:
            owner = services.clients.person()
            fill(services, services.clients.add(owner, "writer", Grant()).client.principal(), given.memories)
            ids = [memory.id for memory in services.reader.recall(owner, Query(limit=_REQUESTS)).memories]
        with Ours(home, **({"embedding_model": "off"} if given.keyword else {})) as server:
            server.settle()
            http = server.gateway.http
            http.get(server.gateway.json("dashboard")["url"])
            print(f"{given.memories:,} memories, {http.get('/ready').json()['search']} search")
            for name, (bound, paths) in pages(ids).items():
                timed(http, paths[0])
                times = [timed(http, path) for path in paths[1:]]
                late = bound and p95(times) > _TARGET_MS
                missed += [name] * late
                verdict = f"  {'MISSED' if late else 'met'}: at most {_TARGET_MS}" if bound else ""
                print(f"  {name:<24}{p50(times):>8.1f} ms p50, {p95(times):.1f} p95{verdict}", flush=True)
    if missed:
        sys.exit(f"Missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
