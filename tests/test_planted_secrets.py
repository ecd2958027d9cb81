"""A secret is planted in every argument of every tool, form, route and command, and must turn up nowhere."""

import html
import io
import json
import os
import re
import socket
import subprocess
import sys
from base64 import b64encode
from contextlib import ExitStack

import httpx2
import pytest
import typer

from gateway.accounts import passwords
from gateway.cli.main import application, main
from gateway.domain.times import system_clock
from gateway.mcp.catalog import TOOLS
from tests.support.chat import chat_endpoint
from tests.support.chats import chatgpt, chatgpt_message, claude_code
from tests.support.desk import Desk
from tests.support.embedding import Endpoint
from tests.support.gateway import Gateway
from tests.support.oauth import field
from tests.support.programs import free_port, need, wait_for
from tests.support.repository import write
from tests.support.slots import Caller, protocol_slots, route_slots, tool_slots

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

# Each secret holds this and its own number, which survive lower-casing, slugs, stemming and URL encoding.
_MARK = re.compile(rb"zq7x(\d{5})k", re.IGNORECASE)
_SHAPES = {
    "known by shape": "ghp" + "_{}R2d9Tf4Wb8Lm3Vc6Hn5Js1Yp07",
    "known by context": "password={}R2d9Tf4W",
}
# In a process of its own: closing a file of the store here would drop this process's locks on it.
_SEARCH = """
import os, sys
for folder, _, names in os.walk(sys.argv[1]):
    for path in (os.path.join(folder, name) for name in names):
        try:
            data = path.encode() + open(path, "rb").read()
        except OSError:
            continue
        print([b"zq7x" + after[:6] for after in data.lower().split(b"zq7x")[1:]])
"""
# A form that cannot be saved comes back as it was typed, to the browser that sent it.
_OWN_FORM = re.compile(r'<(textarea|option).*?</\1>| (?:value|href|action|data-[\w-]+)="[^"]*"', re.DOTALL)


@pytest.fixture
def database_url():
    return None


@pytest.fixture
def clock():
    return system_clock


class Watch:
    """A gateway with everything turned on, and a look at every place where a secret could end up."""

    def __init__(self, stack, folder, open_with):
        self.folder, self.planted, self.leaks = folder, [], set()
        self.chat = stack.enter_context(chat_endpoint("It serves."))
        self.embedder = stack.enter_context(Endpoint(lambda texts: [[len(text), 1, 2] for text in texts]))
        need("litestream")
        # Waiting for it at each of some thousand writes would only take time. It has them all by the end.
        replica = {"replica_url": (folder / "replica").as_uri(), "replica_mode": "async"}
        models = {"language_model": "stand-in", "language_model_url": self.chat.url}
        models |= {"embedding_model": "stand-in", "embedding_url": self.embedder.url}
        loud = {"log_level": "debug", "metrics_port": free_port(), "rate_limit": 0}
        self.gateway = stack.enter_context(Gateway(folder / "home", **replica, **models, **loud))
        self.services = stack.enter_context(open_with(**replica))
        self.caller = Caller(self.services, self.gateway.http)

    def secret(self, where, shape):
        self.planted.append(str(where))
        return shape.format(f"Zq7X{len(self.planted) - 1:05}k")

    def look(self, sink, data):
        for number in set(_MARK.findall(data if isinstance(data, bytes) else data.encode(errors="replace"))):
            self.leaks.add(f"{self.planted[int(number)]} -> {sink}")

    def plant(self, slots, shapes):
        way = None
        for slot in slots:
            if way != (way := slot.way):
                self.look_at_files()  # Now, since a later request may delete what this one stored.
            for shape in shapes if slot.place else shapes[:1]:
                secret = self.secret(slot, shape)
                response = self.caller.send(slot, secret)
                assert response.status_code < 500, slot
                assert "failed unexpectedly" not in response.text, slot
                self.look(f"the reply to {slot}", _less_echo(response, secret))

    def look_at_files(self):
        for name in (name for name in ("home", "replica", "out") if (self.folder / name).exists()):
            command = [sys.executable, "-ISc", _SEARCH, self.folder / name]
            self.look(f"a file in {name}", subprocess.run(command, capture_output=True, check=True).stdout)

    def findings(self):
        gateway, out = self.gateway, self.folder / "out"
        metrics = f"http://127.0.0.1:{gateway.settings['metrics_port']}/metrics"
        wait_for(lambda: re.search(r"backlog 0", httpx2.get(metrics, trust_env=False).text), "the vectors")
        self.look("the metrics", httpx2.get(metrics, trust_env=False).text)
        self.look_at_files()
        gateway.stop()  # It stores what it had gathered in memory.
        out.mkdir(exist_ok=True)
        gateway.run("export", out / "all.jsonl")
        gateway.run("export", out / "vault", "--format", "vault")
        # The replica's files are compressed.
        Gateway(out / "restored").run("restore", "--from", gateway.settings["replica_url"])
        self.look_at_files()
        self.look("the log", gateway.output)
        self.look("the language model", json.dumps(self.chat.requests))
        self.look("the embedding model", json.dumps(self.embedder.requests))
        return sorted(self.leaks)


