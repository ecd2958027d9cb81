"""Speed at 1,000 memories, beside the peer and beside the floor."""

import subprocess
import time
from contextlib import ExitStack, closing
from statistics import harmonic_mean

from gateway.accounts import policy
from gateway.app import open_services
from gateway.db import meta
from gateway.domain.principal import Grant
from gateway.domain.records import Draft
from gateway.mcp.calls import call_tool
from gateway.memories.queries import Mode
from gateway.memories.sql.filters import Filter
from gateway.settings import Settings
from tests.bench.client import Client, p50, throughput
from tests.bench.servers import Ours, Peer, empty_server, resident_megabytes
from tests.support.gateway import COMMAND, Gateway

_STORED, _TIMED, _MIXED = 900, 200, 680
_ROUNDS = 4
"""Servers take turns, so that a change in the machine's own speed falls on all of them."""
_REST_SECONDS = 0.2
"""Lets one server's threads stop spinning before the next is timed."""


def _inputs(run):
    """No text is written or asked twice."""
    notes = {note.content: note for note in run.locomo.notes}
    return iter(notes.values()), iter(dict.fromkeys(question.text for question in run.locomo.questions))


class _Contender:
    def __init__(self, server, run):
        self.server = server
        self._notes, self._questions = _inputs(run)
        self.writes, self.recalls, self.rates, self.failed = [], [], [], 0

    def fill(self):
        self._time([self._write() for _ in range(_STORED)])

    def write(self):
        self.writes += self._time([self._write() for _ in range(_TIMED // _ROUNDS)])

    def recall(self):
        self.recalls += self._time([self._search() for _ in range(_TIMED // _ROUNDS)])

    def mix(self):
        calls = [self._search() if number % 5 else self._write() for number in range(_MIXED // _ROUNDS)]
        rate, failed = throughput(self.server.url, calls)
        self.rates.append(rate)
        self.failed += failed

    @property
    def rate(self):
        return harmonic_mean(self.rates)

    def _time(self, calls):
        """With no pause, so that our writes are timed while earlier ones are being embedded."""
        with closing(Client(self.server.url)) as client:
            return [client.timed(*call) for call in calls]

    def _write(self):
        return self.server.write(next(self._notes))

    def _search(self):
        return self.server.search(next(self._questions))


def against_peer(run):
    servers = {
        "default": Ours(run.folder("default")),
        "MiniLM": Ours(run.folder("minilm"), embedding_model="minilm"),
    }
    if run.peer:
        servers["peer"] = Peer(run.peer, run.folder("peer"))
    with ExitStack() as stack:
        field = {name: _Contender(stack.enter_context(server), run) for name, server in servers.items()}
        for server in servers.values():
            server.settle()
        for step in ["fill", *(step for step in ("write", "recall", "mix") for _ in range(_ROUNDS))]:
            for contender in field.values():
                getattr(contender, step)()
                contender.server.settle()
                time.sleep(_REST_SECONDS)
        for name, one in field.items():
            run.times(f"{name}: write", one.writes)
            run.times(f"{name}: recall", one.recalls)
            run.figure(f"{name}: 16 clients, calls a second", one.rate)
            run.figure(f"{name}: failed calls", one.failed, at_most=None if name == "peer" else 0)
            megabytes = resident_megabytes(one.server)
            run.figure(f"{name}: resident MB", megabytes, at_most=350 if name == "default" else None)
    if peer := field.get("peer"):
        ours = field["default"]
        run.figure("Recall p50, times faster", p50(peer.recalls) / p50(ours.recalls), at_least=3.5)
        run.figure("Write p50, times faster", p50(peer.writes) / p50(ours.writes), at_least=3)
        run.figure("16 clients, times the calls", ours.rate / peer.rate, at_least=4)
        run.figure("The same with MiniLM", field["MiniLM"].rate / peer.rate)


def parts(run):
    """Each layer of a call on its own, in this process, over 1,000 memories."""
    with empty_server() as url, closing(Client(url)) as client:
        run.figure("An empty SDK call, ms", p50([client.timed("nothing", {}) for _ in range(500)]))
    notes, questions = _inputs(run)
    with open_services(Settings(home=run.folder("parts")), notify=lambda line: None) as services:
        me = services.clients.add(services.clients.person(), "bench", Grant()).client.principal()
        search, core = services.search, services.core

        def draft():
            return Draft(content=next(notes).content)

        def commit():
            with core.db.write() as tx:
                meta.put(tx, "bench", str(time.perf_counter()))

        for _ in range(_STORED):
            services.memories.remember(me, draft())
        search.reindex(lambda *_: None)
        layers = {
            "Recall: embedding the query": lambda: search.embedder.query(next(questions)),
            "Recall: that and ranking": lambda: search.rank(next(questions), Filter(me), Mode.HYBRID, 11),
            "Recall: the whole tool": lambda: call_tool(services, me, "recall", {"query": next(questions)}),
            "Write: redaction": lambda: policy.authorize_and_redact(me, draft(), core.cleaner),
            "Write: that, similar memories and conflicts": (
                lambda: services.memories.nearby(me, policy.authorize_and_redact(me, draft(), core.cleaner))
            ),
            "Write: one durable commit": commit,
            "Write: the whole tool": lambda: call_tool(
                services, me, "remember", {"content": draft().content}
            ),
            "After a write: embedding it": lambda: search.embedder.passages([draft().content]),
        }
        for name, work in layers.items():
            run.figure(f"{name}, ms", 1000 * _median_seconds(work, _TIMED))


def commands(run):
    gateway = Gateway(run.folder("commands"))
    gateway.add_client("bench")
    for arguments in (["--help"], ["client", "list"]):

        def start(arguments=arguments):
            subprocess.run([*COMMAND, *arguments], env=gateway.environment, capture_output=True, check=True)

        run.figure(f"{' '.join(arguments)}, seconds", _median_seconds(start, 9), at_most=0.4)


def _median_seconds(work, repeats):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return p50(times)
