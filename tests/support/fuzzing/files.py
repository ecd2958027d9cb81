"""Targets for the files that are read: chat history, archives, tables, rules, age files and hooks' settings."""

import io
import json
import re
import zipfile
from contextlib import suppress
from functools import cached_property

import pyrage
import zstandard

from gateway.connect.entries import Unreadable
from gateway.connect.hooks.dialects import DIALECTS
from gateway.connect.hooks.registration import registered_commands, with_hooks, without_hooks
from gateway.connect.project import FolderOptions, project_of
from gateway.domain.errors import GatewayError
from gateway.domain.scopes import parse_scope
from gateway.system.encryption import Decryptor, Recipients
from gateway.transfer.chats import cursor
from gateway.transfer.chats.files import on_disk
from gateway.transfer.file_import import FileImport
from gateway.web import markdown
from tests.support.chats import chatgpt, chatgpt_message, claude_code
from tests.support.fuzzing.mutation import damaged, mutated, reshaped
from tests.support.fuzzing.targets import Targets

_AT = "2025-03-14T10:00:00Z"
_TEXT = [{"type": "text", "text": "Likes tea."}]
_CONTEXT = {"user_instructions": "```Be brief.```", "model_set_context": "1. [2024-01-02]. Has a dog."}
_CHATS = [
    [
        chatgpt(
            "a",
            "Tea?",
            chatgpt_message(
                "assistant", 'See \ue200entity\ue202["city","Lisbon",0]\ue201.', metadata={"a": 1}
            ),
            chatgpt_message("assistant", "Likes tea.", recipient="bio"),
            {"author": {"role": "system"}, "content": {"content_type": "context"} | _CONTEXT},
        )
    ],
    [
        {
            "uuid": "a",
            "name": "Tea",
            "created_at": _AT,
            "chat_messages": [
                {"uuid": "1", "sender": "human", "text": "Tea?", "attachments": [{"file_name": "a.txt"}]},
                {"uuid": "2", "parent_message_uuid": "1", "sender": "assistant", "content": _TEXT},
            ],
        },
        {"conversations_memory": "A vet.", "project_memories": {"p": "Uses Go."}},
        {"uuid": "p", "name": "Heron", "prompt_template": "Use tabs.", "docs": [{"content": "x"}]},
        {"memory_files": [{"path": "/a.md", "content": "---\nname: A\n---\n- Likes tea."}]},
    ],
    [
        claude_code("1", None, "user", "Tea?"),
        claude_code("2", "1", "assistant", _TEXT, reply="r", isSidechain=False),
        claude_code("3", "2", "attachment", None, attachment={"type": "queued_command", "prompt": "And"}),
        {"type": "summary", "summary": "Tea", "leafUuid": "2", "sessionId": "s1"},
    ],
    [
        {"type": "session_meta", "timestamp": _AT, "payload": {"id": "c1", "cwd": "D:\\work\\Heron"}},
        {"type": "response_item", "payload": {"type": "message", "role": "user", "content": "Tea?"}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": "Tea?"}},
        {"type": "event_msg", "payload": {"type": "item_completed", "item": {"type": "AgentMessage"}}},
        {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}},
        {"type": "event_msg", "payload": {"type": "agent_message", "message": "Green."}},
    ],
    [
        {"sessionId": "g1", "projectHash": "a", "startTime": _AT, "messages": [{"id": "0", "type": "user"}]},
        {
            "id": "1",
            "type": "user",
            "content": [{"text": "Tea?"}],
            "displayContent": "Tea?",
            "timestamp": _AT,
        },
        {"id": "2", "type": "gemini", "content": "Green."},
        {"$rewindTo": "2"},
        {"$set": {"summary": "Tea", "messages": [{"id": "3", "type": "user", "content": "Tea?"}]}},
    ],
    [
        {"record": "conversation", "id": "a", "source": "app", "title": "Tea", "scope": "a/b"}
        | {"messages": [{"role": "user", "name": "Ann", "content": "Tea?", "at": _AT, "repeat": 1}]},
        {"content": "Likes tea.", "valid_until": "2030-01-01"},
    ],
    [{"role": "user", "message": {"content": [{"type": "text", "text": "<user_query>Tea?</user_query>"}]}}],
]
_DOCUMENTS = [
    (
        "a.csv",
        'sep=;\nTitle;Content;Tags;Created;n\nTea;"Likes ""green""\ntea.";a, b;14/03/2025;1\nTotal;;;;1\n',
    ),
    ("a.tsv", "text\ttype\tscope\tdate\nLikes tea.\tfact\ta/b\t1741946400\n"),
    ("CLAUDE.md", "# Rules\n## Never\n- Commit to main\n  - even [here](a)\n\n| a | b |\n|-|-|\n| 1 | 2 |\n"),
    ("a.mdc", "---\nglobs: ['*.py']\n---\nRun:\n```sh\nmake\n```\n> Why\n\n1. One\n<!-- no -->\nA\n===\n"),
    (
        "a.json",
        '{"results": [{"memory": "Likes tea.", "categories": ["a"], "user_id": 1, "metadata": {"n": 1}}]}',
    ),
]
_MARKDOWN = (
    "# A\n[b](https://c.example/d 'e') <mailto:f@g> ![h](//i) <b>j</b> [k](javascript:l)\n\n|m|\n|-:|\n|`n`|"
)
_ALLOWED_TAG = re.compile(
    r"</?(p|h\d|a|em|strong|s|code|pre|[ou]l|li|blockquote|[bh]r|table|t[rhd]|thead|tbody)"
    r'( (dir|rel|title|class|start)="[^"<>]*"| href="((?i:https?://|mailto:)[^"<>]*)?")*( /)?>'
)
_HOOK = "memory-gateway hook claude-code --home /srv/memory"
_HOOKS = {
    "model": "a",
    "hooks": {
        "SessionStart": [{"matcher": "a", "hooks": [{"command": "true"}, {"command": _HOOK}]}],
        "Stop": [{"command": _HOOK}],
    },
}
_PROJECT_FILES = [
    (".memory-gateway.toml", 'project = "Heron"\nhooks = true\nhistory = false\n'),
    (".git/config", '[core]\n\tbare = false\n[remote "origin"]\n\turl = git@a.example:ann/heron.git\n'),
    (".git/config", '[remote "up"]\n\turl = "https://ann@a.example:8/ann/heron/" ; why\n'),
]
_PLAIN = b"Likes tea.\n" * 20


