"""Every place in a request where a caller can put a value, each inside a request that otherwise works.

They are made from the tool catalog, the route table and the pages' own field names, so a new tool, route or
field is tried with no edit here. A new argument that takes no free text needs a sample in `SAMPLES`.
"""

import json
import re
from dataclasses import dataclass
from itertools import count
from urllib.parse import quote, urlencode

from starlette.routing import Route

from gateway.codeindex.records import Module
from gateway.conversations.sql.rows import Selection
from gateway.db.changes import one_unit
from gateway.domain.principal import Grant
from gateway.domain.scopes import PROJECT
from gateway.mcp.calls import call_tool
from gateway.mcp.catalog import TOOLS
from gateway.mcp.server import PROMPTS
from gateway.web.api.endpoints import ENDPOINTS
from gateway.web.site import site
from tests.support.access import EVERYTHING
from tests.support.chats import chat
from tests.support.gateway import ROOT
from tests.support.oauth import PASSWORD, REDIRECT, App, Person, field, query_of
from tests.support.replies import Reply

# A word in angle brackets is made anew for each request, by the method of `Caller` with that name.
_DEFINITION = {"kind": "function", "name": "serve", "line": 1, "signature": "def serve()", "digest": "0" * 8}
_MODULE = {
    "path": "<word>",
    "language": "python",
    "digest": "0" * 8,
    "tokens": 99,
    "modified": 0,
    "doc": "<text>",
    "uses": "port",
    "imports": ["os"],
    "definitions": [_DEFINITION | {"doc": "<text>", "uses": "port"}],
}
_PAGE = {
    "content": "<text>",
    "scope": "projects/heron",
    "type": "note",
    "status": "active",
    "title": "Ports",
    "tags": ["ops"],
    "metadata": {"host": "b"},
    "source": "laptop",
    "created": "2026-01-01T00:00:00Z",
}
SAMPLES = {
    **dict.fromkeys(("id", "target", "other", "focus"), "<memory>"),
    **dict.fromkeys(("after", "before", "as_of", "occurred_at", "valid_until", "since"), "2026-01-01"),
    **dict.fromkeys(("scope", "scopes"), "projects/heron"),
    **dict.fromkeys(("guide", "name", "category", "tag"), "<word>"),
    "supersedes": ["<memory>"],
    "session": "<session>",
    "metadata": {"host": "b"},
    "tags": ["ops"],
    "fields": ["title"],
    "language": "python",
    "files": [_MODULE],
    "removed": ["gone.py"],
    "conversations": [
        {"id": "<word>", "source": "app", "title": "<text>", "scope": "projects/heron"}
        | {"messages": [{"role": "user", "name": "Ann", "content": "<text>", "at": "2026-01-01"}]}
    ],
    "memories": [{"content": "<text>", "source": "app", "title": "<word>", "scope": "projects/heron"}],
    "around": 1,
    "batch": "",
    "cursor": "",
    "max_tokens": 500,
    "offset": 0,
    "reprompt": True,
}
_BY_TYPE = {"string": "<text>", "array": ["<text>"], "integer": 5, "boolean": False}
_WITH = {"correction": {"outcome": "corrected"}, "tokens": {"reprompt": False}}
"""What else an argument needs."""
_BODIES = {
    "/api/vault/greet": [{"folder": "0" * 32, "filled": True}],
    "/api/vault/mark": [{}],
    "/api/vault/index": [{}],
    "/api/vault/pages": [{"ids": ["<memory>"]}],
    "/api/vault/withdrawn": [{"pages": [_PAGE | {"id": "<memory>"}]}],
    "/api/vault/relink": [{"links": [{"id": "<memory>", "key": "supports", "target_id": "<memory>"}]}],
    "/api/vault/edit": [
        {"edits": [{"before": None, "after": _PAGE | {"id": None}}]},
        {"edits": [{"before": _PAGE | {"id": "<same>"}, "after": _PAGE | {"id": "<same>", "tags": ["new"]}}]},
    ],
    "/oauth/register": [
        {
            "client_name": "Notes",
            "redirect_uris": [uri],
            "token_endpoint_auth_method": "none",
            "scope": "memory",
        }
        | {"grant_types": ["authorization_code"], "response_types": ["code"]}
        for uri in (REDIRECT, "https://app.example/<value>")
    ],
}
_CLIENT = {"client_id": "<app>", "client_secret": ""}
_FORMS = {
    "/oauth/token": [
        _CLIENT
        | {"grant_type": "authorization_code", "code": "<code>", "code_verifier": "<verifier>"}
        | {"redirect_uri": REDIRECT, "resource": ""},
        _CLIENT | {"grant_type": "refresh_token", "refresh_token": "<refresh>", "scope": "memory"},
    ],
    "/oauth/revoke": [_CLIENT | {"token": "<refresh>", "token_type_hint": "refresh_token"}],
    "/oauth/authorize": [{"name": "<word>", "access": "read-write", "decision": "allow", "scopes": ""}],
    "/signin": [{"username": "owner", "password": PASSWORD}],
    "/signin/invitation/password": [{"password": PASSWORD, "repeated": PASSWORD}],
    "/account/password": [{"password": PASSWORD, "repeated": PASSWORD}],
    "/transfer/uploads": [{"name": "notes.txt", "size": "1000", "scope": ""}],
    "/transfer/uploads/{id}": [{"offset": "0", "piece": "VGVh"}],
    "/conversations/forget": [{"id": "<conversation>", "source": "", "scope": "", "messages": "1"}],
    "/users/{id}/remove": [{"name": "guest"}],
    "/users/new": [{"name": "<word>"}],
    "/account/timezone": [{"zone": ""}],
    "/account/sessions/end": [{"session": ""}],
    **{
        path + step: [{"challenge": "", "credential": "", "name": ""}]
        for path in ("/signin/passkey", "/signin/invitation/passkey", "/account/passkeys")
        for step in ("", "/options")
    },
    **{f"{path}/oidc": [{}] for path in ("/signin", "/signin/invitation", "/account")},
    **{path: [{}] for path in ("/account/methods/{id}/remove", "/users/{id}/invite", "/users/{id}/uninvite")},
    "/bulk": [
        {"verb": "move", "ids": "<memory>", "to": "<word>", "renamed": "global", "back": ""},
        {"verb": "retag", "ids": "<memory>", "add": "<word>", "remove": "<word>"},
    ],
    "/memories/{id}/restore": [{"current": "<same>"}],
    "/sharing": [{"scope": "given", "member": "<member>", "role": "writer"}],
    "/sharing/given/{id}": [{"role": "reader", "again": ""}],
    "/sharing/received/{id}": [{"clients": "chosen", "client": "<client>", "tie": "<word>"}],
}
_FILLED_IN = {"content": "<text>", "name": "<word>", "other": "<memory>", "since": "2026-01-01"}
_FILLED_IN |= {"access": "write", "tools": "memory", "brief": "off", "approve": "1"}
_IDS = {
    "/users/{id}/invite": "<newcomer>",
    "/users": "<user>",
    "/sharing/given": "<given>",
    "/sharing/received": "<received>",
    "/conversations": "<conversation>",
    "/transfer": "<upload>",
    "/api/conversations": "<conversation>",
    "/clients": "<client>",
    "/inbox/proposals": "<proposal>",
    "/activity": "<action>",
    "/memories/{id}/restore": "<old>",
}
_HEADERS = (
    "user-agent",
    "referer",
    "origin",
    "host",
    "cookie",
    "authorization",
    "x-forwarded-for",
    "content-type",
)
_HEADERS += ("accept", "mcp-protocol-version", "mcp-session-id", "mcp-method", "mcp-name", "x-csrf-token")
_HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
_VALUE = "<value>"


