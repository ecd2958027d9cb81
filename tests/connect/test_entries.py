import json
import tomllib

import pytest
from ruamel.yaml import YAML

from gateway.connect import jsonc
from gateway.connect.apps import APPS, HttpServer, Process, Syntax, snippet
from gateway.connect.entries import Unreadable, current_entry, with_entry

FIRST = HttpServer("https://example.com/mcp/first")
SECOND = HttpServer("https://example.com/mcp", {"Authorization": "Bearer second"})
PROCESS = Process((r"C:\Users\Zoë\python.exe", "-m", "gateway", "stdio"), {"MEMORY_GATEWAY_HOME": "/a b"})
PARSERS = {Syntax.JSON: json.loads, Syntax.TOML: tomllib.loads, Syntax.YAML: YAML(typ="safe").load}

EXISTING = [
    (
        "cursor",
        '// mine\n{\n\t"mcpServers": {\n\t\t"other": {"url": "x://y"}, // why\n\t},\n} /* end */',
    ),
    ("cursor", '{"theme": "dark"}'),
    ("cursor", '{ "mcpServers": { /* none yet */ } }'),
    ("cursor", "// only a comment"),
    ("vscode", '{\n    "inputs": [],\n    "servers": {\n        "a": {} // last\n    }\n}\n'),
    ("opencode", '{"$schema": "x", "mcp": {"servers": {"a": {"type": "local"}}}}'),
    ("codex", '# mine\nmodel = "o3"  # why\n\n[mcp_servers.other]\ncommand = "x"\n\n[tui]\na = 1\n'),
    ("codex", 'mcp_servers = { other = { command = "x" } }  # inline\n'),
    (
        "continue",
        "# mine\nname: M\nmcpServers:\n- name: b  # why\n  command: x\n\n# next\nmodels: []\n",
    ),
    ("continue", "name:   'Mine'\nmcpServers: [] # none yet\nrules:\n    - be brief\n"),
    ("continue", "name: Mine\nversion: 0.0.1\nschema: v1"),
]


def keeps(old, new):
    """Whether the new text is the old with characters added, and none changed."""
    rest = iter(new)
    return all(character in rest for character in old.replace(" []", "").rstrip())


@pytest.mark.parametrize("server", [FIRST, SECOND, PROCESS])
@pytest.mark.parametrize("app", APPS.values(), ids=APPS)
def test_a_new_file_holds_what_the_snippet_shows(app, server):
    parse = PARSERS[app.syntax]
    assert parse(with_entry(app, "", app.entry(server)))[app.table] == parse(snippet(app, server))[app.table]


@pytest.mark.parametrize(("name", "text"), EXISTING)
def test_everything_else_in_the_file_is_kept_through_every_change(name, text):
    app, edited = APPS[name], text
    for server in (FIRST, SECOND, PROCESS, FIRST):
        edited = with_entry(app, edited, app.entry(server))
        assert current_entry(app, edited) == app.entry(server)
        assert keeps(text, edited)
        assert with_entry(app, edited, app.entry(server)) == edited


def test_what_the_person_added_to_the_entry_is_kept():
    app = APPS["cline"]
    text = """{"mcpServers": {"memory-gateway": {
        "url": "old", // moved in May
        "autoApprove": ["recall"], "headers": {"CF-Access-Client-Id": "7", "Authorization": "old"}}}}"""
    edited = with_entry(app, text, app.entry(FIRST))
    assert "// moved in May" in edited
    assert current_entry(app, edited) == app.entry(FIRST) | {
        "autoApprove": ["recall"],
        "headers": {"CF-Access-Client-Id": "7"},
    }


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("cursor", '{\n"key": "private" "b": 1}', "line 2"),
        ("cursor", '{"key": "private", /* open', "not valid JSON"),
        ("cursor", '["private"]', "table of settings"),
        ("cursor", '{"mcpServers": ["private"]}', "not a table"),
        ("cursor", '{"mcpServers": {"memory-gateway": "private"}}', "not a table"),
        ("cursor", "[" * 100_000, "not valid JSON"),
        ("codex", "a = 1\nkey = private", "line 2"),
        ("continue", "a: 1\nkey: [private\n", "not valid YAML"),
        ("continue", "mcpServers: {key: private}", "not a list"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_read_is_refused_without_being_quoted(name, text, reason):
    with pytest.raises(Unreadable, match=reason) as refusal:
        with_entry(APPS[name], text, APPS[name].entry(FIRST))
    assert "private" not in str(refusal.value)


def test_comment_marks_and_commas_inside_strings_are_text():
    assert jsonc.loads(r'{"a": "// \" /* ,}", /* " */ "b": [1,],}') == {"a": '// " /* ,}', "b": [1]}
