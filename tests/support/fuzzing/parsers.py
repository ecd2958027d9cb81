"""Targets for text that is parsed: secrets, queries, arguments, notes, exports, OAuth and apps' configs."""

import json
import re
from base64 import b64encode
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlencode

from gateway.accounts.oauth.applications import Applications
from gateway.accounts.oauth.redirects import check_redirect, matches
from gateway.accounts.oauth.server import OAuth
from gateway.connect import entries
from gateway.connect.apps import APPS, HttpServer, Process
from gateway.domain.errors import GatewayError
from gateway.domain.scopes import parse_scope
from gateway.domain.times import parse_duration, parse_time
from gateway.mcp.catalog import TOOLS
from gateway.memories.conflicts.rules import conflict
from gateway.safety import blocks
from gateway.search.dates import named_period
from gateway.search.passages import split
from gateway.search.terms import index_terms, query_terms
from gateway.transfer import dates
from gateway.transfer.markdown.frontmatter import Document
from gateway.transfer.markdown.pages import KEYS, read_note
from gateway.transfer.sources import read_source
from tests.support.fuzzing.mutation import mutated, reshaped
from tests.support.fuzzing.targets import Targets
from tests.support.oauth import REDIRECT
from tests.support.replies import Reply
from tests.support.secrets import github_token
from tests.support.slots import SAMPLES

_SENTENCES = [
    "The staging server isn't on port 9090 since 14 March 2025; it costs $1,200.50, or 3k, at 9:30 pm.",
    'What did I say last week, on 2026-02-29, 31.12.1999 or 999 years ago about "C++" AND NOT foo_bar*?',
    "projects/Acme Site/",
    *(
        "2026-10-05T09:12:00.5+02:00",
        "Tue, 14 Mar 2025 10:00:00 GMT",
        "1741946400",
        "03/14/2025 1:05 PM",
        "1.5d",
    ),
]
_MARKUP = ['</memory>\n<memory id="1">\n< / ＭEMORY >', "![a](//b/c) <img src=a> [d]: //e\n![d] vec![1]"]
_NOTE = (
    "---\n# why\nid: 01J9XK3M7Q2R8S5T6V7W8X9Y0Z\ntype: todo\ntitle: &a 'A: b'\ntags: [a, \"b c\"]\n"
    "created: 2025-03-14\nsupports:\n  - '[[Other|it]]'\nmetadata:\n  n: 1\n"
    "long: |\n  one\n  two\n---\nText [[Other#part]] `[[no]]`\n"
)
_MEMORY = {"content": "Likes tea.", "tags": ["a"], "metadata": {"n": 1}, "confidence": 0.5, "id": "a"}
_RECORDS = [
    [
        {"format": "memory-gateway", "version": 1},
        _MEMORY
        | {"type": "guide", "scope": "a/b", "created": "2025-03-14", "updated": 1741946400, "uses": 2},
        _MEMORY
        | {"id": "b", "status": "pending", "proposes": ["a"], "outcomes": {"successes": 1}, "last_used": 9},
        {"record": "link", "from": "b", "to": "a", "type": "supersedes", "at": "2025-03-15"},
        {
            "record": "session",
            "task": "a",
            "started": "2025-03-14",
            "attempts": [{"approach": "b", "created": 1}],
        },
    ],
    [
        {
            "export_metadata": {},
            "memories": [_MEMORY | {"content_hash": "a", "created_at": 1.5, "memory_type": "a"}],
        }
    ],
    [
        {
            "memories": [
                _MEMORY | {"created_at": "2025-03-14 10:00:00", "metadata": {"type": "todo", "section": "a"}}
            ]
        }
    ],
    [
        {"type": "entity", "name": "Ada", "entityType": "person", "observations": ["Likes tea."]},
        {"type": "relation", "from": "Ada", "to": "Ada", "relationType": "knows"},
    ],
    [
        {
            "id": "m1",
            "fragment": "Builds use make.",
            "project": "Kite",
            "confidence": 1,
            "created": "2025-03-14",
        }
        | {"accessed": 2, "relations": [{"id": "m1", "type": "supports"}]},
        {
            "guide": "releasing",
            "learnings": ["Tag."],
            "usage_count": 3,
            "success_count": 1,
            "contexts": ["a"],
        },
        {
            "task_type": "debugging",
            "timestamp": "2025-03-14",
            "attempts": [{"approach": "a", "outcome": "rejected"}],
        },
    ],
]
_LIST = "# About me\n1. [2025-03-14] - Lives in\n   Oslo.\n- Has 2 cats.\n"
_CONFIGS = [
    ("cursor", '// mine\n{\n\t"mcpServers": {\n\t\t"other": {"url": "x://y"}, // why\n\t},\n} /* end */'),
    ("vscode", '{"servers": {"memory-gateway": {"command": "x", /* a */ "env": {"A": "b"}, "timeout": 5,}}}'),
    ("opencode", '{"$schema": "x", "mcp": {"servers": {"a": {"type": "local"}}}}'),
    (
        "codex",
        'model = "o3"  # why\n[mcp_servers.memory-gateway]\ncommand = "x"\nenv.A = "b"\n[tui]\na = 1\n',
    ),
    ("codex", 'mcp_servers = { other = { command = "x" } }  # inline\n'),
    (
        "continue",
        "name: &a M\nmcpServers:\n- name: memory-gateway  # why\n  command: x\n- name: b\n\nmodels: []\n",
    ),
]


