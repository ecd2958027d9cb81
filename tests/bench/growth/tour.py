"""One pass through every tool, route and command. The reads come first, and what empties the store last."""

import json
import re
from base64 import b64encode
from fnmatch import fnmatch

from gateway.conversations.sql.rows import Selection
from gateway.domain.principal import Grant
from gateway.domain.records import Draft
from gateway.learning.guides.records import TaskOutcome
from gateway.learning.review.topics import Topic
from gateway.mcp.resources import RESOURCES
from gateway.mcp.server import PROMPTS
from tests.bench.growth.stores import SCOPE, TOPIC
from tests.support.oauth import App, Person, query_of
from tests.support.programs import wait_for

SKIPPED = {
    "the same handler as POST /mcp": ["POST /mcp/*"],
    "reads no store": [
        "GET /.well-known/*",
        "GET /api",
        "GET /api/",
        "GET /api/docs",
        "GET /api/openapi.json",
    ],
    "reads one user's credentials by key": [
        *(
            "* /signin*",
            "POST /signout",
            "POST /account/pass*",
            "POST /account/oidc",
            "POST /account/methods/*",
        ),
        "command user passwd",
    ],
    "runs until stopped, or only calls a gateway's tools and routes": [
        *("command serve", "command stdio", "command hook", "command code watch"),
    ],
    "edits config files, and makes a client as `client add` does": ["command init", "command connect"],
    "needs a replica or PostgreSQL, and copies the whole store once": [
        "command replica *",
        "command migrate",
    ],
    "works on completions, which are not an axis": ["command style *"],
    "needs a language model; the distill_history prompt reads the same batches": ["command history distill"],
}
"""The ways in that the tour leaves out, by reason."""

_LONG_AGO = "2020-01-01T00:00:00Z"


def tour(meter, store, folder):
    for part in (
        _reads,
        _pages,
        _reports,
        _writes,
        _forms,
        _code,
        _transfer,
        _accounts,
        _sharing,
        _jobs,
        _wholesale,
    ):
        part(meter, store, folder)


def alone(meter, folder):
    """The commands that need the store closed."""
    meter.command("purge --trash --yes", "the trash")
    meter.command(f"restore '{folder}/backup.db'")
    meter.command("purge --secrets --yes", "secrets")


def unvisited(meter):
    """The ways in that were neither measured nor skipped for a reason."""
    patterns = [pattern for group in SKIPPED.values() for pattern in group]
    left = meter.ways() - {cost.way for cost in meter.costs.values()}
    return sorted(way for way in left if not any(fnmatch(way, pattern) for pattern in patterns))


def _reads(m, store, folder):
    m.tool("recall", "the first", query=TOPIC)
    for follow in ("active", "latest", "full_history", "all"):
        m.tool("recall", follow, query=TOPIC, follow=follow)
        m.tool("get", follow, id=store.hub, follow=follow)
    m.tool("recall", "newest")
    m.tool("recall", "an unknown scope", query=TOPIC, scope="projects/servre")
    m.tool("list_scopes")
    m.tool("get_context", scope=SCOPE, task=TOPIC)
    m.tool("search", query=TOPIC)
    m.tool("fetch", id=store.hub)
    m.tool("search_conversations", "the first", query=TOPIC)
    m.tool("search_conversations", query=TOPIC)
    m.tool("get_conversation", id=(chat := _longest_chat(store)))
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
    m.rpc("initialize", "initialize", **hello)
    m.rpc("tools/list", "tools/list")
    for uri in RESOURCES:
        m.rpc("resources/read", uri, uri=uri)
    for prompt in PROMPTS:
        m.rpc("prompts/get", prompt.name, name=prompt.name)
    m.api("GET /api/context", scope=SCOPE, task=TOPIC)
    m.api("GET /api/project", scope="projects/new", folder_scope=SCOPE)
    m.api("POST /api/hook", scope=SCOPE, brief=True, prompt=TOPIC)
    m.api("GET /api/memories", query=TOPIC)
    m.api("GET /api/memories/{id}", id=store.hub, follow="full_history")
    m.api("GET /api/conversations/search", query=TOPIC)
    m.api("GET /api/conversations/{id}", id=chat)
    for line in ("status", "doctor", "dashboard", "scope list", "history list", "inbox list", "timezone"):
        m.command(line)
    for line in (f"recall {TOPIC}", f"history search {TOPIC}", f"history show {chat}"):
        m.command(line)