class Files(Targets):
    """Bytes are given as Latin-1 text, so that a finding can be pasted into a test."""

    NAMES = ("chats", "archives", "documents", "markdown", "encryption", "hook_settings", "project_files")

    def chats(self, rng):
        def check(text):
            cursor.read_transcript(self._import("a.jsonl", text.encode(errors="replace")))
            self._call("search_conversations", {"query": "tea", "limit": 3})

        records = [one if rng.random() < 0.5 else reshaped(rng, one) for one in rng.choice(_CHATS)]
        text = rng.choice(("\n".join(map(json.dumps, records)), json.dumps(records, indent=1)))
        return mutated(rng, text) if rng.random() < 0.2 else text, check

    def archives(self, rng):
        lines = "\n".join(map(json.dumps, rng.choice(_CHATS))).encode()
        method = rng.choice((zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) * 4 + (zipfile.ZIP_LZMA,))
        inner = _zipped("conversations.json", lines, method)
        name, data = rng.choice(
            (
                ("a.zip", damaged(rng, inner)),
                ("a.zip", damaged(rng, _zipped("é.zip", inner, method))),
                ("a.zip", _zipped("b.zip", damaged(rng, inner), method)),
                ("a.jsonl.zst", damaged(rng, zstandard.compress(lines))),
                ("a.jsonl", damaged(rng, lines.decode().encode("utf-16"))),
            )
        )
        return [name, data.decode("latin-1")], lambda file: self._import(file[0], file[1].encode("latin-1"))

    def documents(self, rng):
        name, text = rng.choice(_DOCUMENTS)
        return [name, mutated(rng, text)], lambda file: self._import(
            file[0], file[1].encode(errors="replace")
        )

    def markdown(self, rng):
        def check(text):
            assert "<" not in _ALLOWED_TAG.sub("", markdown.render(self._services.core.cleaner.clean(text)))

        return mutated(rng, _MARKDOWN), check

    def encryption(self, rng):
        """The key is new in each run, so an input is the part to damage and a seed."""

        def check(given):
            part, seed = given
            parts = dict(self._encrypted)
            parts[part] = damaged(type(rng)(seed), parts[part])
            Recipients([parts["recipient"].decode(errors="surrogateescape")])
            for name, data in parts.items():
                (self._folder / name).write_bytes(data)
            decryptor = Decryptor([self._folder / "identity"], lambda name: "a passphrase")
            decryptor.decrypt(self._folder / "file", opened := self._folder / "opened")
            assert opened.read_bytes() == _PLAIN

        return [rng.choice(("file", "file", "file", "identity", "recipient")), rng.getrandbits(32)], check

    def hook_settings(self, rng):
        def check(settings):
            dialect, text = DIALECTS[settings[0]], settings[1].encode(errors="replace").decode()
            with suppress(Unreadable):
                hooked = with_hooks(dialect, text, _HOOK, history=True)
                assert registered_commands(hooked) == dict.fromkeys(dialect.events.values(), _HOOK)
                assert with_hooks(dialect, hooked, _HOOK, history=True) == hooked
                assert registered_commands(without_hooks(hooked)) == {}

        texts = (json.dumps(reshaped(rng, _HOOKS)), mutated(rng, json.dumps(_HOOKS, indent=1)))
        return [rng.choice(list(DIALECTS)), rng.choice(texts)], check

    def project_files(self, rng):
        def check(file):
            (path := self._folder / "clone" / file[0]).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file[1].encode(errors="replace"))
            try:
                FolderOptions.of(self._folder / "clone")
                project = project_of(self._folder / "clone", self._folder)
            finally:
                path.unlink()
            assert not project or parse_scope(project.scope) == project.scope

        name, text = rng.choice(_PROJECT_FILES)
        return [name, mutated(rng, text)], check

    def _import(self, name, data):
        """As the dashboard imports an upload."""
        (path := self._folder / name).write_bytes(data)
        services = self._services
        importer = FileImport(services.core, services.importer, services.recorder, services.saved_memories)
        with suppress(GatewayError):
            importer.run(
                self._owner, on_disk(path, name), scope=None, dry_run=False, progress=lambda *_: None
            )
        return path

    @cached_property
    def _encrypted(self):
        identity = pyrage.x25519.Identity.generate()
        Recipients([recipient := str(identity.to_public())]).encrypt(io.BytesIO(_PLAIN), file := io.BytesIO())
        return {
            "file": file.getvalue(),
            "identity": f"# A\n{identity}\n".encode(),
            "recipient": recipient.encode(),
        }


def _zipped(name, content, method):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), content, method)
    return data.getvalue()