def _less_echo(response, secret):
    """Headers and body, less what must go back to the sender: its own form, `state`, and `next`."""
    own = _MARK.search(secret.encode())[0].decode()
    headers = [
        value for name, value in response.headers.multi_items() if name != "location" or own not in value
    ]
    text = response.text
    if response.headers.get("content-type", "").startswith("text/html"):
        text = html.unescape(_OWN_FORM.sub(lambda part: part[0].replace(own, ""), text))
    return "\n".join([*headers, text])


@pytest.fixture
def watch(tmp_path, open_with, monkeypatch):
    monkeypatch.setattr(passwords, "_MEMORY_KIB", 8)
    with ExitStack() as stack:
        yield Watch(stack, tmp_path, open_with)


def test_no_tool_lets_a_secret_through(watch):
    watch.plant([*tool_slots(), *protocol_slots()], list(_SHAPES.values()))
    assert not (found := watch.findings()), "\n".join(found)


def test_no_route_or_form_lets_a_secret_through(watch):
    watch.plant(route_slots(watch.services), [_SHAPES["known by shape"]])
    assert not (found := watch.findings()), "\n".join(found)


def test_a_word_that_is_no_secret_is_found_in_each_place(watch):
    """So the tests above look in the right places, and their requests get as far as the store."""
    watch.plant(
        (slot for slot in tool_slots() if slot.way in ("remember", "absorb")), ["The server {} has a port."]
    )
    watch.plant((slot for slot in route_slots(watch.services) if "vault/edit" in slot.way), ["{}"])
    sinks = ("a file in home", "a file in out", "the embedding model", "the reply to remember content")
    expected = {f"remember content -> {sink}" for sink in sinks} | {
        "absorb facts.0 -> the language model",
        "remember metadata.(key) -> a file in home",
        "POST /api/vault/edit edits.0.after.title -> a file in home",
    }
    assert expected <= set(watch.findings())
    assert _MARK.search((watch.folder / "out/restored/memory.db").read_bytes())


def test_the_requests_work_when_nothing_is_planted(watch):
    refused, worked = set(), set()
    for slot in (slot for slot in [*tool_slots(), *route_slots(watch.services)] if not slot.place):
        response = watch.caller.send(slot)
        failed = response.status_code >= 400 or (slot.way in TOOLS and response.json()["result"]["isError"])
        (refused if failed else worked).add(slot.way)
    # These take only a name that the gateway made, and the test has none.
    look_ups = {
        "suggestion_respond",
        "POST /inbox/suggestions/{id}",
        "GET /signin/link",
        "GET /static/{version}",
    }
    # These need a host name or a provider. tests/accounts/signin runs them, and plants a passkey's name.
    look_ups |= {way for way in refused if re.search("/passkey|/oidc|/account/methods", way)}
    assert refused - worked == look_ups