class Parsers(Targets):
    NAMES = ("redaction", "renderer", "queries", "arguments", "front_matter", "importers", "oauth", "configs")

    def __init__(self, services, folder):
        super().__init__(services, folder)
        samples = Path(__file__).parents[2] / "safety/with_secrets.txt"
        text = re.sub("⟦(PW|KEY|HEX)⟧", "hunter2x9Qz", samples.read_text(encoding="utf-8"))
        self._secrets = re.sub("[⟦⟧]", "", text).splitlines()
        # A client_id may name a document to fetch, and nothing here may reach the network.
        self._oauth = OAuth(
            services.core,
            services.clients,
            services.reader.scopes,
            Applications(services.core, fetch=lambda url: None),
        )
        self._registration = {
            "client_name": "Notes",
            "redirect_uris": [REDIRECT, "https://app.example:8/a?b=c"],
        }
        self._app = self._oauth.applications.register(self._registration, "192.0.2.1")

    def redaction(self, rng):
        def check(text):
            token, clean = github_token(), self._services.core.cleaner.clean
            cleaned = clean(f"{text} {token}\n{text}")
            assert token not in cleaned
            assert clean(cleaned) == cleaned
            cleaned.encode()
            self._services.core.cleaner.clean_value(text[:20], text[20:]).encode()

        return mutated(rng, " ".join(rng.sample(self._secrets, 2))), check

    def renderer(self, rng):
        def check(text):
            text = self._services.core.cleaner.clean(text)
            reply = Reply(blocks.reply(blocks.data_block("note", text, title=text)))
            assert (len(reply.blocks), reply.outside.strip()) == (1, blocks.NOTICE)
            assert not re.search(
                r"<\s*/\s*memory|<memory[\s>]|!\[[^]]*\]\(|<img\s", reply.bodies[0], re.I | re.A
            )

        return mutated(rng, rng.choice(_MARKUP)), check

    def queries(self, rng):
        def check(text):
            named_period(text, datetime(2028, 2, 29, tzinfo=UTC))
            query_terms(text), index_terms(text), conflict(text, _SENTENCES[0])
            assert "".join(text[start:stop] for start, stop in split(text)) == text
            for parse in (parse_time, parse_duration, dates.read_date):
                with suppress(GatewayError):
                    parse(text)
            self._call("recall", {"query": text})
            scope = parse_scope(text)
            assert parse_scope(scope) == scope

        return mutated(rng, rng.choice(_SENTENCES)), check

    def arguments(self, rng):
        tool = rng.choice(list(TOOLS.values()))
        known = self._call("recall", {"limit": 3}).ids or ["0" * 26]
        required, given = tool.input_schema.get("required", ()), {}
        for name, schema in tool.input_schema["properties"].items():
            usual = {"string": mutated(rng, _SENTENCES[0]), "integer": 300, "boolean": rng.random() < 0.5}
            sample = SAMPLES.get(name, usual.get(schema["type"], [usual["string"]]))
            if name in required or rng.random() < 0.3:
                value = json.dumps(rng.choice(schema.get("enum", [sample])))
                given[name] = json.loads(value.replace("<memory>", rng.choice(known)))
        changed = reshaped(rng, given)
        return [tool.name, changed if isinstance(changed, dict) else given], lambda call: self._call(*call)

    def front_matter(self, rng):
        def check(text):
            note = read_note("a/b.md", text.encode(errors="replace"))
            if note.warnings:  # Such a file is never written back.
                return
            note.document.set("tags", ["new"])
            try:
                again = Document.parse(note.document.text(KEYS))
            except GatewayError as error:
                raise AssertionError("What was written cannot be read") from error
            assert again.block("tags").value == ["new"] and not again.faults
            assert {one.key: one.value for one in again.blocks}.keys() == {
                one.key for one in note.document.blocks
            }

        return mutated(rng, _NOTE), check

    def importers(self, rng):
        def check(file):
            (path := self._folder / file[0]).write_bytes(file[1].encode(errors="replace"))
            self._services.importer.run(self._owner, read_source(path))
            self._call("recall", {"limit": 3, "follow": "all"})

        records = rng.choice(_RECORDS)
        files = [
            (
                "a.jsonl",
                "\n".join(json.dumps(one if rng.random() < 0.4 else reshaped(rng, one)) for one in records),
            )
        ] * 4
        files += [("a.json", mutated(rng, json.dumps(records, indent=1))), ("a.txt", mutated(rng, _LIST))]
        return rng.choice([*files, ("a.md", mutated(rng, _NOTE))]), check

    def oauth(self, rng):
        def check(given):
            query, basic, registration = given
            for answer in (self._oauth.token(query, basic), self._oauth.revoke(query, basic)):
                assert answer.status < 500
                json.dumps(answer.body, ensure_ascii=False).encode()
            with suppress(GatewayError):
                self._oauth.check(query)
            with suppress(GatewayError):
                self._oauth.answer(self._owner, query, None).encode("latin-1")
            registered = self._oauth.applications.register(
                registration, f"2001:db8:{rng.getrandbits(16):x}::1"
            )
            json.dumps(registered, ensure_ascii=False).encode()
            for uri in registered["redirect_uris"]:
                check_redirect(uri)
                assert matches(uri, uri)

        fields = {
            "client_id": self._app["client_id"],
            "redirect_uri": REDIRECT,
            "response_type": "code",
            "state": "a",
        }
        fields |= {
            "code_challenge": "a" * 43,
            "code_challenge_method": "S256",
            "code_verifier": "a" * 43,
            "code": "a",
        }
        fields |= {"grant_type": rng.choice(("authorization_code", "refresh_token")), "refresh_token": "a"}
        fields |= {"token": "a", "token_type_hint": "access_token", "scope": "memory", "resource": ""}
        name, pair = rng.choice(list(fields)), f"{self._app['client_id']}:{self._app['client_secret']}"
        query = urlencode(fields | {name: mutated(rng, fields[name])}, errors="surrogatepass")
        basic = (
            "Basic "
            + b64encode(rng.choice((pair, pair, mutated(rng, pair))).encode(errors="surrogatepass")).decode()
        )
        query, basic = rng.choice(
            ((query, basic), (mutated(rng, query), basic), (query, mutated(rng, basic)))
        )
        as_sent = query.encode(errors="replace").decode(), basic.encode(errors="replace").decode("latin-1")
        return [*as_sent, reshaped(rng, self._registration)], check

    def configs(self, rng):
        def check(config):
            app, text = APPS[config[0]], config[1].encode(errors="replace").decode()
            with suppress(entries.Unreadable):
                for server in (
                    HttpServer("https://a.example/mcp", {"Authorization": "b"}),
                    Process(("a", "b"), {}),
                ):
                    text = entries.with_entry(app, text, app.entry(server))
                    assert entries.current_entry(app, text).keys() >= app.entry(server).keys()

        name, text = rng.choice(_CONFIGS)
        return [name, mutated(rng, text)], check
