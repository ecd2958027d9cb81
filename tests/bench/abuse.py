"""Hostile text at the limits, slow senders and floods, against a gateway that it starts on loopback.

`python -m tests.bench.abuse [text] [counts] [files] [refusals] [slow] [floods]`.
It needs Linux, and exits with 1 if a target is missed.
"""

import json
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from itertools import count
from pathlib import Path
from urllib.parse import urlencode

import psutil

from gateway.domain import limits
from gateway.domain.errors import Invalid
from gateway.transfer.sources import read_source
from gateway.web.connections import HEADER_SECONDS, room_for_connections
from gateway.web.perimeter import BODY_SECONDS, STRANGERS_BYTES
from tests.bench.client import Client, p50
from tests.support.gateway import Gateway
from tests.support.hostile import KINDS, connections, hostile_text, request_head, until_closed
from tests.support.oauth import PASSWORD, REDIRECT, field

_MEMORY_CAP = 2 * 1024**3
_JSON = {"content-type": "application/json"}


class Run:
    def __init__(self, gateway):
        self.gateway, self.process, self.missed = gateway, psutil.Process(gateway.process.pid), []
        self.process.rlimit(psutil.RLIMIT_DATA, (_MEMORY_CAP, _MEMORY_CAP))
        client = gateway.add_client("valid", "--tools", "memory,learning,code")
        self.token, self.url = client["token"], client["url"]
        gateway.run("user", "passwd", input=PASSWORD)

    def call(self, tool, **arguments):
        reply = self.gateway.call(self.token, tool, **arguments)
        assert "failed unexpectedly" not in reply, self.gateway.output
        return reply

    def cost(self, work, *arguments):
        """The gateway's CPU seconds, and how many MB its memory rose at the peak."""
        proc = Path(f"/proc/{self.process.pid}")
        (proc / "clear_refs").write_text("5")
        before, resident = sum(self.process.cpu_times()[:2]), self.process.memory_info().rss
        work(*arguments)
        peak = int((proc / "status").read_text().split("VmHWM:")[1].split()[0]) * 1024
        return sum(self.process.cpu_times()[:2]) - before, max(peak - resident, 0) / 1e6

    def growth(self, name, small, large, remark, fits=True):
        figures = f"{small:5.2f} s at a quarter, {large:5.2f} s at the limit, {remark}"
        self.report(name, figures, fits and large < 8 * max(small, 0.1))

    def report(self, name, figures, met):
        self.missed += [] if met else [name]
        print(f"  {name:<34}{figures}{'' if met else '  MISSED'}", flush=True)