@dataclass(frozen=True)
class Slot:
    way: str
    """The tool, or the method and route."""
    place: str
    """Empty for the request as it is."""
    request: dict

    def __str__(self):
        return f"{self.way} {self.place}".strip()


def tool_slots():
    for tool in TOOLS.values():
        for arguments, names in _calls(tool.input_schema, tool.name):
            for place, planted in _places(arguments, names):
                yield Slot(tool.name, place, _rpc("tools/call", {"name": tool.name, "arguments": planted}))


def protocol_slots():
    """The rest of MCP: its envelope, its other methods, and headers."""
    requests = [
        _rpc("initialize", _HELLO),
        _rpc("resources/read", {"uri": "memory://profile"}),
        _rpc("tools/list", {"cursor": ""}),
        _rpc("tools/call", {"name": "get_context", "arguments": {}, "_meta": {PROJECT: "projects/heron"}}),
        *(
            _rpc("prompts/get", {"name": p.name, "arguments": {a.name: "a" for a in p.arguments}})
            for p in PROMPTS
        ),
    ]
    for request in requests:
        # A reply must repeat its request's id, and the SDK names a method that it does not know.
        for place, planted in _places(request["json"], ["jsonrpc", "params"]):
            yield Slot(request["json"]["method"], place, request | {"json": planted})
    for request in (requests[0], {"method": "GET", "path": "/"}, {"method": "POST", "path": "/oauth/token"}):
        for name in _HEADERS:
            yield Slot(f"{request['method']} {request['path']}", name, request | {"headers": {name: _VALUE}})


