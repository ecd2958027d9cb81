import json
import re
import sys

import pytest
import tomlkit

from gateway.connect.apps import APPS
from gateway.connect.entries import current_entry
from gateway.connect.locations import Device
from tests.support.gateway import Gateway


def entry(name, path=None):
    return current_entry(APPS[name], (path or Device().config_file(APPS[name])).read_text())


def clients(desk):
    return {client["name"]: client for client in desk.json("client", "list")}


@pytest.mark.parametrize("name", APPS)
def test_an_app_gets_one_credential_however_often_it_is_connected(desk, name):
    desk.run("connect", name)
    before = {path: path.read_bytes() for path in desk.home.rglob("*") if path.is_file()}
    assert "already connected" in desk.run("connect", name).stdout
    assert {path: path.read_bytes() for path in desk.home.rglob("*") if path.is_file()} == before
    assert list(clients(desk)) == [name]
    assert ("code" in clients(desk)[name]["tool_sets"]) == (name not in ("claude-desktop", "lm-studio"))
    assert "history" not in clients(desk)[name]["tool_sets"]
    assert (desk.json("client", "url", name)["url"] in entry(name).values()) == (name != "claude-desktop")


@pytest.mark.slow
def test_the_written_url_works_and_follows_a_rotation(desk, gateway):
    desk.run("connect", "cursor")
    first = Device().config_file(APPS["cursor"]).read_text()
    assert entry("cursor")["url"].startswith(gateway.url)
    desk.run("client", "rotate", "cursor")
    desk.run("connect", "cursor")
    stored = gateway.call(entry("cursor")["url"].rpartition("/")[2], "remember", content="Tea at four.")
    assert stored.blocks[0]["source"] == "cursor"
    assert (desk.home / ".cursor/mcp.json.bak").read_text() == first


def test_limits_are_given_to_a_new_client_and_changed_only_when_named(desk):
    desk.run(
        "connect", "codex", "--name", "work", "--scope", "Projects/Heron", "--read-only", "--expires", "1d"
    )
    desk.run("connect", "codex", "--name", "work", "--tools", "memory")
    work = clients(desk)["work"]
    assert (work["scopes"], work["read_only"], work["tool_sets"]) == (["projects/heron"], True, ["memory"])
    assert work["expires"]


def test_granting_history_is_reported_even_when_the_entry_stays_the_same(desk):
    assert "chat history" not in desk.run("connect", "cursor").stdout
    assert "can search your chat history" in desk.run("connect", "cursor", "--history").stdout


def test_a_revoked_client_is_replaced_and_not_revived(desk):
    desk.run("connect", "cursor")
    old = entry("cursor")
    desk.run("client", "revoke", "cursor")
    desk.run("connect", "cursor")
    assert entry("cursor") != old
    assert [client["state"] for client in clients(desk).values()] == ["revoked", "active"]


def test_continues_older_config_is_not_displaced_by_a_new_one(desk):
    folder = desk.home / ".continue"
    folder.mkdir()
    (folder / "config.json").write_text('{"models": []}')
    assert [app.name for app in Device().installed()] == ["continue"]
    desk.run("connect", "continue")
    written = json.loads((folder / "mcpServers/memory-gateway.json").read_text())
    assert written["mcpServers"]["memory-gateway"]["type"] == "http"
    assert not (folder / "config.yaml").exists()


def test_print_writes_no_file(desk):
    desk.set(public_url="https://memory.example.com")
    printed = json.loads(desk.run("connect", "vscode", "--print").stdout)
    assert printed["servers"]["memory-gateway"]["url"].startswith("https://memory.example.com/mcp/mgw_")
    assert not list(desk.home.iterdir())


def test_a_file_that_does_not_parse_is_untouched_and_costs_no_credential(desk):
    (desk.home / ".claude.json").write_text('{"a": 1 "b": 2}')
    assert "left untouched" in desk.run("connect", "claude-code", code=1).error
    assert [path.read_text() for path in desk.home.iterdir()] == ['{"a": 1 "b": 2}']
    assert not clients(desk)


def test_a_token_goes_into_a_project_only_after_a_warning_and_consent(desk, tmp_path):
    refused = desk.run("connect", "claude-code", "--project", tmp_path, code=1)
    assert "version control" in refused.stderr
    assert not (tmp_path / ".mcp.json").exists()
    desk.run("connect", "claude-code", "--project", tmp_path, "--yes")
    assert "mgw_" in entry("claude-code", tmp_path / ".mcp.json")["url"]


@pytest.mark.parametrize("way", ["--oauth", "--stdio"])
def test_a_project_can_be_connected_with_no_token_in_it(desk, tmp_path, way):
    assert "Warning" not in desk.run("connect", "claude-code", "--project", tmp_path, way).stderr
    assert "mgw_" not in (tmp_path / ".mcp.json").read_text()


def test_a_home_that_is_a_repository_is_warned_of(desk):
    (desk.home / ".git").mkdir()
    assert "version control" in desk.run("connect", "cursor").stderr


def test_a_local_process_is_given_the_settings_of_this_shell(desk, home):
    desk.set(redact='{"badge": "B-[0-9]+"}')
    desk.run("connect", "claude-desktop")
    assert entry("claude-desktop")["args"][-3:] == ["stdio", "--client", "claude-desktop"]
    assert entry("claude-desktop")["env"]["MEMORY_GATEWAY_HOME"] == str(home)
    assert "badge" in entry("claude-desktop")["env"]["MEMORY_GATEWAY_REDACT"]


