"""32 clients for ten minutes, through token rotations, a full disk and a replica outage, and then a kill.

They use tools, REST, hooks and chat history, and a quarter are another user's, in a shared scope. Meanwhile the owner
signs in with a passkey, retags in bulk, invites, uploads chats and takes encrypted backups.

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
from base64 import b64encode
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import count, cycle
from pathlib import Path
from statistics import median

import httpx2
import psutil
import pyrage

from gateway.accounts.sharing.records import Preferences
from gateway.app import open_services
from gateway.domain.principal import Grant
from gateway.domain.sharing import Role
from gateway.settings import Settings
from tests.support.accounts import submit
from tests.support.chats import HISTORY, chatgpt
from tests.support.crowd import ADJECTIVES, CLAIMS, THINGS
from tests.support.embedding import DEFAULT
from tests.support.gateway import Gateway
from tests.support.passkeys import Device
from tests.support.programs import wait_for
from tests.support.replies import Reply
from tests.support.s3 import S3Server

_CLIENTS = 32
_CALLS_A_SECOND = 1.5
_MEMBER = "sam"
_OPERATOR_SECONDS = 7
_PERSON_SECONDS = 2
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
# In a short run, the replica's first check comes while the disk is full. It is right to fail then.
_TROUBLE = r'File "|^\S+ error (?!.*daily check failed.*(no space left|disk is full))'


class Soak:
    def __init__(self, gateway, tokens):
        self.gateway, self.tokens, self.phase = gateway, tokens, _PHASES[0][0]
        self.outcomes, self.resident = defaultdict(list), defaultdict(list)
        self.acknowledged, self.replicated, self.chores = set(), set(), Counter()
        self.stopping, self.rotating = threading.Event(), threading.Lock()

    def client(self, name):
        rng, mine = random.Random(name), []
        scope = f"{'shared:owner/' * name.startswith(_MEMBER)}projects/{name}"
        with httpx2.Client(base_url=self.gateway.url, timeout=60, trust_env=False) as http:
            for number in count():
                if self.stopping.wait(rng.expovariate(_CALLS_A_SECOND)):
                    return
                text = f"The {rng.choice(ADJECTIVES)} {rng.choice(THINGS)} {rng.choice(CLAIMS)}"
                written = {"content": f"{text} ({name}, {number}).", "scope": scope}
                calls = [("remember", written), ("POST /api/memories", written)]
                calls += [("recall", {"query": text})] * 2 + [("GET /api/memories", {"query": text})]
                calls += [("get_context", {"scope": scope}), ("search_conversations", {"query": text})]
                calls += [("POST /api/hook", {"prompt": text, "brief": number % 10 == 0})]
                if mine:
                    calls += [("update", written | {"id": mine[-1]}), ("get", {"id": rng.choice(mine)})]
                if not name.startswith(_MEMBER):
                    chat = {"id": name, "messages": [{"role": "user", "content": written["content"]}]}
                    calls += [("POST /api/conversations", {"conversations": [chat]})]
                way, arguments = rng.choice(calls)
                writes = "content" in arguments or "conversations" in arguments
                if (reply := self._call(http, name, way, arguments, writes)) and writes:
                    if "content" in arguments:
                        mine.append(json.loads(reply.text)["id"] if " " in way else reply.id)
                    entry = (mine[-1] if "content" in arguments else name, written["content"])
                    self.acknowledged.add(entry)
                    self.replicated.update([] if "not yet replicated" in reply else [entry])

    def _call(self, http, name, way, arguments, writes):
        token, phase, started, reply = self.tokens[name], self.phase, time.monotonic(), None
        try:
            response, reply = _send(http, token, way, arguments)
        except httpx2.TransportError as error:
            outcome = "cut off by the kill" if self.stopping.is_set() else f"FAILED: {type(error).__name__}"
        else:
            outcome = _outcome(reply, writes)
            if response.status_code in (401, 404):
                with self.rotating:
                    outcome = "old token refused" if token != self.tokens[name] else outcome
        self.outcomes[phase, outcome].append(time.monotonic() - started if reply else 0)
        return reply if reply and not reply.failed else None

    def operate(self, folder):
        """Rotates tokens and takes encrypted backups, by turns."""
        rng, recipient = random.Random(0), pyrage.x25519.Identity.generate().to_public()
        for turn in count():
            if self.stopping.wait(_OPERATOR_SECONDS):
                return
            if turn % 3 == 2:
                job, done = "backup", self._run("backup", folder / f"{turn}.age", "--encrypt-to", recipient)
            else:
                with self.rotating:
                    name = rng.choice([name for name in self.tokens if not name.startswith(_MEMBER)])
                    job, done = "rotation", self._run("client", "rotate", name, "--json")
                    if done.stdout:
                        self.tokens[name] = json.loads(done.stdout)["token"]
            refusal = "FAILED with a traceback" if "Traceback" in done.stderr else done.stderr.strip()[-100:]
            self.chores[refusal if done.returncode else job] += 1

    def _run(self, *arguments):
        return self.gateway.run(*arguments, check=False)

    def browse(self, person):
        for chore in cycle((person.sign_in, person.retag, person.invite, person.upload)):
            if self.stopping.wait(_PERSON_SECONDS):
                return
            try:
                chore()
                self.chores[chore.__name__] += 1
            except httpx2.HTTPStatusError as error:
                is_full = error.response.status_code != 500 and re.search(
                    "is full|no room", error.response.text
                )
                self.chores["page refused: full" if is_full else f"FAILED: {error}"] += 1
            except httpx2.TransportError as error:
                self.chores.update([] if self.stopping.is_set() else [f"FAILED: {type(error).__name__}"])

    def sit_through(self, phase, seconds):
        self.phase, process, end = phase, psutil.Process(self.gateway.process.pid), time.monotonic() + seconds
        while time.monotonic() < end:
            self.resident[phase].append(process.memory_info().rss / 1e6)
            time.sleep(0.5)
        ready = self.gateway.http.get("/ready").json()
        print(f"{phase}: {self.resident[phase][-1]:.0f} MB, {process.num_fds()} files, {ready}", flush=True)
        return ready


class Owner:
    """The owner, in the dashboard. Passkeys work at `localhost`, and at no IP address."""

    def __init__(self, gateway, link):
        self.http = httpx2.Client(
            base_url=f"http://localhost:{gateway.settings['port']}", timeout=60, trust_env=False
        )
        self.http.event_hooks["response"].append(_raise_for_error)
        self._device, self._numbers = Device(), count()
        self.http.get(link)
        self._device.add(self.http)

    def sign_in(self):
        assert self._device.sign_in(self.http).is_redirect

    def retag(self):
        ids = re.findall(r'href="/memories/(\w{26})', self.http.get("/memories").text)
        self._submit("/bulk", verb="retag", ids=" ".join(ids[:20]), add=f"tag{next(self._numbers)}")

    def invite(self):
        self._submit("/users/new", name=f"guest{next(self._numbers)}")

    def upload(self):
        data = json.dumps([chatgpt(f"upload-{next(self._numbers)}", *CLAIMS[:4])]).encode()
        path = self._submit("/transfer/uploads", name="conversations.json", size=len(data)).json()["path"]
        self._submit(path, offset=0, piece=b64encode(data).decode())
        self._wait_for_the_upload()
        self._submit(f"{path}/import")
        self._wait_for_the_upload()

    def _wait_for_the_upload(self):
        wait_for(lambda: "You may leave this page" not in self.http.get("/transfer").text, "the upload")

    def _submit(self, action, **form):
        return submit(self.http, "/memories/new", action, **form)


def _raise_for_error(response):
    if response.is_error:
        response.read()
        response.raise_for_status()


def _send(http, token, way, arguments):
    """`way` is a tool, or a method and a REST path."""
    if " " in way:
        method, path = way.split()
        options = {"params" if method == "GET" else "json": arguments}
        response = http.request(method, path, headers={"Authorization": f"Bearer {token}"}, **options)
        return response, Reply(response.text, response.is_error or '"problem":"' in response.text)
    params = {"name": way, "arguments": arguments}
    response = http.post(
        f"/mcp/{token}", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    )
    if response.is_error:
        return response, Reply(f"HTTP {response.status_code}", True)
    result = response.json()["result"]
    return response, Reply(result["content"][0]["text"], result["isError"])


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
    """The text of each memory and message, with the id of the memory or conversation."""
    gateway.run("export", file)
    records = map(json.loads, file.read_text(encoding="utf-8").splitlines())
    return {
        (one["id"], said["content"])
        for one in records
        for said in one.get("messages", [one])
        if "content" in said
    }


def add_clients(services):
    """Returns their tokens by name."""
    services.users.add(_MEMBER)
    owner, member = services.clients.person(), services.clients.person(_MEMBER)
    offer = services.shares.offer(owner, "projects", _MEMBER, Role.WRITER, False)
    services.shares.accept(member, offer.name, Preferences())
    people = {f"{_MEMBER}-{n}": member for n in range(_CLIENTS // 4)}
    people |= {f"client-{n}": owner for n in range(_CLIENTS - len(people))}
    return {name: services.clients.add(one, name, Grant(**HISTORY)).token for name, one in people.items()}


def run(soak, owner, disk, s3, minutes):
    """Returns what `/ready` said at the end."""
    with ThreadPoolExecutor(_CLIENTS + 2) as pool:
        working = [pool.submit(soak.client, name) for name in soak.tokens]
        working += [pool.submit(soak.operate, disk.parent), pool.submit(soak.browse, owner)]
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
    print(f"  {early:.0f} MB after warming up, {late:.0f} MB at the end; chores: {dict(soak.chores)}")
    outcomes = [outcome for _, outcome in soak.outcomes] + list(soak.chores)
    return {
        "the store has every acknowledged write": soak.acknowledged <= kept,
        "the replica has every write acknowledged as replicated": soak.replicated <= restored,
        "nothing failed unexpectedly": not any(outcome.startswith("FAILED") for outcome in outcomes),
        "the log has no error or traceback": not re.search(_TROUBLE, soak.gateway.output, re.M),
        "the disk was full, and the replica away": {"write refused: full", "written, not replicated"}
        <= set(outcomes),
        "every chore was done": {"rotation", "backup", "sign_in", "retag", "invite", "upload"}
        <= set(outcomes),
        "an upload was stored": any(id.startswith("upload-") for id, _ in kept),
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
            tokens = add_clients(services)
        replica = s3.url()
        gateway = Gateway(disk / "home", replica_url=replica, embedding_model=DEFAULT)
        gateway.log = folder / "log"
        stack.enter_context(gateway)
        wait_for(lambda: gateway.http.get("/ready").json()["search"] == "hybrid", "the model", 600)
        soak = Soak(gateway, tokens)
        link = httpx2.URL(gateway.json("dashboard", "--no-open")["url"]).raw_path.decode()
        ready = run(soak, Owner(gateway, link), disk, s3, minutes)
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