def test_no_upload_lets_a_secret_through(watch):
    """The files are looked at while each upload waits, too."""
    http, owner = watch.gateway.http, watch.services.clients.person()
    http.get(watch.services.signin.link(owner.user_id))
    http.headers["X-CSRF-Token"] = field(http.get("/memories/new"), "csrf")
    for name, template in {
        "a.json": json.dumps([chatgpt("@", "Tea @", title="@")]),
        "a.txt": "- Tea @",
    }.items():
        data = template.replace("@", watch.secret(f"the upload {name}", _SHAPES["known by shape"])).encode()
        path = http.post("/transfer/uploads", data={"name": name, "size": len(data)}).json()["path"]
        http.post(path, data={"offset": 0, "piece": b64encode(data).decode()}).raise_for_status()
        wait_for(lambda path=path: f"{path}/import" in http.get("/transfer").text, "the check")
        watch.look("the import page", http.get("/transfer").text)
        watch.look_at_files()
        stored = http.get("/transfer/export").text.count("Tea [REDACTED")
        http.post(f"{path}/import")
        wait_for(
            lambda n=stored: http.get("/transfer/export").text.count("Tea [REDACTED") > n, "the import", 30
        )
    assert not (found := watch.findings()), "\n".join(found)


_ENDLESS = ("serve", "stdio", "code watch", "style schedule")
"""They run until stopped. `serve` and `stdio` take settings, and the others what `index` and `train` do."""
_GIVEN = {
    "connect": "cursor --yes",
    "init": "--yes",
    "dashboard": "--no-open",
    "user add": "{word} --no-password",
    "migrate": "--to sqlite:///{out}/{word}.db",
    "style complete": "def",
    **dict.fromkeys(("share add", "share remove"), "{word} --with guest"),
    **dict.fromkeys(("share accept", "share set", "share decline", "share leave"), "shared:guest/notes"),
    "bulk move": "--all --to {word}",
    "bulk retag": "--all --add {word}",
    "scope rename": "global {word}",
    "code remove": "projects/notes",
    **dict.fromkeys(("client add", "history search", "remember", "user invite"), "{word}"),
    **dict.fromkeys(
        ("client set", "client url", "client rotate", "client revoke", "user remove"), "reviewed"
    ),
    **dict.fromkeys(("pin", "history show", "history forget", "inbox approve", "inbox reject"), "0" * 26),
    **dict.fromkeys(("backup", "export", "style export"), "{out}/{word}"),
    **dict.fromkeys(("import", "vault sync", "code index"), "{notes}"),
}


def commands(command=None, words=()):
    command = command or typer.main.get_command(application())
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, (*words, word))
    if not hasattr(command, "commands") and " ".join(words) not in _ENDLESS:
        yield " ".join(words), [one for one in command.params if not getattr(one, "is_flag", False)]


@pytest.fixture
def run(watch, tmp_path, monkeypatch, capsys):
    """Runs the real entry point in this process, and looks at what it prints."""
    Desk(tmp_path, monkeypatch).set(**watch.gateway.settings)
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    resolve = socket.getaddrinfo

    def only_loopback(host, *rest, **named):
        assert host == "127.0.0.1", "A command took a secret for a host name"
        return resolve(host, *rest, **named)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)

    def run(*words, input=""):
        monkeypatch.setattr(sys, "argv", ["memory-gateway", *map(str, words)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(input.encode())))
        umask = os.umask(0o077)
        with pytest.raises(SystemExit) as stopped:
            main()
        os.umask(umask)
        return stopped.value.code, "".join(capsys.readouterr())

    return run


def test_no_command_lets_a_secret_through(watch, run, tmp_path):
    notes = write(tmp_path / "notes", {"a.md": "A note.", "a.py": "def serve(): pass"})
    (tmp_path / "out").mkdir()
    watch.services.users.add("guest")
    for name, parameters in commands():
        for parameter in parameters:
            if name == "share accept":
                watch.services.shares.offer(watch.services.clients.person("guest"), "notes", "owner")
            secret = watch.secret(f"{name} {parameter.opts[0]}", _SHAPES["known by shape"])
            places = {"word": f"word{len(watch.planted)}", "out": tmp_path / "out", "notes": notes}
            given = [word.format(**places) for word in _GIVEN.get(name, "").split()]
            if parameter.param_type_name == "option":
                given += [parameter.opts[0], secret]
            else:
                given[:1] = [secret]
            status, printed = run(*name.split(), *given)
            assert "Missing" not in printed, (name, printed)
            if status or parameter.name not in ("file", "path"):  # A command says where it wrote.
                watch.look(f"the output of {name}", printed)
    assert not (found := watch.findings()), "\n".join(found)