def _pages(m, store, folder):
    lists = "/ /health /ready /memories /memories/new /scopes /todos /conversations /conversations/forget /transfer"
    lists += (
        " /graph /graph/data /inbox /inbox/pairs /activity /clients /clients/new /sharing /account /users"
    )
    for path in lists.split():
        m.get(path)
    for path in ("/memories", "/graph/data", "/conversations"):
        m.get(path, "a search", q=TOPIC)
    m.get("/graph/data", "a focus", focus=store.hub)
    m.get("/activity", "reads", log="reads")
    for path in ("/memories/{id}", "/memories/{id}/edit", "/memories/{id}/link", "/graph/panel/{id}"):
        m.get(path, id=store.hub)
    for path in ("/conversations/{id}", "/conversations/{id}/save"):
        m.get(path, id=_longest_chat(store))
    m.get("/clients/{id}", id=store.writer.client_id)
    m.get("/clients/{id}/ask", id=store.writer.client_id, q=TOPIC)


def _reports(m, store, folder):
    for topic in Topic:
        m.tool("review", topic, topic=topic)
    m.get("/inbox/suggestions")
    m.get("/inbox", "a scan", scan=1)
    m.command("library")


def _writes(m, store, folder):
    other = m.tool("remember", content=f"The {TOPIC} is 9090.", scope=SCOPE, type="lesson").id
    m.tool("remember", "a new scope", content="Tea at four.", scope="projects/servre")
    m.tool("absorb", facts=[f"The {TOPIC} has a firewall.", "The nightly build is slow."], scope=SCOPE)
    store.hub = m.tool("update", id=store.hub, content=f"The {TOPIC} is closed.").id
    m.tool("relate", id=store.hub, target=other, type="supports")
    m.tool("feedback", id=store.hub, helpful=True)
    m.tool("forget", id=store.hub)
    m.tool("forget", "undo", id=store.hub, undo=True)
    m.tool("session_start", task=TOPIC, scope=SCOPE)
    m.tool("session_attempt", approach=TOPIC, outcome="rejected")
    m.tool("session_end", outcome="success", lessons=["Ports are listed in the wiki."])
    m.tool("guide_practice", guide="ports", outcome="success", learnings=["Check the firewall."], scope=SCOPE)
    m.tool("guide_distill", id=other, guide="ports")
    for name in ("ports", "hosts"):  # A guide that keeps failing brings a suggestion.
        for _ in range(5):
            store.services.guides.practice(store.writer, name, TaskOutcome.FAILURE)
    first, second = (one.id for one in store.services.suggestions.list(store.owner) if one.kind == "refine")
    m.tool("suggestion_respond", id=first, accept=False)
    m.post("/inbox/suggestions/{id}", second)
    m.api("POST /api/memories", content=f"The {TOPIC} is in the wiki.", scope=SCOPE)
    store.hub = m.api("PATCH /api/memories/{id}", id=store.hub, title="Ports")["id"]
    m.api("DELETE /api/memories/{id}", id=other)
    m.api("POST /api/conversations", conversations=[{"id": "0", "scope": SCOPE, "messages": [_MESSAGE]}])
    m.command(f"remember 'The {TOPIC} is monitored.' --scope {SCOPE}")
    m.command(f"pin {store.hub}")


_MESSAGE = {"role": "user", "content": f"And the {TOPIC}?"}


