"""`bulk`, `scope` and `undo`."""

import pytest


@pytest.fixture
def ids(desk):
    desk.set(embedding_model="off")
    notes = {
        "Heron ships on Friday": "work/heron",
        "Heron has an API": "work/heron/api",
        "Tea at four": "home",
    }
    return [desk.json("remember", text, "--scope", scope)["id"] for text, scope in notes.items()]


def test_forgetting_is_previewed_done_and_undone(desk, ids):
    before = desk.json("scope", "list")
    assert (
        "would forget 2 memories" in desk.run("bulk", "forget", "--containing", "heron", "--dry-run").stdout
    )
    printed = desk.run("bulk", "forget", "--scope", "work").stdout
    assert ("Forgot 2 memories" in printed, desk.json("scope", "list")) == (True, {"home": 1})
    assert desk.run("undo", printed.split()[-1]).stdout.count("restored") == 2
    assert desk.json("scope", "list") == before


def test_a_scope_is_renamed_and_merged(desk, ids):
    desk.run("scope", "rename", "work/heron", "home")
    assert desk.json("scope", "list") == {"home": 2, "home/api": 1}
    assert len(desk.json("bulk", "retag", "--all", "--add", "new")["changed"]) == 3
    assert len(desk.json("bulk", "move", "--tag", "new", "--to", "home")["skipped"]) == 2


@pytest.mark.parametrize("filters", [(), ("--scope", ""), ("--tag", " "), ("--all", "--containing", "")])
def test_no_filter_or_a_blank_one_selects_nothing(desk, ids, filters):
    desk.run("bulk", "forget", *filters, code=1)
    assert sum(desk.json("scope", "list").values()) == 3


def test_undoing_a_client_needs_a_moment(desk, ids):
    desk.run("client", "add", "laptop")
    assert "nothing to undo" in desk.run("undo", "--client", "laptop", "--since", "1h").stdout
    assert "--since" in desk.run("undo", "--client", "laptop", code=1).error
