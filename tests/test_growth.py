"""Work grows no faster than the store. These count rows, calls and bytes; tests/bench/growth measures time."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from gateway.db.sqlite import SqliteTransaction
from gateway.learning.review.reports import Review
from gateway.learning.suggestions import rules
from gateway.memories.conflicts import scanning
from gateway.memories.sql import versions
from tests.bench.growth.run import costs
from tests.bench.growth.stores import Store
from tests.support.programs import wait_for
from tests.support.site import http, public_url, services, visit  # noqa: F401


@pytest.fixture
def database_url():
    return None


@pytest.fixture
def store(services):  # noqa: F811
    return Store(services)


@pytest.fixture
def steps(monkeypatch):
    """Runs a function, and returns how many instructions SQLite ran for it, in hundreds."""
    rows, counted = SqliteTransaction.rows, []

    def counting(tx, *arguments):
        tx._connection.set_progress_handler(lambda: bool(counted.append(1)), 100)
        try:
            return rows(tx, *arguments)
        finally:
            tx._connection.set_progress_handler(None)

    def steps(work):
        counted.clear()
        with monkeypatch.context() as patch:
            patch.setattr(SqliteTransaction, "rows", counting)
            work()
        return len(counted)

    return steps


def calls_of(monkeypatch, module, name):
    function, calls = getattr(module, name), []
    monkeypatch.setattr(module, name, lambda *given: calls.append(given) or function(*given))
    return calls


@pytest.mark.slow
def test_the_benchmark_runs_or_names_every_tool_route_and_command():
    assert costs("memories", 0)["tool recall, latest"].size


def test_reading_one_chain_costs_the_same_in_a_larger_store(store, steps):
    def read():
        with store.services.core.db.read() as tx:
            assert all(versions.chain(tx, store.hub) for _ in range(20))

    small = steps(read)
    store.memories(300)
    assert steps(read) < 1.5 * small


@pytest.mark.parametrize("axis", ["versions", "links"])
def test_undoing_a_client_is_linear(store, steps, call, clock, axis):
    def grow(count):
        for _ in range(count):  # Each is an action of its own, as it would be for a real client.
            getattr(store, axis)(1)
        # A change that stands on the client's, so that those are kept and reported.
        store.hub = call(store.owner, "update", id=store.hub, title=str(count)).id
        since = clock() - timedelta(days=1)
        return steps(lambda: store.services.undo.preview(store.owner, store.writer.client_id, since))

    base = grow(0)
    small, large = grow(40) - base, grow(120) - base
    assert large < 5 * small


def test_importing_a_chain_again_is_linear(store, steps):
    def grow(count):
        store.versions(count)
        bundle = store.services.exporter.bundle(store.owner)
        return steps(lambda: store.services.importer.run(store.owner, bundle))

    base = grow(0)
    small, large = grow(40) - base, grow(120) - base
    assert large < 5 * small


def test_a_scan_does_not_compare_a_scope_again_for_each_one_below_it(store, monkeypatch, call):
    store.scopes(200)
    old = call(store.writer, "remember", content="The heron cache holds 512 entries.", scope="projects").id
    with store.services.core.db.write() as tx:  # As an import would, with no check.
        new = store.add(tx, "projects/heron", "The heron cache holds 64 entries.")
    compared = calls_of(monkeypatch, scanning, "disagreement")
    assert (old, new) in [(one.old.id, one.new.id) for one in store.services.conflicts.scan(store.owner)]
    assert len(compared) < 20 * 300


def test_suggestions_stop_once_they_have_enough_and_remember_what_they_parsed(store, monkeypatch):
    with store.services.core.db.write() as tx:
        for number in range(100):
            store.add(tx, "alike", f"Heron {number} nests by the old mill.")
            store.add(tx, "alike", f"Heron {number} nests by the old mill pond.")
    first = store.services.suggestions.list(store.owner)
    assert [one.kind for one in first].count("merge") == 5
    parsed = calls_of(monkeypatch, rules, "statements")
    assert store.services.suggestions.list(store.owner) == first
    assert len(parsed) < 30


def test_the_links_of_a_memory_come_in_pages(store, http, call):  # noqa: F811
    store.links(120)
    assert "and 100 more" in call(store.writer, "get", id=store.hub)
    http.get(store.services.signin.link(store.owner.user_id))
    assert "All 120 links" in http.get(f"/graph/panel/{store.hub}").text
    pages = [http.get(f"/memories/{store.hub}").text]
    while more := re.search(r'rel="next" href="([^"]+)"', pages[-1]):
        pages.append(http.get(more[1]).text)
    others = [re.findall(r'name="other" value="(\w+)"', page) for page in pages]
    assert list(map(len, others)) == [50, 50, 20]
    assert len({id for page in others for id in page}) == 120


def test_every_scope_can_be_listed(store, call):
    with store.services.core.db.write() as tx:
        for number in range(200):
            store.add(tx, f"{'long-' * 90}{number}")
    replies = [call(store.writer, "list_scopes")]
    while more := re.search(r"offset=(\d+)", replies[-1].outside):
        replies.append(call(store.writer, "list_scopes", offset=int(more[1])))
    listed = [line.partition(":")[0] for reply in replies for line in reply.bodies[0].splitlines()]
    assert len(replies) > 1
    assert listed == list(store.services.reader.scopes(store.writer))
    assert "past the end" in call(store.writer, "list_scopes", offset=len(listed))


def test_a_flood_of_reviews_leaves_threads_for_other_calls(store, http, monkeypatch):  # noqa: F811
    def post(tool, **arguments):
        params = {"name": tool, "arguments": arguments}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        return http.post(f"/mcp/{store.credential.token}", json=request).text

    release, running = threading.Event(), []
    monkeypatch.setattr(Review, "tables", lambda *_: (running.append(1), release.wait(60), [])[-1])
    with ThreadPoolExecutor(45) as pool:
        for _ in range(45):
            pool.submit(post, "review", topic="stats")
        try:
            wait_for(lambda: len(running) >= 2, "two reviews to begin")
            assert store.hub in post("get", id=store.hub)
            assert len(running) == 2
        finally:
            release.set()
    assert len(running) == 45