def _forms(m, store, folder):
    todo = _last(m.post("/memories/new", content="Open the port.", type="todo", scope=SCOPE))
    todo = _last(m.post("/memories/{id}/close", todo))
    old = store.hub
    new = _last(m.post("/memories/{id}/edit", old, content=f"The {TOPIC} is open.", type="fact", scope=SCOPE))
    store.hub = _last(m.post("/memories/{id}/restore", old, current=new))
    m.post("/memories/{id}/pin", store.hub, undo=1)
    m.post("/memories/{id}/link", store.hub, other=todo, type="contradicts")
    m.post("/inbox/conflicts/{id}", store.hub, other=todo)
    unit = query_of(m.post("/memories/{id}/forget", store.hub).headers["location"])["unit"]
    m.get("/activity/{id}", id=unit)
    m.post("/activity/{id}/undo", unit)
    reviewed = store.services.clients.add(store.owner, "reviewed", Grant(review=True)).client.principal()
    ids = [store.services.memories.remember(reviewed, Draft(content=f"Idea {n}")).memory.id for n in range(5)]
    m.post("/inbox/proposals/{id}", ids.pop(), approve=1)
    for line in ("inbox approve", "inbox reject", "bulk approve --yes", "bulk reject --yes"):
        m.command(f"{line} {ids.pop()}")


def _code(m, store, folder):
    (repository := folder / "repository").mkdir()
    (repository / "server.py").write_text('def serve(port):\n    """Listen on the port."""\n')
    m.command(f"code index '{repository}' --scope {SCOPE}")
    m.command("code list")
    m.command(f"code history {SCOPE}")
    m.tool("search_code", query=TOPIC)
    m.api("GET /api/code/search", query=TOPIC)
    for path in ("/api/code", "/api/report", "/api/eval", "/api/profile"):
        m.api(f"GET {path}")
    for way in ("GET /api/code/history", "GET /api/code/files", "POST /api/code/files"):
        m.api(way, scope=SCOPE)
    completion = {"prompt": "def serve", "completion": "(port):", "outcome": "accepted"}
    m.tool("log_completion", **completion)
    m.api("POST /api/completion", **completion)
    m.api("POST /api/telemetry", tokens=100)
    m.tool("mark_reprompt")
    m.api("DELETE /api/code", scope=SCOPE)
    store.services.code.update(store.writer, SCOPE, [], [])
    m.command(f"code remove {SCOPE}")


def _transfer(m, store, folder):
    m.get("/transfer/export")
    m.command(f"export '{folder}/export.jsonl'")
    m.command(f"export '{folder}/pages' --format vault", "Markdown")
    m.command(f"import '{folder}/export.jsonl'", "a repeat")
    m.command(f"backup '{folder}/backup.db'")
    (folder / "vault").mkdir()
    m.command(f"vault sync '{folder}/vault'", "the first")
    m.command(f"vault sync '{folder}/vault'")
    m.api("POST /api/vault/greet", folder="0" * 32, filled=False)
    m.api("POST /api/vault/mark")
    m.api("POST /api/vault/index")
    pages = m.api("POST /api/vault/pages", ids=[store.hub])["result"]
    m.api("POST /api/vault/withdrawn", pages=pages)
    m.api("POST /api/vault/edit", edits=[{"before": pages[0], "after": pages[0] | {"tags": ["ports"]}}])
    m.api("POST /api/vault/relink", links=[])
    file = json.dumps({"record": "conversation", "id": "sent", "messages": [_MESSAGE]}).encode()
    upload = m.post("/transfer/uploads", name="chat.jsonl", size=len(file)).json()["path"].rpartition("/")[2]
    for path, form in (
        ("", {"offset": 0, "piece": b64encode(file).decode()}),
        ("/import", {}),
        ("/cancel", {}),
    ):
        wait_for(lambda: not store.services.uploads.current(store.owner).busy)
        m.post("/transfer/uploads/{id}" + path, upload, **form)