def text(run):
    """Four times the text may cost at most eight times the CPU; a quadratic path costs sixteen."""
    run.gateway.http.get(run.gateway.json("dashboard")["url"])
    scopes = (f"texts/{number}" for number in count())

    def whole_path(kind, share):
        content, scope = (
            hostile_text(kind, (limits.CONTENT_BYTES - 30_000 * (kind == "secrets") * 3) // share),
            next(scopes),
        )
        query = hostile_text(kind, (limits.QUERY_BYTES - 1500 * (kind == "secrets")) // share)
        first = run.call("remember", content=content, scope=scope, type="guide").id
        id = run.call("update", id=first, content=f"b{content[1:]}").id
        run.call("recall", query=query, scope=scope, detail="full")
        run.call("get", id=id, follow="full_history")
        run.call("get_context", scope=scope, task=query)
        run.call("log_completion", prompt="a", completion=content, outcome="accepted")
        for path in (f"/memories/{id}", f"/memories?scope={scope}", "/api/profile"):
            run.gateway.http.get(path, headers={"authorization": f"Bearer {run.token}"}).raise_for_status()
        run.call("forget", id=id)

    whole_path("sentences", 64)
    for kind in KINDS:
        (small, _), (large, grown) = (run.cost(whole_path, kind, share) for share in (4, 1))
        run.growth(kind, small, large, f"+{grown:.0f} MB", grown < 200)


def counts(run):
    """The same target, for the limits that are counts."""
    headers, numbers = {"authorization": f"Bearer {run.token}"}, count()

    def sentences(many, size=60):
        return [
            f"Server {next(numbers)} listens on port 80. {hostile_text('sentences', size)}"
            for _ in range(many)
        ]

    def post(path, **body):
        run.gateway.http.post(path, json=body, headers=headers).raise_for_status()

    def outline(names):
        definitions = [
            {"kind": "method", "name": f"A.f{n}", "line": 1, "signature": "", "digest": "0" * 8}
            for n in names
        ]
        file = {
            "path": f"{next(numbers)}.py",
            "language": "python",
            "digest": "0" * 8,
            "tokens": 1,
            "modified": 0,
        }
        return file | {"definitions": definitions, "imports": ["0"], "uses": "f0"}

    def index(files):
        scope = f"code/{next(numbers)}"
        post("/api/code/files", scope=scope, files=files)
        assert not run.call("search_code", query="f0", scope=scope).failed
        assert not run.call("get_context", scope=scope, task="f0").failed

    def merge(many):
        ids = [run.call("remember", content=one, type="note").id for one in sentences(many)]
        assert not run.call("remember", content=sentences(1)[0], supersedes=ids).failed

    cases = {
        "100 facts of 19 kB": (100, lambda n: run.call("absorb", facts=sentences(n, 19_000)).id),
        "100 merged": (100, merge),
        "100 vault edits of 19 kB": (
            100,
            lambda n: post(
                "/api/vault/edit",
                edits=[
                    {"before": None, "after": {"content": one, "scope": "vault"}}
                    for one in sentences(n, 19_000)
                ],
            ),
        ),
        "5,000 files": (5000, lambda n: index([outline([0]) for _ in range(n)])),
        "20,000 definitions in one file": (20_000, lambda n: index([outline(range(n))])),
    }
    for name, (limit, work) in cases.items():
        (small, _), (large, grown) = (run.cost(work, many) for many in (limit // 4, limit))
        run.growth(name, small, large, f"+{grown:.0f} MB", grown < 200)


def files(run):
    """The same target for the importers, which run in this process. The worst text is shown for each."""
    layouts = {
        "a note": ("a.md", "---\n---\n{}", limits.CONTENT_BYTES),
        "front matter": ("a.md", "---\na: {}\n---\na", 127 * 1024),
        "a note's links": ("a.md", "---\nsupports: |\n {}\n---\na", 127 * 1024),
        "a list": ("a.txt", "- a\n{}", limits.CONTENT_BYTES),
        "JSON Lines": ("a.jsonl", '{{"content": "a"}}\n{}', limits.CONTENT_BYTES),
    }

    def seconds(name, layout, text):
        (path := run.gateway.home.with_name(name)).write_text(layout.format(text), encoding="utf-8")
        started = time.process_time()
        with suppress(Invalid):
            read_source(path)
        return time.process_time() - started

    for label, (name, layout, limit) in layouts.items():
        large, kind = max((seconds(name, layout, hostile_text(kind, limit)), kind) for kind in KINDS)
        run.growth(label, seconds(name, layout, hostile_text(kind, limit // 4)), large, kind)


def refusals(run):
    def tool(name, **arguments):
        return json.dumps(
            {
                "jsonrpc": "2.0",
                "id": 1,
                "method": "tools/call",
                "params": {"name": name, "arguments": arguments},
            }
        )

    long, many = "pwd=a1 " * 280_000, [*map(str, range(150_000))]
    bodies = {
        "content": tool("remember", content=long),
        **{
            name: tool("remember", content="a", **{name: long})
            for name in ("title", "scope", "occurred_at", "type")
        },
        "one tag": tool("remember", content="a", tags=[long]),
        "tags": tool("remember", content="a", tags=many),
        "metadata": tool("remember", content="a", metadata=dict.fromkeys(many, 1)),
        "query": tool("recall", query=long),
        "a filter": tool("recall", metadata=dict.fromkeys(many, 1)),
        "task": tool("get_context", task=long),
        "a session's task": tool("session_start", task=long),
        "a learning": tool("guide_practice", guide="a", outcome="success", learnings=[long]),
        "a guide's name": tool("guide_practice", guide=long, outcome="success"),
        "a completion": tool("log_completion", prompt="a", completion=long, outcome="accepted"),
        "facts": tool("absorb", facts=many),
        "merged ids": tool("remember", content="a", supersedes=many),
        "unknown arguments": tool("get", **dict.fromkeys(many, 1)),
        "nesting": "[" * 2_000_000,
        "nesting after 1 MB": "[" + "[]," * 600_000 + "[" * 40,
        "a number of 2 MB": tool("recall", limit=1).replace('"limit": 1', '"limit": ' + "9" * 2_000_000),
        "a body of 3 MB": " " * 3_000_000,
        "a chunked body of 3 MB": iter([b" " * 1000] * 3000),
    }

    def refused(body):
        response = run.gateway.http.post(f"/mcp/{run.token}", content=body, headers=_JSON)
        assert response.is_client_error or response.json()["result"]["isError"], response.text[:200]

    for name, body in bodies.items():
        seconds, grown = run.cost(refused, body)
        run.report(name, f"{seconds:5.2f} s, +{grown:.0f} MB", seconds < 0.5)


def slow(run):
    def held(opening):
        with connections(run.gateway, 1, opening) as (one,):
            started = time.monotonic()
            one.settimeout(1)
            while time.monotonic() - started < 60:
                try:
                    until_closed(one, b"a" * bool(opening))
                    break
                except TimeoutError:
                    continue
            return time.monotonic() - started

    senders = {
        "nothing": (b"", HEADER_SECONDS),
        "a header, a byte a second": (b"GET / HTTP/1.1\r\nX: ", HEADER_SECONDS),
        "a body, a byte a second": (request_head(f"/mcp/{run.token}", "Content-Length: 999"), BODY_SECONDS),
        "a chunk, a byte a second": (
            request_head("/oauth/token", "Transfer-Encoding: chunked") + b"fff\r\n",
            BODY_SECONDS,
        ),
        "a refused body, as slowly": (request_head("/mcp", "Content-Length: 999"), HEADER_SECONDS),
    }
    with ThreadPoolExecutor(len(senders)) as pool:
        times = pool.map(held, (opening for opening, _ in senders.values()))
        for (name, (_, limit)), seconds in zip(senders.items(), times, strict=True):
            run.report(name, f"dropped after {seconds:.0f} s", seconds < limit + 3)


def floods(run):
    """A valid client writes and searches meanwhile. None of its calls may fail, or take 2 s."""
    run.gateway.http.cookies.clear()
    page = run.gateway.http.get("/signin")
    form = {
        "content-type": "application/x-www-form-urlencoded",
        "cookie": page.headers["set-cookie"].split(";")[0],
    }
    registration = json.dumps({"redirect_uris": [REDIRECT]})
    application = run.gateway.http.post("/oauth/register", content=registration, headers=_JSON).json()
    refresh = urlencode({"grant_type": "refresh_token", "client_id": application["client_id"]})

    def sign_in(name):
        return (
            "/signin",
            urlencode({"csrf": field(page, "csrf"), "username": name, "password": "wrong"}),
            form,
        )

    def elsewhere(n):
        return {"x-forwarded-for": f"2001:db8:{n >> 16:x}:{n & 0xFFFF:x}::1"}

    requests = {
        "wrong tokens": lambda n: (f"/mcp/mgw_{n}", "{}", _JSON),
        "wrong tokens, many addresses": lambda n: (f"/mcp/mgw_{n}", "{}", _JSON | elsewhere(n)),
        "sign-ins": lambda n: sign_in("owner"),
        "sign-ins, many addresses": lambda n: (*sign_in(f"user{n}")[:2], form | elsewhere(n)),
        "sign-ins, hostile names": lambda n: sign_in(
            hostile_text("combining marks", STRANGERS_BYTES // 3 - 100)
        ),
        "wrong refresh tokens": lambda n: ("/oauth/token", f"{refresh}&refresh_token=mgw_{n}", form),
        "wrong sign-in links": lambda n: (f"/signin/link?token=mgw_{n}", None, {}),
        "wrong sessions": lambda n: ("/memories", None, {"cookie": f"memory-gateway-session=mgw_{n}"}),
        "registrations": lambda n: ("/oauth/register", registration, _JSON),
        "registrations, many addresses": lambda n: ("/oauth/register", registration, _JSON | elsewhere(n)),
    }
    body = request_head("/oauth/token", f"Content-Length: {STRANGERS_BYTES}") + b"a" * (STRANGERS_BYTES - 1)
    pipelined = request_head("/api/openapi.json", method="GET") * 1000
    room_for_connections()  # For this process too.
    abuses = {
        "nothing": connections(run.gateway, 0),
        "3,000 idle connections": connections(run.gateway, 3000),
    }
    abuses["3,000 unfinished bodies"] = connections(run.gateway, 3000, body)
    abuses["200 pipelines, never read"] = connections(run.gateway, 200, pipelined)
    abuses |= {name: _flood(run.gateway, make) for name, make in requests.items()}

    def work(abuse, times, statuses):
        with abuse as answers, closing(Client(run.url)) as client:
            end = time.monotonic() + 4
            while time.monotonic() < end:
                times.append(client.timed("remember", {"content": f"The build took {time.time_ns()} ns."}))
                times.append(client.timed("recall", {"query": "build", "scope": "global"}))
        statuses.update(answers if isinstance(answers, Counter) else {})

    for name, abuse in abuses.items():
        times, statuses = [], Counter()
        _, grown = run.cost(work, abuse, times, statuses)
        figures = (
            f"{p50(times):.0f} ms p50, {max(times):.0f} ms worst, +{grown:.0f} MB {dict(statuses) or ''}"
        )
        run.report(name, figures, max(times) < 2000 and grown < 300 and 500 not in statuses)


@contextmanager
def _flood(gateway, make, senders=64):
    """Yields the count of each status."""
    stop, numbers, statuses = threading.Event(), count(), Counter()

    def send():
        with closing(HTTPConnection("127.0.0.1", gateway.settings["port"], timeout=60)) as connection:
            while not stop.is_set():
                try:
                    path, body, headers = make(next(numbers))
                    connection.request("POST" if body else "GET", path, body, headers)
                    (response := connection.getresponse()).read()
                    statuses[response.status] += 1
                except (OSError, HTTPException):
                    connection.close()

    with ThreadPoolExecutor(senders) as pool:
        sending = [pool.submit(send) for _ in range(senders)]
        try:
            yield statuses
        finally:
            stop.set()
    for one in sending:
        one.result()


def main():
    sections = {one.__name__: one for one in (text, counts, files, refusals, slow, floods)}
    with tempfile.TemporaryDirectory() as folder, Gateway(f"{folder}/home", rate_limit=10**7) as gateway:
        run = Run(gateway)
        for name in sys.argv[1:] or sections:
            print(name, flush=True)
            sections[name](run)
    if run.missed:
        sys.exit(f"Missed: {'; '.join(run.missed)}")


if __name__ == "__main__":
    main()
