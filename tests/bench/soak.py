"""32 clients for ten minutes, through token rotations, a full disk and a replica outage, and then a kill.

`python -m tests.bench.soak [--minutes 10]`. It needs Litestream and SeaweedFS, and root to mount the small disk
that it fills. It exits with 1 if a write is lost, a request fails unexpectedly, or memory grows.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from statistics import median

import httpx2
import psutil

from gateway.app import open_services
from gateway.domain.principal import Grant
from gateway.settings import Settings
from tests.support.crowd import ADJECTIVES, CLAIMS, THINGS
from tests.support.embedding import DEFAULT
from tests.support.gateway import Gateway
from tests.support.programs import wait_for
from tests.support.replies import Reply
from tests.support.s3 import S3Server

_CLIENTS = 32
_CALLS_A_SECOND = 1.5
_ROTATION_SECONDS = 10
_PHASES = (
    ("calm", 25),
    ("full disk", 10),
    ("after the disk", 15),
    ("outage", 10),
    ("both", 5),
    ("after both", 35),
)
"""Each with its share of the time, in percent."""
_GROWTH = 1.1


class Soak:
    def __init__(self, gateway, tokens):
        self.gateway, self.tokens, self.phase = gateway, tokens, _PHASES[0][0]
        self.outcomes, self.resident = defaultdict(list), defaultdict(list)
        self.acknowledged, self.replicated, self.rotations = {}, set(), Counter()
        self.stopping, self.rotating = threading.Event(), threading.Lock()

    def client(self, name):
        rng, mine = random.Random(name), []
        with httpx2.Client(base_url=self.gateway.url, timeout=60, trust_env=False) as http:
            for number in count():
                if self.stopping.wait(rng.expovariate(_CALLS_A_SECOND)):
                    return
                text = f"The {rng.choice(ADJECTIVES)} {rng.choice(THINGS)} {rng.choice(CLAIMS)}"
                written = {"content": f"{text} ({name}, {number}).", "scope": f"projects/{name}"}
                calls = [("remember", written)] * 2 + [("recall", {"query": text})] * 3
                calls += [("get_context", {"scope": written["scope"]})]
                calls += (
                    [("update", written | {"id": mine[-1]}), ("get", {"id": rng.choice(mine)})]
                    if mine
                    else []
                )
                tool, arguments = rng.choice(calls)
                reply = self._call(http, name, tool, arguments)
                if reply and "content" in arguments:
                    mine.append(reply.id)
                    self.acknowledged[reply.id] = arguments["content"]
                    self.replicated.update([] if "not yet replicated" in reply else [reply.id])

    def _call(self, http, name, tool, arguments):
        request = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": tool, "arguments": arguments},
        }
        token, phase, started, reply = self.tokens[name], self.phase, time.monotonic(), None
        try:
            response = http.post(f"/mcp/{token}", json=request)
        except httpx2.TransportError as error:
            outcome = "cut off by the kill" if self.stopping.is_set() else f"FAILED: {type(error).__name__}"
        else:
            outcome = f"FAILED: HTTP {response.status_code}"
            if response.status_code == 404:
                with self.rotating:
                    outcome = "old token refused" if token != self.tokens[name] else outcome
            elif response.is_success:
                result = response.json()["result"]
                reply = Reply(result["content"][0]["text"], result["isError"])
                outcome = _outcome(reply, "content" in arguments)
        self.outcomes[phase, outcome].append(time.monotonic() - started if reply else 0)
        return reply if reply and not reply.failed else None

    def rotate(self):
        rng = random.Random(0)
        while not self.stopping.wait(_ROTATION_SECONDS):
            name = rng.choice(list(self.tokens))
            with self.rotating:
                done = self.gateway.run("client", "rotate", name, "--json", check=False)
                if done.stdout:
                    self.tokens[name] = json.loads(done.stdout)["token"]
            refusal = "FAILED with a traceback" if "Traceback" in done.stderr else done.stderr.strip()[-100:]
            self.rotations["done" if done.stdout else refusal] += 1

    def sit_through(self, phase, seconds):
        self.phase, process, end = phase, psutil.Process(self.gateway.process.pid), time.monotonic() + seconds
        while time.monotonic() < end:
            self.resident[phase].append(process.memory_info().rss / 1e6)
            time.sleep(0.5)
        ready = self.gateway.http.get("/ready").json()
        print(f"{phase}: {self.resident[phase][-1]:.0f} MB, {process.num_fds()} files, {ready}", flush=True)
        return ready


def _outcome(reply, writes):
    if not reply.failed:
        return (
            "read"
            if not writes
            else "written, not replicated"
            if "not yet replicated" in reply
            else "written"
        )
    return "write refused: full" if writes and "full" in reply else f"FAILED: {reply.text[:100]}"


@contextmanager
def small_disk(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m", "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def full(disk):
    """Takes every free block, and whatever comes free meanwhile."""
    done = threading.Event()

    def fill(file):
        while not done.wait(0.05):
            with suppress(OSError):
                while True:
                    file.write(bytes(1 << 20))

    with tempfile.TemporaryFile(dir=disk, buffering=0) as file, ThreadPoolExecutor(1) as pool:
        pool.submit(fill, file)
        try:
            yield
        finally:
            done.set()


def contents(gateway, file):
    gateway.run("export", file)
    records = map(json.loads, file.read_text(encoding="utf-8").splitlines())
    return {record["id"]: record["content"] for record in records if "content" in record}


def run(soak, disk, s3, minutes):
    """Returns what `/ready` said at the end."""
    with ThreadPoolExecutor(_CLIENTS + 1) as pool:
        working = [pool.submit(soak.rotate), *(pool.submit(soak.client, name) for name in soak.tokens)]
        try:
            for phase, share in _PHASES:
                with ExitStack() as trouble:
                    if phase in ("full disk", "both"):
                        trouble.enter_context(full(disk))
                    (s3.down if phase in ("outage", "both") else s3.up)()
                    ready = soak.sit_through(phase, minutes * 60 * share / 100)
        finally:
            soak.stopping.set()
            soak.gateway.kill()
    for one in working:
        one.result()
    return ready


def verdicts(soak, ready, kept, restored):
    for (phase, outcome), times in sorted(soak.outcomes.items()):
        print(
            f"  {phase:<16}{outcome:<28}{len(times):>7,}  p50 {median(times) * 1000:.0f} ms, worst {max(times):.1f} s"
        )
    early, late = (median(soak.resident[phase][-40:]) for phase in (_PHASES[0][0], _PHASES[-1][0]))
    print(f"  {len(soak.acknowledged):,} writes acknowledged, {len(soak.replicated):,} of them as replicated")
    print(f"  {early:.0f} MB after warming up, {late:.0f} MB at the end; rotations: {dict(soak.rotations)}")
    outcomes = [outcome for _, outcome in soak.outcomes] + list(soak.rotations)
    return {
        "the store has every acknowledged write": soak.acknowledged.items() <= kept.items(),
        "the replica has every write acknowledged as replicated": soak.replicated <= restored.keys(),
        "nothing failed unexpectedly": not any(outcome.startswith("FAILED") for outcome in outcomes),
        "the log has no error or traceback": not re.search(r'File "|^\S+ error ', soak.gateway.output, re.M),
        "the disk was full, and the replica away": {"write refused: full", "written, not replicated"}
        <= set(outcomes),
        "the replica caught up": ready["replica"] == "ok",
        "memory is flat": late <= early * _GROWTH,
    }


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    minutes = parser.parse_args().minutes
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        disk = stack.enter_context(small_disk(folder / "disk"))
        (folder / "s3").mkdir()
        s3 = stack.enter_context(S3Server(folder / "s3"))
        os.environ.update(s3.environment)
        with open_services(Settings(home=disk / "home"), notify=lambda line: None) as services:
            names, owner = (f"client-{number}" for number in range(_CLIENTS)), services.clients.person()
            tokens = {name: services.clients.add(owner, name, Grant()).token for name in names}
        replica = s3.url()
        gateway = Gateway(disk / "home", replica_url=replica, embedding_model=DEFAULT)
        gateway.log = folder / "log"
        stack.enter_context(gateway)
        wait_for(lambda: gateway.http.get("/ready").json()["search"] == "hybrid", "the model", 600)
        soak = Soak(gateway, tokens)
        ready = run(soak, disk, s3, minutes)
        # The replica comes first: a command on the old home folder would bring it up to date.
        (elsewhere := Gateway(folder / "restored")).run("restore", "--from", replica)
        restored = contents(elsewhere, folder / "restored.jsonl")
        kept = contents(Gateway(gateway.home), folder / "kept.jsonl")
        print(
            *(
                f"  {times:>3} x {line}"
                for line, times in Counter(
                    one[21:200] for one in gateway.output.splitlines() if one[:2] == "20"
                ).items()
            ),
            sep="\n",
        )
        found = verdicts(soak, ready, kept, restored)
    print(*(f"{'met' if met else 'MISSED'}: {claim}" for claim, met in found.items()), sep="\n")
    sys.exit(not all(found.values()))


if __name__ == "__main__":
    main()