def _accounts(m, store, folder):
    app = App(m.http)
    m.api("POST /oauth/register", client_name="Notes", redirect_uris=[app.redirect])
    m.get("/oauth/authorize", **query_of(app.url()))
    with m.measured("POST /oauth/authorize"):
        code = app.code(Person(m.http))
    with m.measured("POST /oauth/token"):
        tokens = app.exchange(code).raise_for_status().json()
    with m.measured("POST /oauth/revoke"):
        app.post("/oauth/revoke", token=tokens["refresh_token"]).raise_for_status()
    form = {"name": "laptop", "access": "write", "tools": "memory", "brief": "off", "scopes": SCOPE}
    client = _last(m.post("/clients/new", **form))
    m.post("/clients/{id}", client, **form | {"access": "read"})
    m.post("/clients/{id}/rotate", client)
    m.post("/clients/{id}/revoke", client)
    for line in ("add phone", "list", "url phone", "set phone --read-only", "rotate phone", "revoke phone"):
        m.command(f"client {line}")
    m.post("/account/timezone", zone="UTC")
    m.post("/account/sessions/end")
    m.post("/users/new", name="ann")
    for action in ("invite", "uninvite", "remove"):
        m.post("/users/{id}/" + action, store.services.users.named("ann").user.id, name="ann")
    for line in ("add bob --no-password", "invite bob", "list"):
        m.command(f"user {line}")


def _sharing(m, store, folder):
    shares, bob = store.services.shares, store.services.clients.person("bob")
    given = _last(m.post("/sharing", scope=SCOPE, member="bob", role="reader"))
    m.post("/sharing/given/{id}", given, role="writer")
    m.command(f"share accept shared:owner/{SCOPE} --user bob")
    m.command(f"share set shared:owner/{SCOPE} --tie mine --user bob")
    m.command(f"recall {TOPIC} --user bob", "in a share")
    m.command(f"remember 'Bob knows the port.' --scope shared:owner/{SCOPE} --user bob", "in a share")
    m.command("share list")
    m.get("/sharing/given/{id}", id=given)
    m.get("/sharing/given/{id}/undo", id=given)
    m.post("/sharing/given/{id}/undo", given, since=_LONG_AGO)
    m.command(f"share leave shared:owner/{SCOPE} --user bob")
    m.command("share add projects --with bob")
    m.command("share remove projects --with bob")
    m.command(f"share decline {shares.offer(bob, 'hobbies', 'owner').name}")
    m.post("/sharing/given/{id}/remove", shares.offer(store.owner, SCOPE, "bob").id)
    received = shares.offer(bob, "notes", "owner").id
    m.get("/sharing/received/{id}", id=received)
    m.post("/sharing/received/{id}", received)
    m.post("/sharing/received/{id}/leave", received)
    m.command("user remove bob --yes")


def _jobs(m, store, folder):
    for job in store.services.jobs():
        with m.measured(f"job {job.name}"):
            job.run()


def _wholesale(m, store, folder):
    m.command("reindex")
    page = m.get("/bulk", all=1, scope=SCOPE, type="fact", q="staging", verb="retag", add="seen").text
    m.post("/bulk", verb="retag", add="seen", ids=re.search(r'name="ids" value="([^"]*)"', page)[1])
    for verb in ("retag --add checked", "forget", "restore", "move --to archive"):
        m.command(f"bulk {verb} --containing nightly --yes")
    m.command("scope rename archive attic --yes")
    m.command(f"history forget {_longest_chat(store)} --yes")
    left = store.services.forgetting.preview(store.owner, Selection()).messages
    m.post("/conversations/forget", messages=left)
    m.get("/clients/{id}/undo", id=store.writer.client_id)
    m.command("undo --client writer --since 1d --dry-run")
    m.post("/clients/{id}/undo", store.writer.client_id, since=_LONG_AGO)


def _longest_chat(store):
    chats = store.services.conversations.newest(store.owner, Selection(), 10**6)
    return max(chats, key=lambda one: one.messages).id


def _last(response):
    """The id at the end of the address that a form led to."""
    return response.headers["location"].partition("?")[0].rpartition("/")[2]
