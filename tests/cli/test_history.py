"""`import` and `export` of chat history, and the `history` commands."""

import json

import pytest

from tests.support.chats import chatgpt, chatgpt_message, claude_code, write_lines

KEY = "ghp" + "_" + "R2d9Tf4Wb8Lm3Vc6Hn5Js1Yp07Qx4Ke8Zu2A"


@pytest.fixture
def export(tmp_path):
    noted = chatgpt_message("assistant", f"Uses the key {KEY}", recipient="bio")
    records = [
        chatgpt("a", "Where is the heron?", f"By {KEY}", noted, title="Birds"),
        chatgpt("b", "Bake bread"),
    ]
    (path := tmp_path / "conversations.json").write_text(json.dumps(records))
    return path


def counts(report):
    return [report[name] for name in ("conversations", "messages", "messages_present", "added", "in_inbox")]


def test_from_import_to_forgetting(desk, export):
    assert counts(desk.json("import", export, "--dry-run")) == [2, 3, 0, 1, 1]
    assert (
        "Imported 2 conversations, 3 messages, 1 memory (chatgpt format)" in desk.run("import", export).stdout
    )
    assert counts(desk.json("import", export)) == [0, 0, 3, 0, 0]
    assert "2 conversations, 3 messages (chatgpt)" in desk.run("status").stdout
    assert "Birds" in desk.run("history", "list").stdout
    [hit] = desk.json("history", "search", "heron")
    assert (
        "1. user  2025-03-01 09:00\n    Where is the heron?" in desk.run("history", "search", "heron").stdout
    )
    assert "By [REDACTED" in desk.run("history", "show", hit["conversation"]).stdout

    assert "Say what to forget" in desk.run("history", "forget", code=1).error
    assert "is empty" in desk.run("history", "forget", "--source", "chatgpt", "--before", "", code=1).error
    assert "Would forget 3 messages" in desk.run("history", "forget", "--all", "--dry-run").stdout
    assert "Forgot 2 messages of 1 conversation" in desk.run("history", "forget", hit["conversation"]).stdout
    assert "Left out 2 messages that you forgot" in desk.run("import", export).stdout
    assert counts(desk.json("import", export, "--restore-forgotten")) == [1, 2, 1, 0, 0]


def test_an_export_carries_the_history_to_another_store(desk, export, tmp_path):
    undated = {
        "record": "conversation",
        "id": "u",
        "messages": [{"role": "user", "name": "Ann", "content": "Yes"}] * 2,
    }
    for path in (export, write_lines(tmp_path / "mine.jsonl", [undated])):
        desk.run("import", path, "--scope", "old")
    assert desk.json("export", first := tmp_path / "first.jsonl")["conversations"] == 3
    assert counts(desk.json("import", first)) == [0, 0, 5, 0, 0]
    desk.set(home=tmp_path / "another")
    assert counts(desk.json("import", first)) == [3, 5, 0, 1, 0]
    assert desk.json("import", export)["messages"] == 0
    desk.run("export", second := tmp_path / "second.jsonl")
    assert second.read_text().splitlines()[-3:] == first.read_text().splitlines()[-3:]


def test_a_transcript_takes_the_scope_of_the_repository_that_it_ran_in(desk, tmp_path):
    (tmp_path / "heron/.git").mkdir(parents=True)
    (tmp_path / "heron/src").mkdir()
    line = claude_code("1", None, "user", "Hello", cwd=str(tmp_path / "heron/src"))
    write_lines(desk.home / ".claude/projects/-heron/s1.jsonl", [line])
    desk.run("import", "~/.claude")
    assert [one["scope"] for one in desk.json("history", "list")] == ["projects/heron"]


@pytest.mark.slow
def test_another_device_redacts_before_it_sends(desk, export, elsewhere, home, tmp_path):
    assert (
        "lacks the history"
        in desk.run("import", export, "--url", elsewhere.add_client("plain")["url"], code=1).error
    )
    url = elsewhere.add_client("historian", "--tools", "memory,history")["url"]
    assert counts(desk.json("import", export, "--url", url, "--dry-run")) == [2, 3, 0, 1, 1]
    report = desk.json("import", export, "--url", url)
    assert (counts(report), sum(report["redacted"].values())) == ([2, 3, 0, 1, 1], 2)
    assert counts(desk.json("import", export, "--url", url)) == [0, 0, 3, 0, 0]
    assert "Where is the heron?" in desk.run("history", "search", "heron", "--url", url).stdout
    notes = write_lines(tmp_path / "notes.jsonl", [{"content": "A fact"}])
    assert "Only chat history" in desk.run("import", notes, "--url", url, code=1).error
    assert not home.exists()
