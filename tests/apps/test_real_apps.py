"""The real coding apps, at the versions in node/package.json, with a stand-in model and no network."""

import json
import subprocess
import sys

import pytest

from tests.apps.model import ANSWER
from tests.apps.session import LATER, PACKAGES, PROMPT, SCOPE
from tests.support.gateway import ROOT
from tests.support.node import node
from tests.support.programs import missing, need

pytestmark = pytest.mark.slow


def observe(app, folder):
    node(), need("ip")
    isolated = [need("unshare"), "--map-root-user", "--net"]
    if not PACKAGES.is_dir():
        missing("tests/apps/node (npm ci --prefix tests/apps/node)")
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        missing("Permission to make a network namespace")
    command = [*isolated, sys.executable, "-m", "tests.apps.session", app, folder]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("app", "opening", "closing"),
    [
        ("claude-code", "<memory id=", "</memory>"),
        ("codex", "<memory id=", "</memory>"),
        ("gemini", "&lt;memory id=", "&lt;/memory&gt;"),
    ],
)
def test_a_session_has_the_tools_is_briefed_and_is_then_found_by_another_client(
    tmp_path, app, opening, closing
):
    seen = observe(app, tmp_path)
    sent = max((json.dumps(request) for request in seen["requests"]), key=len)
    assert "search_conversations" in sent
    assert f"The open project is {SCOPE}." in sent
    assert sent.count("Deploys go out on Thursdays") == sent.count(opening) == sent.count(closing) == 1
    assert (seen["found"].count(PROMPT), seen["found"].count(ANSWER)) == (1, 1)
    assert "Thursdays" not in seen["found"]
    if app == "claude-code":
        assert all(text in json.dumps(seen["after compaction"]) for text in ("Thursdays", LATER))


def test_opencode_connects(tmp_path):
    listing = observe("opencode", tmp_path)["output"]
    assert "memory-gateway" in listing and " connected" in listing.replace("\x1b[90m", "")
