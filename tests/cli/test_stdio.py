import json
import subprocess
from contextlib import contextmanager

import anyio
import mcp_types as types
import pytest
from mcp import Client, StdioServerParameters

from gateway.domain import limits
from tests.support.gateway import COMMAND, Gateway
from tests.support.replies import Reply


def process(home, *arguments, cwd=None, **settings):
    environment = Gateway(home, **settings).environment
    return StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], "stdio", *arguments], env=environment, cwd=cwd
    )


@contextmanager
def raw(parameters):
    command, pipe = [parameters.command, *parameters.args], subprocess.PIPE
    with subprocess.Popen(command, env=parameters.env, stdin=pipe, stdout=pipe, encoding="utf-8") as child:
        try:
            yield child
        finally:
            child.kill()


def request(id, tool, **arguments):
    params = {"name": tool, "arguments": arguments}
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}) + "\n"


def ask(child, tool, **arguments):
    print(request(1, tool, **arguments), end="", file=child.stdin, flush=True)
    result = json.loads(child.stdout.readline())["result"]
    return Reply(result["content"][0]["text"], result["isError"])


@pytest.mark.parametrize(
    ("way", "era"), [("local", "auto"), pytest.param("bridge", "legacy", marks=pytest.mark.slow)]
)
def test_it_serves_what_http_serves(home, elsewhere, era, way):
    made = elsewhere.add_client(f"{way}-{era}")
    over_http = elsewhere.post(made["token"], "tools/list").json()["result"]["tools"]

    async def use():
        async with Client(process(home, url=made["url"] if way == "bridge" else None), mode=era) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == [t["name"] for t in over_http]
            stored = Reply.of(await client.call_tool("remember", {"content": f"Çay ☕ is {way} {era}."}))
            assert stored.blocks[0]["source"] == (made["name"] if way == "bridge" else "stdio")
            assert stored.id in Reply.of(await client.call_tool("recall", {"query": "çay"})).ids
            assert (await client.read_resource("memory://profile")).contents
            assert (await client.get_prompt("load_context")).messages

    anyio.run(use)
    assert home.exists() == (way == "local")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The roots capability is deprecated")
@pytest.mark.parametrize(("way", "era"), [("local", "legacy"), ("bridge", "auto")])
def test_context_is_about_the_open_project_and_follows_a_change(tmp_path, elsewhere, era, way):
    projects = {name: tmp_path / name for name in ("heron", "Acme Site", "basalt")}
    for folder in projects.values():
        (folder / ".git").mkdir(parents=True)
    url = elsewhere.add_client(f"roots-{era}")["url"] if way == "bridge" else None
    parameters = process(tmp_path / "home", cwd=projects["basalt"] / ".git", url=url)
    roots = []

    async def list_roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=folder.as_uri()) for folder in roots])

    async def scopes_with(client, *folders, **arguments):
        roots[:] = folders
        if era == "legacy":
            await client.send_roots_list_changed()
        reply = Reply.of(await client.call_tool("get_context", arguments))
        return {block["scope"] for block in reply.blocks if "id" in block.attributes} - {"global"}

    async def use():
        async with Client(parameters, mode=era, list_roots_callback=list_roots) as client:
            for name in projects:
                await client.call_tool("remember", {"content": f"About {name}.", "scope": f"projects/{name}"})
            assert await scopes_with(client) == {"projects/basalt"}
            assert await scopes_with(client, tmp_path, projects["heron"]) == {"projects/heron"}
            assert await scopes_with(client, projects["Acme Site"]) == {"projects/acme-site"}
            current = (await client.read_resource("memory://current/context")).contents[0].text
            assert "About Acme Site." in current
            assert "About heron." not in current
            assert await scopes_with(client, projects["heron"], scope="projects/basalt") == {
                "projects/basalt"
            }

    anyio.run(use)