def route_slots(services):
    for route in site(services).routes:
        methods = route.methods or {"POST"} if isinstance(route, Route) else {"GET"}
        for method in sorted(methods - {"HEAD", "OPTIONS"}):
            id = next((id for prefix, id in _IDS.items() if route.path.startswith(prefix)), "<memory>")
            way, request = (
                f"{method} {route.path}",
                {"method": method, "path": route.path.format(id=id, token="<token>", version="1")},
            )
            parts = list(_parts(method, route.path))
            if "{" in route.path:
                yield Slot(
                    way, "path", request | parts[0][0] | {"path": re.sub(r"{\w+}", _VALUE, route.path)}
                )
            for part, kind, names in parts:
                for place, planted in _places(part[kind], names):
                    yield Slot(way, place, request | part | {kind: planted})


def _parts(method, path):
    """Each way to fill in a request, which part of it to vary, and which names there (None for all)."""
    described = [one for one in ENDPOINTS if (one.method, one.path) == (method, path)]
    consent = {"params": query_of(App(None, "<app>").url(resource=""))} if path == "/oauth/authorize" else {}
    invited = {"params": {"token": "<invitation>"}} if path.startswith("/signin/invitation") else {}
    if described:
        kind = "json" if described[0].has_body else "params"
        yield from (
            ({kind: one}, kind, names)
            for one, names in _calls(
                described[0].arguments.input_schema(), "update" if method == "PATCH" else path
            )
        )
    elif path.startswith("/mcp"):
        yield {"json": _rpc("ping", {})["json"], "params": {}}, "params", None
    elif path in _BODIES:
        yield from (({"json": body}, "json", None) for body in _BODIES[path])
    elif method == "POST" and path in _FORMS:
        yield from ((consent | invited | {"data": form}, "data", None) for form in _FORMS[path])
        if consent:
            yield consent | {"data": _FORMS[path][0]}, "params", None
    elif consent or path.startswith(("/api", "/.well-known", "/static", "/health", "/ready")):
        yield {"params": {}} | consent, "params", None
    elif method == "GET" and invited:
        yield invited, "params", None
    elif method == "GET":
        names = _names(r'(?:asked|query_params\.get)\("(\w+)"')
        yield {"params": dict.fromkeys(names, "")}, "params", None
    else:
        names = _names(r'(?:sent|getlist)\("(\w+)"') | _names(
            r"(?m)^    (\w+): str = ", "dashboard/editing.py"
        )
        type = "supports" if path.endswith("/link") else "fact"
        yield invited | {"data": dict.fromkeys(sorted(names), "") | _FILLED_IN | {"type": type}}, "data", None


def _names(pattern, files="**/*.py"):
    sources = (path.read_text(encoding="utf-8") for path in (ROOT / "gateway/web").glob(files))
    return {name for source in sources for name in re.findall(pattern, source)}


def _calls(schema, way):
    """The required arguments, then each of the others with those."""
    values = {
        name: one["enum"][0] if "enum" in one else SAMPLES.get(name, _BY_TYPE.get(one["type"]))
        for name, one in schema["properties"].items()
    }
    values |= {"scope": "<repository>"} if "scope" in values and "code" in way else {}
    values |= {"id": "<conversation>"} if "id" in values and "conversation" in way else {}
    needed = [
        *schema.get("required", ()),
        *{"update": ["content"], "/api/telemetry": ["reprompt"]}.get(way, ()),
    ]
    required = {name: values[name] for name in needed}
    yield required, None
    for name in (name for name in values if name not in required):
        yield required | _WITH.get(name, {}) | {name: values[name]}, [name]


def _places(fields, names=None):
    """The fields as they are, then with the value in each leaf and each object's keys, under `names`."""
    yield "", fields
    yield from (found for found in _inside(fields) if names is None or found[0].split(".")[0] in names)


def _inside(value):
    if isinstance(value, dict):
        yield "(key)", value | {_VALUE: "a"}
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        nested = isinstance(inner, dict | list)
        for place, planted in [("", _VALUE), *(_inside(inner) if nested else ())]:
            copy = value.copy()
            copy[key] = planted
            yield f"{key}.{place}".rstrip("."), copy


def _rpc(method, params):
    return {
        "method": "POST",
        "path": "/mcp",
        "json": {"jsonrpc": "2.0", "id": 1, "method": method, "params": params},
    }


