import json
import os
import subprocess
from itertools import count

import pytest

from gateway.connect.apps import APPS
from gateway.connect.hooks.dialects import DIALECTS, Moment
from gateway.connect.hooks.registration import registered_commands
from gateway.connect.locations import Device
from tests.support.desk import Desk
from tests.support.gateway import ROOT, Gateway

_NUMBERS = count(1)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    return Desk(tmp_path, monkeypatch)


@pytest.fixture(scope="session")
def shared_gateway(tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("hooks") / "home") as running:
        running.made = running.add_client("device", "--tools", "memory,learning,history")
        yield running


class HookedApp:
    """Plays an app: runs the commands that `connect` wrote into its settings, through a shell."""

    def __init__(self, name, folder):
        self.name, self.dialect = name, DIALECTS[name]
        self.project = folder / f"heron{next(_NUMBERS)}"
        self.scope = f"projects/{self.project.name}"
        (self.project / ".git").mkdir(parents=True)
        self.transcript = folder / f"{self.project.name}.jsonl"

    def fire(self, moment, **fields):
        """What the model would be given. A hook always succeeds."""
        event = self.dialect.events[moment]
        command = registered_commands(Device().hooks_file(APPS[self.name]).read_text())[event]
        place = {"workspace_roots": [str(self.project)]} if self.dialect.flat else {"cwd": str(self.project)}
        session = {"conversation_id" if self.dialect.flat else "session_id": self.project.name}
        sent = {"hook_event_name": event, "transcript_path": str(self.transcript)} | place | session | fields
        self.last = subprocess.run(
            command,
            shell=True,
            input=json.dumps(sent),
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            capture_output=True,
            text=True,
            check=True,
        )
        if not self.last.stdout:
            return ""
        output = json.loads(self.last.stdout)
        return (
            output["additional_context"]
            if self.dialect.flat
            else output["hookSpecificOutput"]["additionalContext"]
        )

    def start(self, source="startup"):
        return self.fire(Moment.START, source=source)

    def prompt(self, prompt):
        return self.fire(Moment.PROMPT, prompt=prompt)

    def say(self, role, text):
        """Add a line to the transcript, in the shape that both Claude Code and Cursor write."""
        number = next(_NUMBERS)
        line = {"type": role, "role": role, "sessionId": self.project.name, "uuid": str(number)}
        line["message"] = {"id": str(number), "content": [{"type": "text", "text": text}]}
        with self.transcript.open("a") as file:
            print(json.dumps(line), file=file)


@pytest.fixture
def hooked(desk, tmp_path, shared_gateway):
    """Connects an app with hooks, by default to the shared gateway."""

    def hooked(name="claude-code", *flags, url=shared_gateway.made["url"]):
        desk.run("connect", name, "--hooks", *(["--url", url] if url else []), *flags)
        return HookedApp(name, tmp_path)

    return hooked


@pytest.fixture
def tool(shared_gateway):
    return lambda name, /, **arguments: shared_gateway.call(shared_gateway.made["token"], name, **arguments)