@pytest.mark.slow
def test_a_named_client_has_its_limits_and_ends_with_its_revocation(desk, home):
    desk.run("client", "add", "desktop", "--scope", "work")
    with raw(process(home, "--client", "desktop")) as child:
        stored = ask(child, "remember", content="Tea at four.").blocks[0]
        assert (stored["source"], stored["scope"]) == ("desktop", "work")
        assert ask(child, "remember", content="Tea at five.", scope="private").failed
        desk.run("client", "revoke", "desktop")
        assert "revoked" in ask(child, "recall")
        child.terminate()
        assert child.wait(30) == 0


@pytest.mark.slow
def test_with_no_client_it_sees_shares_as_they_are_at_each_call(desk, home):
    desk.run("user", "add", "sam", "--no-password")
    desk.run("remember", "Tea at four.", "--scope", "family")
    desk.run("share", "add", "family", "--with", "sam")
    desk.run("share", "accept", "owner/family", "--user", "sam")
    with raw(process(home, "--user", "sam")) as child:
        assert "Tea at four." in ask(child, "recall")
        desk.run("share", "remove", "family", "--with", "sam")
        assert "No memories match" in ask(child, "recall")


@pytest.mark.slow
def test_the_code_tools_appear_once_code_is_indexed(desk, home, tmp_path):
    pytest.importorskip("tree_sitter")
    (tmp_path / "heron/.git").mkdir(parents=True)
    (tmp_path / "heron/nest.py").write_text("def build_nest(): ...")
    desk.run("code", "index", tmp_path / "heron")
    assert "projects/heron" in desk.run("status").stdout
    with raw(process(home)) as child:
        assert "nest.py" in ask(child, "search_code", query="build_nest")


@pytest.mark.slow
def test_bad_lines_spoil_nothing_and_what_was_sent_before_the_end_is_answered(home):
    deep = json.loads("[" * 40 + "]" * 40)
    lines = [
        "not json\n",
        request(1, "remember", content="x" * limits.REQUEST_BYTES),
        request(2, "remember", content="x", tags=deep),
        '{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": []}}\n',
        '{"jsonrpc": "2.0", "id": 3, "method": "tools/call", "params": {"name": [], "_meta": 1}}\n',
        request(4, "remember", content="Tea at four."),
    ]
    with raw(process(home)) as child:
        output = child.communicate("".join(lines))[0]
    replies = {reply["id"]: str(reply) for reply in map(json.loads, output.splitlines())}
    assert "2 MB" in replies[1]
    assert "32 levels" in replies[2]
    assert "error" in replies[3].lower()
    assert "Tea at four." in replies[4]
    assert child.returncode == 0


@pytest.mark.slow
def test_the_bridge_outlasts_an_outage(tmp_path, gateway):
    with raw(process(tmp_path / "device", url=gateway.add_client("laptop")["url"])) as child:
        stored = ask(child, "remember", content="Tea at four.")
        assert "2 MB" in ask(child, "remember", content="x" * 4 * limits.REQUEST_BYTES)
        gateway.stop()
        down = ask(child, "recall")
        assert down.failed
        assert "Cannot reach" in down
        assert "mgw_" not in down
        gateway.start()
        assert ask(child, "recall").ids == [stored.id]


@pytest.mark.parametrize("era", ["auto", "legacy"])
def test_the_model_is_told_the_open_projects_scope_and_a_write_stays_global(tmp_path, era):
    (git := tmp_path / "checkout/.git").mkdir(parents=True)
    (git / "config").write_text('[remote "origin"]\n\turl = git@example.com:acme/heron.git\n')

    async def converse():
        async with Client(process(tmp_path / "home", cwd=git.parent), mode=era) as client:
            stored = await client.call_tool("remember", {"content": "This repo uses pnpm, never npm."})
            briefing = await client.call_tool("get_context", {})
            return client.instructions, stored.content[0].text, briefing.content[0].text

    instructions, stored, briefing = anyio.run(converse)
    assert 'scope="global"' in stored
    assert all('scope="projects/heron"' in text for text in (instructions, stored, briefing))