@pytest.mark.parametrize(("name", "brief"), [("chatgpt", "off"), ("claude-ai", "pinned")])
def test_a_web_app_gets_its_url_and_the_steps(desk, name, brief):
    assert "--tunnel" in desk.run("connect", name).stderr
    desk.set(public_url="https://memory.example.com")
    done = desk.run("connect", name)
    assert re.search(r"https://memory\.example\.com/mcp/mgw_\S+\n\n1\. ", done.stdout)
    assert (done.stderr, clients(desk)[name]["brief"]) == ("", brief)


def test_with_url_the_gateway_elsewhere_is_checked_and_no_store_is_made(desk, home, elsewhere):
    url = elsewhere.add_client("connect")["url"]
    assert "refused the token" in desk.run("connect", "cursor", "--url", url + "x", code=1).error
    assert not list(desk.home.iterdir())
    desk.run("connect", "cursor", "--url", "-", input=url + "\n")
    desk.run("connect", "claude-desktop", "--url", url)
    assert entry("cursor") == {"url": url}
    assert entry("claude-desktop")["env"] == {"MEMORY_GATEWAY_URL": url}
    assert not home.exists()


@pytest.mark.slow
def test_with_secret_urls_off_the_token_goes_in_a_header(desk, home):
    desk.set(auth_modes="oauth")
    with Gateway(home) as gateway:
        desk.run("connect", "cursor")
        made = desk.json("client", "url", "cursor")
        desk.run("connect", "gemini", "--url", made["url"])
        assert "choose OAuth" in desk.run("connect", "chatgpt").stdout
    headers = {"Authorization": f"Bearer {made['token']}"}
    assert entry("cursor") == {"url": f"{gateway.url}/mcp", "headers": headers}
    assert entry("gemini") == {"httpUrl": f"{gateway.url}/mcp", "headers": headers}


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("emacs", "claude-code"),
        ("chatgpt --stdio", "Leave out"),
        ("claude-desktop --oauth", "Leave out --oauth"),
        ("cursor --url x --read-only", "client set"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(desk, arguments, remedy):
    assert remedy in desk.run("connect", *arguments.split(), code=1).error
    assert not list(desk.home.iterdir())


@pytest.mark.parametrize(
    ("app", "name"), [("chatgpt", "ChatGPT"), ("claude-ai", "Claude.ai"), ("vscode", "VS Code")]
)
def test_a_client_that_a_person_named_for_the_app_is_used_with_its_limits(desk, app, name):
    made = desk.json("client", "add", name, "--read-only")
    assert made["token"] in desk.run("connect", app, "--print").stdout
    assert [(client["name"], client["read_only"]) for client in clients(desk).values()] == [(name, True)]


def test_two_clients_named_for_one_app_are_pointed_out(desk):
    desk.run("client", "add", "ChatGPT", "--read-only")
    desk.run("client", "add", "chatgpt")
    assert "limits of ChatGPT do not apply" in desk.run("connect", "chatgpt").stderr


@pytest.mark.parametrize("arguments", ["cursor", "cursor --print", "claude-desktop --print", "codex --stdio"])
def test_in_a_container_the_entry_is_printed_with_none_of_its_paths(desk, tmp_path, arguments):
    desk.set(in_container="on")
    done = desk.run("connect", *arguments.split())
    assert "/mcp/mgw_" in done.stdout
    assert str(tmp_path) not in done.stdout + done.stderr.splitlines()[-1]
    assert sys.prefix not in done.stdout
    assert not list(desk.home.iterdir())


@pytest.mark.parametrize("name", APPS)
def test_remove_takes_out_the_entry_and_leaves_the_rest(desk, name):
    app, path = APPS[name], Device().config_file(APPS[name])
    mine = {
        "JSON": f'{{\n  // mine\n  "{app.table}": {{\n    "other": {{"url": "x"}}\n  }}\n}}\n',
        "TOML": '# mine\n[mcp_servers.other]\nurl = "x"\n',
        "YAML": "name: mine\nmcpServers:\n  - name: other\n    url: x\n",
    }[app.syntax]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(mine)
    desk.run("connect", name)
    assert "Disconnected" in desk.run("connect", name, "--remove").stdout
    assert path.read_text() == mine
    assert "not connected" in desk.run("connect", name, "--remove").stdout


@pytest.mark.parametrize(
    ("name", "old", "flags", "keys"),
    [
        ("cline", {"transport": {"type": "sse", "url": "x"}, "timeout": 9}, [], {"type", "url", "timeout"}),
        (
            "codex",
            {"url": "x", "bearer_token_env_var": "T", "env_http_headers": {}},
            ["--stdio"],
            {"command", "args", "env"},
        ),
        ("codex", {"command": "x", "cwd": "/", "env_vars": ["A"], "required": True}, [], {"url", "required"}),
        ("codex", {"command": "x", "cwd": "/"}, ["--stdio"], {"command", "args", "env", "cwd"}),
        ("windsurf", {"url": "x"}, [], {"serverUrl"}),
    ],
)
def test_old_keys_that_would_break_the_entry_go_and_the_persons_own_stay(desk, name, old, flags, keys):
    path = Device().config_file(APPS[name])
    path.parent.mkdir(parents=True)
    path.write_text((tomlkit if name == "codex" else json).dumps({APPS[name].table: {"memory-gateway": old}}))
    desk.run("connect", name, *flags)
    assert entry(name).keys() == keys


def test_an_entry_that_is_switched_off_is_pointed_out(desk, tmp_path):
    (tmp_path / "mcp.json").write_text('{"mcpServers": {"memory-gateway": {"disabled": true}}}')
    assert "switched off" in desk.run("connect", "cline", "--file", tmp_path / "mcp.json").stderr
