from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway.domain.records import Draft
from gateway.memories.conflicts.detection import Comparison
from gateway.memories.editing import Edit
from tests.support.secrets import github_token


@pytest.fixture
def laptop(principal):
    return principal("laptop")


def test_a_memory_is_attributed_to_its_credential_and_shared_with_other_clients(call, laptop, principal):
    call(laptop, "remember", content="The staging server listens on port 9090.", scope="Projects/Acme Site/")
    [block] = call(principal(), "recall", query="staging").blocks
    assert (block["source"], block["scope"], block["type"]) == ("laptop", "projects/acme-site", "fact")
    assert block.body == "The staging server listens on port 9090."


def test_a_duplicate_returns_the_existing_memory_with_its_new_tags(call, laptop):
    first = call(laptop, "remember", content="Prefers caf\u00e9 au lait.", tags=["drinks"])
    again = call(laptop, "remember", content=" prefers  cafe\u0301 au lait", tags=["Drinks", "morning"])
    assert again.id == first.id
    assert again.blocks[0]["tags"] == "drinks, morning"


@pytest.mark.parametrize(
    "difference",
    [
        {"content": "The cache is not safe to delete."},
        {"content": "The CACHE is safe to delete."},
        {"scope": "projects/heron"},
        {"type": "warning"},
        {"title": "Another title"},
        {"metadata": {"host": "b"}},
        {"occurred_at": "2020-01-01"},
    ],
)
def test_a_changed_fact_is_never_a_duplicate(call, laptop, difference):
    original = {"content": "The cache is safe to delete.", "title": "Cache", "metadata": {"host": "a"}}
    assert call(laptop, "remember", **original).id != call(laptop, "remember", **original | difference).id


def test_a_forgotten_or_closed_memory_can_be_stored_again(call, laptop):
    forgotten = call(laptop, "remember", content="Water the ferns.", type="todo").id
    call(laptop, "forget", id=forgotten)
    second = call(laptop, "remember", content="Water the ferns.", type="todo").id
    closed = call(laptop, "update", id=second, metadata={"status": "closed"}).id
    assert call(laptop, "remember", content="Water the ferns.", type="todo").id not in (
        forgotten,
        second,
        closed,
    )


def test_an_update_supersedes_and_keeps_what_it_does_not_name(call, laptop):
    old = call(
        laptop, "remember", content="Port 8080.", title="Port", tags=["ops"], metadata={"a": 1, "b": 2}
    ).id
    new = call(laptop, "update", id=old, content="Port 9090.", metadata={"a": None, "c": True})
    assert {name: new.blocks[0][name] for name in ("title", "tags", "metadata")} == {
        "title": "Port",
        "tags": "ops",
        "metadata": "b=2; c=true",
    }
    assert call(laptop, "recall", query="port").ids == [new.id]
    assert call(laptop, "get", id=old).ids == [new.id]


def test_a_repeated_update_makes_one_version_and_a_stale_one_is_shown_the_current(call, laptop):
    old = call(laptop, "remember", content="Port 8080.").id
    new = call(laptop, "update", id=old, content="Port 9090.").id
    assert call(laptop, "update", id=old, content="Port 9090.").id == new
    stale = call(laptop, "update", id=old, content="Port 7070.")
    assert stale.failed
    assert (stale.ids, stale.bodies) == ([new], ["Port 9090."])
    assert call(laptop, "update", id=old, tags=["late"]).failed


def test_a_fact_can_change_back(call, laptop):
    first = call(laptop, "remember", content="Port 8080.").id
    second = call(laptop, "update", id=first, content="Port 9090.").id
    third = call(laptop, "update", id=second, content="Port 8080.").id
    assert call(laptop, "get", id=first, follow="full_history").ids == [first, second, third]


def test_tags_change_in_place(call, laptop):
    id = call(laptop, "remember", content="Port 8080.", tags=["a"]).id
    assert call(laptop, "update", id=id, tags=["b"]).id == id
    assert (call(laptop, "recall", tags=["a"]).ids, call(laptop, "recall", tags=["B"]).ids) == ([], [id])
    assert "tags" not in call(laptop, "update", id=id, tags=[]).blocks[0].attributes


def test_sixteen_racing_updates_have_one_winner(call, laptop):
    id = call(laptop, "remember", content="Version zero.").id
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda n: call(laptop, "update", id=id, content=f"Version {n}."), range(16)))
    [winner] = [reply for reply in replies if not reply.failed]
    assert {reply.ids[0] for reply in replies} == {winner.id}
    assert call(laptop, "recall", follow="all").ids == [winner.id, id]


def test_sixteen_racing_repeats_make_one_memory(call, laptop):
    with ThreadPoolExecutor(16) as pool:
        assert len(set(pool.map(lambda _: call(laptop, "remember", content="Once.").id, range(16)))) == 1


