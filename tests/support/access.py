"""For the access test: a private scope with one of everything, and every request that could reach it.

Requests are made from the tool catalog and the route table, so a new tool or route is tried with no edit
here. A new required argument needs a sample in `Private.samples`.
"""

import re
from dataclasses import dataclass, field

from gateway.codeindex.records import Module
from gateway.conversations.sql.rows import Selection
from gateway.db.changes import one_unit
from gateway.domain.principal import Brief, Grant, ToolSet
from gateway.mcp.catalog import TOOLS
from gateway.mcp.resources import RESOURCES
from gateway.memories.bulk.operations import Verb
from gateway.web.api.endpoints import ENDPOINTS
from tests.support.chats import chat

SCOPE = "projects/private"
MARK = "quokka"
"""In every stored text of the private scope, and in no request."""
EVERYTHING = {"tool_sets": tuple(ToolSet), "brief": Brief.AUTO}

_TOPIC = "staging server port"


@dataclass(frozen=True)
class Probe:
    name: str
    method: str
    path: str
    options: dict = field(default_factory=dict)

    def send(self, http, **headers):
        return http.request(self.method, self.path, headers=headers, **self.options)


class Private:
    def __init__(self, services, call):
        self.services = services
        owner = services.clients.person()
        grant = Grant(scopes=(SCOPE,), **EVERYTHING)
        self.credential = services.clients.add(owner, "insider", grant)
        insider = self.credential.client.principal()
        reviewed = services.clients.add(
            owner, "reviewed", Grant(scopes=(SCOPE,), review=True)
        ).client.principal()

        def remember(text, by=insider, **fields):
            return call(by, "remember", content=f"The {MARK} {text}.", tags=[MARK], **fields).id

        self.older, self.memory = (remember(f"{_TOPIC} is {port}") for port in (8080, 9090))
        self.pending = remember("proposal", by=reviewed)
        self.todo = remember(f"{_TOPIC} needs a firewall", type="todo")
        self.trashed = call(insider, "forget", id=remember("is gone")).id
        for _ in range(5):  # A guide that keeps failing brings a suggestion.
            self.guide = call(insider, "guide_practice", guide=MARK, outcome="failure", learnings=[_TOPIC]).id
        with one_unit() as self.action:
            services.curation.pin(owner, self.todo, True)
        self.session = re.search(
            r'session="(\w+)"', call(insider, "session_start", task=f"{MARK} {_TOPIC}").text
        )[1]
        call(insider, "session_attempt", approach=f"{MARK} {_TOPIC}", outcome="rejected")
        function = {
            "kind": "function",
            "name": f"{MARK}_server_port",
            "line": 1,
            "signature": f"def {MARK}()",
        }
        outline = {"path": "server.py", "language": "python", "digest": "0" * 8, "tokens": 99, "modified": 0}
        module = Module(**outline, doc=f"{MARK} {_TOPIC}", definitions=[function | {"digest": "0" * 8}])
        services.code.update(insider, SCOPE, [module], [])
        services.recorder.add(insider, [chat("private", f"The {MARK} {_TOPIC}?", f"{MARK} 8080", title=MARK)])
        [conversation] = services.conversations.newest(owner, Selection(), 1)
        self.conversation = conversation.id
        self.message = services.conversations.messages(owner, conversation)[0].id
        self.suggestion = services.suggestions.list(insider)[0].id
        for job in services.jobs():  # Or a probe would be blamed for storing what was noted above.
            if job.flushes:
                job.run()

    @property
    def ids(self):
        memories = [self.memory, self.older, self.pending, self.todo, self.trashed, self.guide]
        return [
            *memories,
            self.session,
            self.suggestion,
            self.conversation,
            self.message,
            self.action,
            self.credential.client.id,
        ]

    @property
    def samples(self):
        """Values for arguments by name. One that has none here is left out, unless it is a choice or a flag."""
        texts = ("content", "query", "task", "approach", "prompt", "completion")
        return {name: [_TOPIC] for name in texts} | {
            "id": [self.memory, self.pending, self.trashed, self.suggestion, self.conversation, self.message],
            "conversations": [
                [{"id": "private", "scope": SCOPE, "messages": [{"role": "user", "content": _TOPIC}]}]
            ],
            "memories": [[{"content": _TOPIC, "scope": SCOPE}]],
            "batch": [self.message],
            "target": [self.older],
            "ids": [[self.memory]],
            "supersedes": [[self.memory]],
            "facts": [[_TOPIC]],
            "lessons": [[_TOPIC]],
            "learnings": [["Restart it."]],
            "removed": [["server.py"]],
            "guide": [self.guide],
            "scope": [SCOPE, "projects"],
            "session": [self.session],
        }

    def variants(self, schema):
        """The required arguments, and then each other value of each argument in turn."""
        values = {
            name: one.get("enum")
            or self.samples.get(name)
            or ([True, False] if one["type"] == "boolean" else [])
            for name, one in schema["properties"].items()
        }
        required = {name: values[name][0] for name in schema.get("required", ())}
        varied = [required | {name: value} for name in values for value in values[name]]
        return [required, *(variant for variant in varied if variant != required)]

    def calls(self, path="/mcp"):
        """Every tool, resource and prompt, and the lists that carry a briefing."""
        client = {
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": "a", "version": "1"},
        }
        requests = [
            ("initialize", "initialize", client),
            ("tools/list", "tools/list", {}),
            *((uri, "resources/read", {"uri": uri}) for uri in RESOURCES),
            ("distill_history", "prompts/get", {"name": "distill_history", "arguments": {"scope": SCOPE}}),
            ("load_context", "prompts/get", {"name": "load_context", "arguments": {"scope": SCOPE}}),
            *(
                (tool.name, "tools/call", {"name": tool.name, "arguments": arguments})
                for tool in TOOLS.values()
                for arguments in self.variants(tool.input_schema)
            ),
        ]
        return [
            Probe(
                name, "POST", path, {"json": {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}}
            )
            for name, method, params in requests
        ]

    def visits(self, routes):
        """Each method of each route, with each private id in its path and fields for every form."""
        for route in routes:
            for method in sorted((route.methods or {"POST"}) - {"HEAD", "OPTIONS"}):
                paths = dict.fromkeys(re.sub(r"{\w+}", id, route.path) for id in self.ids)
                for options in self._options(method, route.path):
                    yield from (Probe(f"{method} {route.path}", method, path, options) for path in paths)

    def _options(self, method, path):
        for endpoint in ENDPOINTS:
            if (endpoint.method, endpoint.path) == (method, path):
                variants = self.variants(endpoint.arguments.input_schema())
                return [{"json" if endpoint.has_body else "params": variant} for variant in variants]
        if path.startswith("/api/"):
            link = {"id": self.memory, "key": "supports", "target_id": self.older}
            page = {"id": self.memory, "scope": SCOPE, "content": _TOPIC}
            edits = [{"before": None, "after": page}, {"before": page, "after": page | {"tags": ["new"]}}]
            bodies = [
                {},
                {"edits": edits},
                {"ids": self.ids},
                {"links": [link]},
                {"folder": "0" * 32, "filled": True},
            ]
            return [{"json": body} for body in bodies]
        client = self.credential.client.id
        if path == "/bulk" and method == "GET":
            return [{"params": {"id": self.memory}}, {"params": {"all": "1", "scope": SCOPE}}]
        if path == "/bulk":
            ids = {Verb.RESTORE: self.trashed, Verb.APPROVE: self.pending, Verb.REJECT: self.pending}
            form = {"to": "elsewhere", "add": "new"}
            return [{"data": form | {"verb": one.value, "ids": ids.get(one, self.older)}} for one in Verb]
        if path == "/conversations/forget":
            chosen = ({"id": self.conversation}, {"scope": SCOPE})
            return [{"params" if method == "GET" else "data": one | {"messages": "2"}} for one in chosen]
        if method == "GET":
            return [{}, {"params": {"q": _TOPIC, "scope": SCOPE, "focus": self.memory, "client": client}}]
        fields = {
            "content": _TOPIC,
            "name": "renamed",
            "tools": "memory",
            "brief": "off",
            "since": "2020-01-01",
        }
        fields |= {"other": self.older, "approve": "1", "accept": "1"}
        return [{"data": fields | {"type": type}} for type in ("fact", "supports")]

    def rows(self):
        """Every row of the store but the keyword index's own, which is rewritten as it grows."""
        with self.services.core.db.read() as tx:
            tables = [
                name
                for name in tx.tables()
                if not name.startswith(("memory_words", "message_words", "sqlite_"))
            ]
            return {f"{name} {row}" for name in tables for row in tx.rows(f"SELECT * FROM {name}")}
