"""The transcripts of coding apps."""

import json

import pytest
import zstandard

from gateway.conversations.records import SavedMemory
from gateway.transfer.chats.sources import open_chats, read_transcript
from gateway.transfer.chats.values import scope_by_name
from tests.support.chats import claude_code, write_lines


@pytest.fixture
def said(tmp_path):
    def read(*lines):
        [conversation] = read_transcript(write_lines(tmp_path / "a.jsonl", lines))
        return [f"{message.role[0]}: {message.content}" for message in conversation.messages]

    return read


def text(words):
    return {"type": "text", "text": words}


class TestClaudeCode:
    def test_only_what_the_person_saw_is_kept(self, said):
        assert said(
            claude_code(
                "1", None, "user", [text("<system-reminder>Rules</system-reminder>"), text("Fix it")]
            ),
            claude_code("2", "1", "assistant", [{"type": "thinking", "thinking": "Hm"}], reply="r"),
            claude_code("3", "2", "assistant", [text("Looking.")], reply="r"),
            claude_code("4", "3", "assistant", [text("At the log.")], reply="r"),
            claude_code("5", "4", "user", [{"type": "tool_result", "content": "output"}]),
            claude_code(
                "6", "5", "attachment", None, attachment={"type": "queued_command", "prompt": "And test"}
            ),
            claude_code("7", "6", "assistant", "Aside", isSidechain=True),
            claude_code("8", "6", "user", "<command-name>/compact</command-name>"),
            claude_code("9", None, "user", "Summary so far", isCompactSummary=True),
            claude_code("10", "9", "user", "Go on"),
            claude_code("10", "9", "user", "A repeated line"),
        ) == ["u: Fix it", "a: Looking.\n\nAt the log.", "u: And test", "u: Go on"]

    def test_a_rewind_drops_a_branch_and_parallel_calls_do_not(self, said):
        assert said(
            claude_code("1", None, "user", "Start"),
            claude_code("2", "1", "assistant", "Started"),
            claude_code("3", "2", "user", "Wrong"),
            claude_code("4", "3", "assistant", "Did wrong"),
            claude_code("5", "2", "user", "Right"),
            claude_code("6", "5", "assistant", "One call"),
            claude_code("7", "6", "assistant", "Another call"),
            claude_code("8", "6", "user", "Thanks"),
        ) == ["u: Start", "a: Started", "u: Right", "a: One call", "a: Another call", "u: Thanks"]

    def test_a_line_that_is_still_being_written_is_passed_over(self, tmp_path):
        path = write_lines(tmp_path / "a.jsonl", [claude_code("1", None, "user", "Hello")])
        path.write_text(path.read_text() + '{"uuid": "2", "mess')
        [conversation] = read_transcript(path)
        assert (conversation.id, conversation.scope) == ("s1", "projects/heron")
        assert read_transcript(tmp_path / "gone.jsonl") == []

    def test_the_memory_folder_takes_its_scope_from_a_transcript_or_else_the_slug(self, tmp_path):
        for slug in ("-home-ann-code-heron", "-home-ann-old-site"):
            memory = tmp_path / "projects" / slug / "memory"
            memory.mkdir(parents=True)
            (memory / "MEMORY.md").write_text("# Index\n- [Tests](tests.md) - how to test\n")
            (memory / "tests.md").write_text("---\nname: Tests\ntype: feedback\n---\nNever mock the store.\n")
        write_lines(
            tmp_path / "projects/-home-ann-code-heron/s1.jsonl", [claude_code("1", None, "user", "Hi")]
        )
        with open_chats(tmp_path) as chats:
            drafts = [item.draft for item in chats.items() if isinstance(item, SavedMemory)]
        assert [(one.scope, one.type, one.content) for one in drafts] == [
            ("projects/heron", "preference", "Never mock the store."),
            ("projects/old-site", "preference", "Never mock the store."),
        ]


class TestCodex:
    HEADER = {"type": "session_meta", "payload": {"id": "c1", "cwd": "D:\\work\\Heron"}}  # noqa: RUF012

    def event(self, type, **fields):
        return {"type": "event_msg", "payload": {"type": type, **fields}}

    def item(self, role, words):
        content = [{"type": "input_text", "text": words}]
        return {"type": "response_item", "payload": {"type": "message", "role": role, "content": content}}

    def test_twins_count_once_and_injected_context_never(self, said):
        assert said(
            self.HEADER,
            self.item("developer", "Permissions"),
            self.item("user", "# AGENTS.md instructions for /work\n\n<INSTRUCTIONS>x</INSTRUCTIONS>"),
            self.item("user", "<environment_context>\n<cwd>/</cwd>\n</environment_context>"),
            self.item("user", "Again"),
            self.event("user_message", message="Again"),
            self.event("item_completed", item={"type": "UserMessage", "content": [text("Again")]}),
            self.item("user", "Again"),
            self.item("user", "<b>bold</b>"),
            self.event("user_message", message="<b>bold</b>"),
            self.event("agent_message", message="Done"),
            self.item("assistant", "Done"),
            self.item("user", "Taken back"),
            self.event("thread_rolled_back", num_turns=1),
        ) == ["u: Again", "u: Again", "u: <b>bold</b>", "a: Done"]

    def test_an_idle_rollout_is_compressed(self, tmp_path):
        lines = "\n".join(map(json.dumps, [self.HEADER, self.item("user", "Hello")]))
        (path := tmp_path / "rollout-1.jsonl.zst").write_bytes(zstandard.compress(lines.encode()))
        [conversation] = read_transcript(path)
        assert (conversation.scope, conversation.messages[0].content) == ("projects/heron", "Hello")


class TestGemini:
    HEADER = {"sessionId": "g1", "projectHash": "abc"}  # noqa: RUF012

    def test_a_repeated_id_replaces_and_a_rewind_drops(self, said):
        assert said(
            self.HEADER,
            {"id": "0", "type": "user", "content": "<session_context>Files</session_context>"},
            {
                "id": "1",
                "type": "user",
                "content": [{"text": "Read @a"}, {"text": "a's text"}],
                "displayContent": "Read @a",
            },
            {"id": "2", "type": "gemini", "content": "Rea"},
            {"id": "3", "type": "user", "content": "Wrong"},
            {"id": "2", "type": "gemini", "content": [{"text": "Hm", "thought": True}, {"text": "Read."}]},
            {"$rewindTo": "3"},
            {"$set": {"lastUpdated": "2026-01-01"}},
            {"id": "4", "type": "info", "content": "Cancelled"},
        ) == ["u: Read @a", "a: Read."]

    def test_the_project_is_named_in_a_file_beside_the_chats(self, tmp_path):
        path = write_lines(tmp_path / "chats/session-1.jsonl", [self.HEADER])
        (tmp_path / ".project_root").write_text("/srv/heron\n")
        assert read_transcript(path)[0].scope == "projects/heron"


@pytest.mark.parametrize("folder", ["/home/ann", "C:\\Users\\Ann", "/Users/ann/", "/root", "/"])
def test_a_home_folder_is_no_project(folder):
    assert scope_by_name(folder) is None