def test_a_merge_supersedes_all_and_takes_over_their_links_and_tags(services, call, laptop):
    one = call(laptop, "remember", content="Uses vim.", scope="tools", type="preference", tags=["a"]).id
    two = call(laptop, "remember", content="Uses tmux.", scope="tools", tags=["b"]).id
    other = call(laptop, "remember", content="Works over SSH.").id
    services.links.relate(laptop, other, two, "supports")
    merged = call(laptop, "remember", content="Uses vim in tmux.", supersedes=[one, two])
    assert [merged.blocks[0][name] for name in ("scope", "type", "tags")] == ["tools", "preference", "a, b"]
    assert call(laptop, "recall", scope="tools").ids == [merged.id]
    assert f"{other} supports this" in call(laptop, "get", id=one)
    assert call(laptop, "remember", content="Uses vim in tmux.", supersedes=[one, two]).id == merged.id


def test_a_merge_with_one_stale_part_changes_nothing(call, laptop):
    one, two = (call(laptop, "remember", content=text).id for text in ("Uses vim.", "Keeps bees."))
    newer = call(laptop, "update", id=two, content="Keeps hens.").id
    assert call(laptop, "remember", content="Both.", supersedes=[one, two]).failed
    assert call(laptop, "recall").ids == [newer, one]


def test_forgetting_trashes_the_whole_chain_and_can_be_undone(call, laptop):
    old = call(laptop, "remember", content="Port 8080.").id
    new = call(laptop, "update", id=old, content="Port 9090.").id
    call(laptop, "forget", id=old)
    for follow in ("active", "latest", "full_history"):
        assert call(laptop, "recall", query="port", follow=follow).ids == []
        assert "Port" not in call(laptop, "get", id=new, follow=follow)
    assert call(laptop, "fetch", id=new).failed
    assert call(laptop, "update", id=new, content="Port 1.").failed
    assert call(laptop, "forget", id=old, undo=True).id == new
    history = call(laptop, "get", id=new, follow="full_history").blocks
    assert [block.attributes.get("status") for block in history] == ["superseded", None]


def test_a_likely_conflict_is_stored_linked_and_shown(call, laptop):
    old = call(laptop, "remember", content="The staging server listens on port 8080.").id
    new = call(laptop, "remember", content="The staging server listens on port 9090.")
    assert new.ids[1:] == [old]
    assert new.blocks[0]["conflicts_with"] == old
    assert 'type="supersedes"' in new.outside


def test_a_secret_in_any_field_reaches_neither_the_reply_nor_the_disk(services, home, call, laptop):
    secret = github_token()
    fields = dict.fromkeys(("content", "title", "scope"), f"x {secret}")
    stored = call(laptop, "remember", **fields, tags=[secret], metadata={secret: secret})
    updated = call(
        laptop, "update", id=stored.id, **fields | {"content": f"y {secret}"}, metadata={"k": secret}
    )
    assert "Redacted before storing" in stored.outside
    assert not updated.failed
    written = b"".join(path.read_bytes() for path in home.glob("memory.db*") if "shm" not in path.name)
    assert secret[4:].lower() not in (stored.text + updated.text + written.decode("latin-1")).lower()


def test_a_null_character_is_dropped_on_both_engines(call, laptop):
    stored = call(laptop, "remember", content="a\0b", title="c\0d", tags=["e\0f"], metadata={"g\0": "h\0"})
    assert stored.bodies == ["ab"]
    assert call(laptop, "recall", query="a\0b", tags=["e\0f"], metadata={"g\0": "h\0"}).ids == [stored.id]
    assert call(laptop, "get", id="\0").failed


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"content": "é" * (128 * 1024 + 1)}, "256 kB"),
        ({"content": " \u200b\n"}, "content is empty"),
        ({"tags": [f"t{n}" for n in range(65)]}, "64"),
        ({"metadata": {"k": "v" * 8192}}, "8 kB"),
        ({"metadata": {"k": {"nested": 1}}}, "flat"),
        ({"title": "t" * 1025}, "1 kB"),
        ({"scope": "../.."}, "scope"),
        ({"supersedes": ["0" * 26] * 101}, "100"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named_and_stores_nothing(call, laptop, arguments, named):
    reply = call(laptop, "remember", **{"content": "Fine."} | arguments)
    assert reply.failed
    assert named in reply
    assert call(laptop, "recall", follow="all").ids == []


@pytest.mark.parametrize("way", ["update", "merge"])
def test_a_tag_added_while_a_new_version_is_prepared_is_kept(services, owner, monkeypatch, way):
    def retag_meanwhile(*_):
        memories.update(owner, id, Edit(tags=("old", "new")))
        return Comparison()

    memories = services.memories
    id = memories.remember(owner, Draft(content="First words", tags=("old",))).memory.id
    monkeypatch.setattr(memories, "nearby", retag_meanwhile)
    edit = Edit(content="Second words")
    written = memories.update(owner, id, edit) if way == "update" else memories.merge(owner, [id], edit)
    assert set(written.memory.tags) == {"old", "new"}
