"""The exports of ChatGPT and Claude.ai, our own record, and the files and zips that they come in."""

import io
import json
import zipfile

import pytest
import zstandard

from gateway.conversations.cleaning import clean_conversation
from gateway.conversations.records import ConversationRecord, SavedMemory
from gateway.domain.errors import Invalid
from gateway.safety.cleaning import Cleaner
from gateway.transfer.bundle import Problem
from gateway.transfer.chats import files, stream
from gateway.transfer.chats.sources import open_chats
from tests.support.chats import START, chatgpt, chatgpt_message


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content if isinstance(content, bytes) else json.dumps(content))
    return data.getvalue()


class Found:
    def __init__(self, path):
        with open_chats(path) as chats:
            items, self.notes = list(chats.items()), chats.notes
        conversations = [item for item in items if isinstance(item, ConversationRecord)]
        self.said = {one.id: [message.content for message in one.messages] for one in conversations}
        saved = [item for item in items if isinstance(item, SavedMemory)]
        self.memories = {(one.draft.content, one.draft.type, one.draft.scope, one.uncertain) for one in saved}
        self.problems = [str(item) for item in items if isinstance(item, Problem)]


@pytest.fixture
def read(tmp_path):
    def read(content, name="conversations.json"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return Found(tmp_path / name)

    return read


class TestChatGpt:
    def test_only_the_current_branch_as_it_was_shown(self, read):
        record = chatgpt(
            "a",
            chatgpt_message("system", "Rules"),
            chatgpt_message("user", {"content_type": "audio_transcription", "text": "Spoken"}),
            chatgpt_message("assistant", "search()", recipient="web"),
            chatgpt_message("tool", "Results"),
            chatgpt_message("assistant", "Thinking", metadata={"is_thinking_preamble_message": True}),
            chatgpt_message(
                "assistant", 'See \ue200entity\ue202["city","Lisbon",0]\ue201.\ue200cite\ue202turn0\ue201'
            ),
        )
        record["mapping"]["edit"] = {"parent": "n0", "message": chatgpt_message("user", "Abandoned")}
        assert read([record]).said == {"a": ["Spoken", "See Lisbon."]}

    def test_a_cycle_ends_and_a_missing_mapping_is_empty(self, read):
        looped = chatgpt("a", "One", "Two")
        looped["mapping"]["n0"]["parent"] = "n1"
        assert read([looped, {"id": "b", "title": None, "create_time": 1}]).said == {
            "a": ["One", "Two"],
            "b": [],
        }

    def test_the_latest_instructions_hold_and_memories_are_uncertain(self, read):
        def context(**content):
            return {"author": {"role": "system"}, "content": {"content_type": "context", **content}}

        fenced = (
            "The user provided the additional info about how they would like you to respond:\n```Be brief.```"
        )
        found = read(
            [
                chatgpt(
                    "new",
                    context(user_instructions=fenced),
                    chatgpt_message("assistant", "Has a dog.", recipient="bio"),
                ),
                chatgpt(
                    "old",
                    context(user_instructions="Be funny.", user_profile="A vet."),
                    start=START.replace(2020),
                ),
                chatgpt(
                    "list", context(model_set_context="1. [2024-01-02]. Has a dog.\n\n2. Lives in Faro.")
                ),
                chatgpt("off", chatgpt_message("assistant", "Private.", recipient="bio"))
                | {"is_do_not_remember": True},
            ]
        )
        assert found.memories == {
            ("Be brief.", "preference", None, False),
            ("A vet.", "fact", None, False),
            ("Has a dog.", "fact", None, True),
            ("Lives in Faro.", "fact", None, True),
        }

    def test_a_split_export_inside_another_zip(self, read):
        inner = {f"conversations-00{n}.json": [chatgpt(str(n), "Hi")] for n in (0, 1)}
        outer = {
            "User Online Activity/Conversations__1.zip": zipped(inner | {"chat.html": b"<p>"}),
            "user.json": {"id": 1},
        }
        found = read(zipped(outer), "export.zip")
        assert (list(found.said), found.problems) == (["0", "1"], [])


class TestClaude:
    def message(self, id, parent, text, minute):
        blocks = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": text}]
        message = {"uuid": id, "parent_message_uuid": parent, "sender": "human", "text": "Hm " + text}
        return message | {"content": blocks, "created_at": f"2026-01-01T10:{minute:02}:00Z"}

    def test_the_branch_that_was_written_to_last(self, read):
        tree = [
            ("1", "root", "Start", 0),
            ("2", "1", "First", 1),
            ("3", "1", "Edit", 2),
            ("4", "2", "Back", 3),
        ]
        record = {"uuid": "a", "chat_messages": [self.message(*one) for one in tree]}
        assert read([record]).said == {"a": ["Start", "First", "Back"]}

    def test_a_folder_of_the_newer_layouts_zips(self, tmp_path):
        project = {
            "uuid": "p",
            "name": "Heron / Site",
            "prompt_template": "Use tabs.",
            "docs": [{"content": "x"}],
        }
        parts = {
            "conversations": {
                "conversations.json": [{"uuid": "a", "chat_messages": [self.message("1", "", "Hi", 0)]}]
            },
            "memories": {
                "memories/u.json": {"conversations_memory": "A vet.", "project_memories": {"p": "Uses Go."}}
            },
            "projects": {"projects/p.json": project},
            "light_metadata": {"conversations.json": [{"uuid": "login", "chat_messages": []}]},
        }
        for name, members in parts.items():
            (tmp_path / f"{name}-000.zip").write_bytes(zipped(members))
        (tmp_path / "manifest-1.json").write_text('{"data_files": [{"export_url": "x"}]}')
        found = Found(tmp_path)
        assert (found.said, found.problems) == ({"a": ["Hi"]}, [])
        assert found.memories == {
            ("A vet.", "context", None, False),
            ("Uses Go.", "project", "projects/heron-site", False),
            ("Use tabs.", "preference", "projects/heron-site", False),
        }
        assert "uploaded to projects: 1" in found.notes[0]
        assert "Download the zips" in Found(tmp_path / "manifest-1.json").problems[0]


class TestFiles:
    RECORDS = tuple(chatgpt(id, "Olá \ud83d " + "x" * 300) for id in "abc")

    @pytest.fixture(autouse=True)
    def _small_reads(self, monkeypatch):
        monkeypatch.setattr(stream, "_CHUNK", 50)

    @pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
    def test_any_encoding_reads_the_same(self, read, encoding):
        text = json.dumps(self.RECORDS, indent=1).replace("\\u00e1", "á").replace("\n", "\r\n")
        assert read(text.encode(encoding)).said == read(self.RECORDS).said

    @pytest.mark.parametrize(
        "layout",
        [json.dumps, lambda all: json.dumps(all, indent=2), lambda all: "\n".join(map(json.dumps, all))],
    )
    @pytest.mark.parametrize("damage", [b'"id": "b" oops', b'"id": "b\xe9"', b'"id": "b", "mapping": 5'])
    def test_a_bad_conversation_costs_only_itself(self, read, layout, damage):
        found = read(layout(self.RECORDS).encode().replace(b'"id": "b"', damage))
        assert list(found.said) == ["a", "c"]
        assert len(found.problems) == 1

    def test_a_file_that_is_cut_short_gives_what_it_has(self, read):
        found = read(json.dumps(self.RECORDS).encode()[:-100])
        assert list(found.said) == ["a", "b"]
        assert "cut short" in found.problems[0]

    def test_a_record_past_the_limit_is_refused(self, read, monkeypatch):
        monkeypatch.setattr(stream, "RECORD_CHARACTERS", 2000)
        found = read([chatgpt("a", "Hi"), chatgpt("b", "x" * 5000), chatgpt("c", "Hi")])
        assert list(found.said) == ["a", "c"]
        assert "over the limit" in found.problems[0]

    def test_zips_past_a_limit_are_refused_unread(self, read, monkeypatch):
        nested = zipped({"conversations.json": self.RECORDS})
        with pytest.raises(Invalid, match="not fully downloaded"):
            read(nested[:-30], "a.zip")
        for _ in range(files.NESTED_ZIPS):
            nested = zipped({"inner.zip": nested})
        with pytest.raises(Invalid, match="inside one another"):
            read(nested, "a.zip")
        monkeypatch.setattr(files, "_SMALL", 1000)
        with pytest.raises(Invalid, match="times its size"):
            read(zipped({"conversations.json": b" " * 10**6}), "a.zip")
        monkeypatch.setattr(files, "UNPACKED_BYTES", 1000)
        with pytest.raises(Invalid, match="limit of 8 GB"):
            read(zipped({"conversations.json": self.RECORDS}), "a.zip")

    @pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
    def test_a_method_that_can_unpack_past_the_stated_size_is_refused(self, read, method):
        with pytest.raises(Invalid, match="Unpack the zip"):
            read(zipped({"conversations.json": self.RECORDS}, method), "a.zip")

    def test_zstandard_is_read_only_up_to_the_limit(self, read, monkeypatch):
        monkeypatch.setattr(files, "_SMALL", 1000)
        found = read(zstandard.compress(json.dumps(self.RECORDS).encode() + b" " * 10**6), "a.jsonl.zst")
        assert list(found.said) == ["a", "b", "c"]
        assert "times its size" in found.problems[0]

    def test_memories_and_notes_are_left_to_their_own_readers(self, tmp_path):
        (tmp_path / "memories.jsonl").write_text('{"content": "A fact", "mapping": 1, "messages": 2}')
        (tmp_path / ".obsidian").mkdir()
        (tmp_path / "conversations.json").write_text(json.dumps(self.RECORDS))
        for path in (tmp_path, tmp_path / "memories.jsonl", tmp_path / "missing"):
            with open_chats(path) as chats:
                assert chats is None

    def test_our_own_record_is_read_leniently(self, read):
        messages = [
            {"role": "system", "content": "Rules"},
            {"Role": "Human", "content": [{"type": "text", "text": "Hi"}]},
        ]
        bad = {"record": "conversation", "id": "b", "messages": [{"role": "narrator", "content": "Once"}]}
        found = read([{"record": "conversation", "id": 7, "messages": messages}, bad], "mine.json")
        assert found.said == {"7": ["Hi"]}
        assert "Message 1: role must be" in found.problems[0]


@pytest.mark.parametrize(("before", "after"), [(46, 0), (36, 500)])
def test_a_long_title_is_redacted_before_it_is_shortened(tmp_path, before, after):
    title = f"{'word ' * before}ghp_{'a1B2c3' * 6}{' word' * after}"
    message = {"uuid": "m", "sender": "human", "text": "Hello"}
    path = tmp_path / "conversations.json"
    path.write_text(json.dumps([{"uuid": "a", "name": title, "chat_messages": [message]}]))
    with open_chats(path) as chats:
        [record] = chats.items()
    cleaned = clean_conversation(Cleaner({}), record).title
    assert cleaned.startswith("word word") and "a1B2c3" not in cleaned
