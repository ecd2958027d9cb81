import json

import pytest

from gateway.connect import jsonc
from gateway.connect.apps import APPS
from gateway.connect.hooks.dialects import DIALECTS, Moment
from gateway.connect.hooks.registration import registered_commands, with_hooks, without_hooks
from gateway.connect.locations import Device

OURS = "'/opt/my env/bin/memory-gateway' hook claude-code --home /data"


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def settings_with_own_hook(name):
    item = {"command": "lint"} if name == "cursor" else {"hooks": [{"type": "command", "command": "lint"}]}
    event = DIALECTS[name].events[Moment.START]
    hooks = f'"hooks": {{\n    "{event}": [\n      // mine\n      {json.dumps(item)}\n    ]\n  }}'
    return f'{{\n  "version": 1,\n  {hooks}\n}}\n'


@pytest.mark.parametrize("name", DIALECTS)
def test_hooks_join_the_persons_own_once_and_leave_without_a_trace(desk, home, name):
    path = Device().hooks_file(APPS[name])
    path.parent.mkdir()
    path.write_text(mine := settings_with_own_hook(name))
    desk.run("connect", name, "--hooks", "--history")
    assert list(registered_commands(path.read_text())) == list(DIALECTS[name].events.values())
    assert "// mine" in path.read_text() and "lint" in path.read_text()
    before = files_in(desk.home)
    desk.run("connect", name, "--hooks", "--history")
    assert files_in(desk.home) == before
    desk.run("connect", name, "--hooks")
    assert len(registered_commands(path.read_text())) == 2
    desk.run("connect", name, "--remove")
    assert path.read_text() == mine
    assert not list(home.glob("hooks/*/*"))


def test_history_is_off_until_it_is_asked_for_and_adds_to_the_clients_tools(desk):
    desk.run("connect", "codex", "--hooks", "--tools", "memory")
    assert desk.json("client", "list")[0]["tool_sets"] == ["memory"]
    desk.run("connect", "codex", "--history")
    assert desk.json("client", "list")[0]["tool_sets"] == ["memory", "history"]


@pytest.mark.parametrize("name", DIALECTS)
def test_a_projects_hooks_hold_no_token(desk, tmp_path, name):
    (project := tmp_path / "project").mkdir()
    desk.run("connect", name, "--hooks", "--stdio", "--project", project)
    assert registered_commands((project / DIALECTS[name].in_project).read_text())
    assert not any(b"mgw_" in content for content in files_in(project).values())
    assert not list(desk.home.iterdir())


@pytest.mark.parametrize("text", ['{"hooks": []}', '{"hooks": {"Stop": "x"}}', '{"hooks": '])
def test_settings_that_cannot_take_hooks_are_untouched_and_cost_no_credential(desk, text):
    (desk.home / ".claude").mkdir()
    (desk.home / ".claude/settings.json").write_text(text)
    assert "left untouched" in desk.run("connect", "claude-code", "--hooks", code=1).error
    assert list(files_in(desk.home).values()) == [text.encode()]
    assert not desk.json("client", "list")


def test_our_hook_is_taken_out_of_a_group_that_the_person_shares_with_it():
    group = {"matcher": "startup", "hooks": [{"command": OURS}, {"command": "memory-gateway recall x"}]}
    text = json.dumps({"hooks": {"SessionStart": [group]}})
    kept = {"hooks": {"SessionStart": [group | {"hooks": group["hooks"][1:]}]}}
    assert jsonc.loads(without_hooks(text)) == kept
    moved = with_hooks(DIALECTS["claude-code"], text, OURS.replace("/opt", "/new"), history=False)
    assert "/opt" not in moved and jsonc.loads(without_hooks(moved)) == kept


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("zed --hooks", "only for"),
        ("codex --hooks --oauth", "need a token"),
        ("codex --hooks --print", "own machine"),
    ],
)
def test_hooks_that_cannot_work_are_refused(desk, arguments, remedy):
    assert remedy in desk.run("connect", *arguments.split(), code=1).error


@pytest.mark.parametrize(("answers", "events"), [("y\ny\ny\n", 4), ("y\n\n\n", 2), ("y\nn\n", 0), ("y\n", 0)])
def test_init_offers_hooks_and_history_apart(desk, answers, events):
    (desk.home / ".cursor").mkdir()
    (path := desk.home / ".cursor/hooks.json").write_text("{}")
    desk.set(timezone="UTC")
    desk.run(
        "init", "--port", "8765", "--public-url", "https://a.example", "--replica-url", "off", input=answers
    )
    assert len(registered_commands(path.read_text())) == events