class Caller:
    """Holds a token with every right and a person's session, and sends a slot's request with a value in it."""

    def __init__(self, services, http):
        self._services, self._http, self._numbers = services, http, count(1000)
        self._owner = services.clients.person()
        credential = services.clients.add(self._owner, "caller", Grant(**EVERYTHING))
        self.token, self._principal = credential.token, credential.client.principal()
        self._reviewed = services.clients.add(self._owner, "reviewed", Grant(review=True)).client.principal()
        services.users.set_password("owner", PASSWORD)
        self._app = App(http)
        self._sign_in()
        self._call(self._principal, "get_context", scope=self._new_repository())

    def send(self, slot, value="a"):
        self._same, self._value = None, value
        request = self._filled(slot.request)
        headers = {"authorization": f"Bearer {self.token}", "x-csrf-token": self._csrf}
        headers["x-forwarded-for"] = (
            f"2001:db8:{next(self._numbers):x}::1"  # So that no throttle hides a route.
        )
        body = None
        if "json" in request:
            headers["content-type"], body = "application/json", json.dumps(request["json"])
        elif "data" in request:
            if request["path"].startswith("/signin"):
                self._http.cookies.clear()
                request["data"]["csrf"] = field(self._http.get("/signin"), "csrf")
            headers["content-type"], body = "application/x-www-form-urlencoded", _encoded(request["data"])
        if request["path"].startswith("/oauth/"):
            del headers["authorization"]
        headers |= {name: _quoted(text, safe=" =:/;,[]") for name, text in request.get("headers", {}).items()}
        url = f"{request['path']}?{_encoded(request.get('params', {}))}".rstrip("?")
        response = self._http.request(request["method"], url, headers=headers, content=body)
        if request["path"].startswith(("/signin", "/signout", "/account")) and request["method"] == "POST":
            self._sign_in()
        return response

    def _sign_in(self):
        self._http.get(self._services.signin.link(self._owner.user_id))
        self._csrf = field(self._http.get("/memories/new"), "csrf")

    def _filled(self, template):
        if isinstance(template, dict):
            return {str(self._filled(name)): self._filled(inner) for name, inner in template.items()}
        if isinstance(template, list):
            return [self._filled(inner) for inner in template]
        if template == _VALUE:
            return self._value
        if not isinstance(template, str):
            return template
        return re.sub(r"<(\w+)>", lambda name: getattr(self, f"_new_{name[1]}")(), template)

    def _call(self, principal, tool, **arguments):
        return Reply.of(call_tool(self._services, principal, tool, arguments))

    def _new_value(self):
        return _quoted(self._value, safe="=")

    def _new_word(self):
        return f"word{next(self._numbers)}"

    def _new_text(self):
        return f"The staging server {self._new_word()} has an open port."

    def _new_memory(self):
        return self._call(self._principal, "remember", content=self._new_word(), type="todo").id

    def _new_same(self):
        self._same = self._same or self._new_memory()
        return self._same

    def _new_old(self):
        """An old version of `same`."""
        old = self._new_memory()
        self._same = self._call(self._principal, "update", id=old, content=self._new_word()).id
        return old

    def _new_action(self):
        id = self._new_memory()
        with one_unit() as unit:
            self._services.curation.pin(self._owner, id)
        return unit

    def _new_proposal(self):
        return self._call(self._reviewed, "remember", content=self._new_word()).id

    def _new_session(self):
        started = self._call(self._principal, "session_start", task=self._new_word(), max_tokens=200)
        return re.search(r'session="(\w+)"', started.text)[1]

    def _new_client(self):
        return self._services.clients.add(self._owner, self._new_word(), Grant()).client.id

    def _new_repository(self):
        module = Module(**self._filled(_MODULE | {"path": "server.py"}))
        self._services.code.update(self._principal, "projects/heron", [module], [])
        return "projects/heron"

    def _new_conversation(self):
        self._services.recorder.add(self._owner, [chat(self._new_word(), self._new_text())])
        return self._services.conversations.newest(self._owner, Selection(), 1)[0].id

    def _new_upload(self):
        begun = self._http.post("/transfer/uploads", data={"csrf": self._csrf, "name": "a.txt", "size": 1000})
        return begun.json()["path"].rpartition("/")[2]

    def _new_user(self):
        users = self._services.users
        return (users.named("guest").user if users.exists("guest") else users.add("guest")).id

    def _new_newcomer(self):
        return self._services.users.add(self._new_word()).id

    def _new_member(self):
        self._new_user()
        return "guest"

    def _new_given(self):
        return self._services.shares.offer(self._owner, "given", self._new_member()).id

    def _new_received(self):
        guest = self._services.clients.person(self._new_member())
        return self._services.shares.offer(guest, "received", "owner").id

    def _new_invitation(self):
        self._new_user()
        return query_of(self._services.users.invite("guest").url)["token"]

    def _new_token(self):
        return self.token

    def _new_app(self):
        return self._app.client_id

    def _new_verifier(self):
        return self._app.verifier

    def _new_code(self):
        return self._app.code(Person(self._http), name=self._new_word())

    def _new_refresh(self):
        return self._app.exchange(self._new_code()).json()["refresh_token"]


def _quoted(value, safe=""):
    return quote(value if isinstance(value, str) else json.dumps(value), safe, errors="surrogatepass").strip()


def _encoded(fields):
    return urlencode({name: value for name, value in fields.items() if value != ""}, errors="surrogatepass")