def test_no_file_or_input_that_a_command_reads_lets_a_secret_through(watch, run, tmp_path):
    def planted(where, template):
        return re.sub(
            "@", lambda at: watch.secret(f"{where} at {at.start()}", _SHAPES["known by shape"]), template
        )

    note = "---\ntitle: @\ntags: [@]\nsource: @\ntype: @\nstatus: @\nid: @\n@: a\nmood: @\n"
    note += "supports: '[[@]]'\n---\n@ [[@]]"
    source = '"""@"""\nimport @\n@ = 1\ndef @(key="@"):\n    """@"""\n    return @\n'
    session = {
        "record": "session",
        "started": "2026-01-01",
        "source": "@",
        "scope": "@",
        "task": "@",
        "id": "@",
    }
    records = [
        {
            "content": "@",
            "title": "@",
            "scope": "@",
            "tags": ["@"],
            "source": "@",
            "metadata": {"@": "@"},
            "@": "@",
        },
        *(
            {"content": f"A {name}.", name: "@"}
            for name in ("id", "type", "status", "created", "record", "uses")
        ),
        {"record": "link", "from": "@", "to": "@"},
        session | {"attempts": [{"approach": "@", "reason": "@"}]},
    ]
    said = [{"role": "user", "name": "@", "content": "@"}]
    chats = [
        {"record": "conversation", "id": "@", "source": "@", "title": "@", "scope": "@", "messages": said},
        *(
            {"record": "conversation", "messages": [said[0] | {name: "@"}]}
            for name in ("role", "at", "repeat")
        ),
    ]
    saved = [
        {"uuid": "@", "name": "@", "prompt_template": "@", "memory_files": [{"path": "@", "content": "@"}]}
    ]
    others = {
        "chats.json": chats,
        "claude.json": saved,
        "code.jsonl": claude_code("1", None, "user", "@", cwd="/srv/@"),
        "chatgpt.json": [chatgpt("@", "@", chatgpt_message("assistant", "@", recipient="bio"), title="@")],
        "claude_chat.json": [{"uuid": "@", "name": "@", "chat_messages": [{"sender": "human", "text": "@"}]}],
        "codex.json": [
            {"type": "session_meta", "payload": {"id": "@", "cwd": "/srv/@"}},
            {"type": "event_msg", "payload": {"type": "user_message", "message": "@"}},
        ],
        "gemini.json": {"sessionId": "@", "projectHash": "@", "summary": "@"}
        | {"messages": [{"id": "@", "type": "user", "content": "@"}]},
        "mem0.json": [{"memory": "@", "categories": ["@"], "user_id": "@", "metadata": {"@": "@"}}],
    }
    files = {
        "import": {name: json.dumps(content) for name, content in others.items()}
        | {"a.jsonl": "\n".join(map(json.dumps, records)), "a.txt": "# @\n- @", "a.md": note}
        | {
            "a.csv": "content,title,tags,scope,@\n@,@,@,@,@\nA row.,,,,@,@",
            "a.mdc": "---\nglobs: @\n---\n# @\n- @",
        },
        "vault sync": {"@/@.md": note},
        "code index": {"@/@.py": source, "README.md": "# @\n\n@"},
    }
    for name, contents in files.items():
        folder = write(
            tmp_path / name,
            {planted(f"{name} name", a): planted(f"{name} {a}", b) for a, b in contents.items()},
        )
        for path in sorted(folder.iterdir()) if name == "import" else [folder]:
            printed = run(*name.split(), path)[1]
            # A file that holds a secret is named, so that the person can find it.
            watch.look(f"the output of {name}", re.sub(r"(?m)^\S+ holds a secret", "", printed))
    completion = json.dumps({"prompt": "@", "completion": "@", "outcome": "corrected", "correction": "@"})
    for words, text in (("remember -", "@"), ("style collect", completion), ("user passwd", "@")):
        status, printed = run(*words.split(), input=planted(words, text))
        assert status == 0, printed
        watch.look(f"the output of {words}", printed)
    wait_for(lambda: watch.chat.requests, "a summary of the code")
    assert not (found := watch.findings()), "\n".join(found)
