import re

import pytest

from gateway.accounts import policy
from gateway.domain import limits
from gateway.domain.records import Draft
from gateway.memories.sql import memories, versions


@pytest.fixture
def laptop(principal):
    return principal("laptop")


def pages(call, principal, **arguments):
    cursor = None
    while True:
        reply = call(principal, "recall", **arguments, cursor=cursor)
        yield reply
        if not (more := re.search(r'cursor="(\w+)"', reply.outside)):
            return
        cursor = more[1]


@pytest.mark.parametrize("query", [None, "heron"])
def test_every_filter_narrows(call, laptop, query):
    def store(number, **fields):
        return call(laptop, "remember", content=f"Heron note {number}", **fields).id

    parent = store("one", scope="projects", tags=["a", "b"], occurred_at="2026-01-01")
    child = store("two", scope="projects/heron", type="decision", tags=["a"], metadata={"n": 5})
    other = store("three", scope="projects-old", tags=["c"], occurred_at="2026-06-01T07:59:00+08:00")
    expected = [
        ({"scope": "projects"}, {parent, child}),
        ({"type": "decision"}, {child}),
        ({"tags": ["a", "b"]}, {parent}),
        ({"tags_any": ["b", "c"]}, {parent, other}),
        ({"metadata": {"n": "5"}}, {child}),
        ({"after": "2026-06-01"}, {child}),
        ({"before": "2026-06-01"}, {parent, other}),
        ({"scope": "projects", "tags": ["c"]}, set()),
    ]
    for conditions, ids in expected:
        assert set(call(laptop, "recall", query=query, **conditions).ids) == ids, conditions


def test_follow_decides_what_an_old_version_stands_for(call, clock, laptop):
    old = call(laptop, "remember", content="The office is in Lisbon.").id
    clock.advance(days=2)
    new = call(laptop, "update", id=old, content="Works remotely now.").id
    found = {
        follow: call(laptop, "recall", query="Lisbon", follow=follow).ids
        for follow in ("active", "latest", "full_history", "all")
    }
    assert found == {"active": [], "latest": [new], "full_history": [old, new], "all": [old]}
    assert call(laptop, "get", id=old, follow="all").blocks[0]["superseded_by"] == new
    assert call(laptop, "get", id=old, follow="active").failed
    for query in (None, "Lisbon"):
        assert call(laptop, "recall", query=query, as_of="2026-10-06").ids == [old]
    assert call(laptop, "recall", as_of="2026-10-01").ids == []


def test_a_long_chain_of_versions_is_read_once(services, call, owner, monkeypatch):
    with services.core.db.write() as tx:
        olds = []
        for number in range(300):
            draft = Draft(content=f"Heron count {number}")
            id = services.writer.add(
                tx, owner, policy.authorize_and_redact(owner, draft, services.core.cleaner), olds
            )
            olds = memories.by_ids(tx, owner, [id])
    walks = []
    lineage = versions.lineage
    monkeypatch.setattr(versions, "lineage", lambda tx, id: walks.append(id) or lineage(tx, id))
    assert call(owner, "recall", query="heron", follow="latest").ids == [id]
    assert len(walks) <= 1


@pytest.mark.parametrize("query", [None, "fern"])
def test_paging_gives_each_memory_once(call, laptop, query):
    ids = [call(laptop, "remember", content=f"fern {'leaf ' * n}", scope=f"s{n}").id for n in range(12)]
    found = [id for page in pages(call, laptop, query=query, limit=5) for id in page.ids]
    assert sorted(found) == sorted(ids)


def test_a_write_between_pages_does_not_repeat_a_listed_memory(call, laptop):
    ids = [call(laptop, "remember", content=word).id for word in ("ash", "birch", "cedar")]
    listing = pages(call, laptop, limit=2)
    first = next(listing).ids
    call(laptop, "remember", content="damson")
    assert first + next(listing).ids == ids[::-1]


def test_a_long_reply_drops_whole_blocks_and_says_how_to_go_on(call, laptop):
    texts = [f"{word} " * 3000 for word in ("ash", "birch", "cedar", "damson", "elder")]
    for text in texts:
        call(laptop, "remember", content=text)
    replies = list(pages(call, laptop, detail="full"))
    assert all(len(reply.text) < limits.REPLY_CHARACTERS for reply in replies)
    assert [body for reply in replies for body in reply.bodies] == texts[::-1]


def test_a_long_memory_is_read_in_parts(call, laptop):
    content = " ".join(f"word{n}" for n in range(12_000))
    id, offset, parts = call(laptop, "remember", content=content).id, 0, []
    while offset is not None:
        reply = call(laptop, "get", id=id, offset=offset)
        assert len(reply.text) < limits.REPLY_CHARACTERS
        parts += reply.bodies
        offset = next(iter(re.findall(r"offset=(\d+)", reply.outside)), None)
    assert "".join(parts) == content
    assert len(call(laptop, "fetch", id=id).text) < limits.REPLY_CHARACTERS


def test_the_preview_shows_the_part_that_matched(call, laptop):
    filler = "Nothing much happened on that day. " * 300
    call(laptop, "remember", content=f"{filler}The spare key is under the blue pot. {filler}")
    [body] = call(laptop, "recall", query="where is the spare key").bodies
    assert "spare key is under the blue pot" in body
    assert len(body) <= 400


def test_fields_choose_what_a_block_holds(call, laptop):
    call(laptop, "remember", content="Keeps bees.", title="Bees", tags=["home"])
    [block] = call(laptop, "recall", fields="title,created").blocks
    assert (list(block.attributes), block.body) == (["id", "created", "title"], "")


def test_scopes_are_counted_inside_a_block(call, laptop):
    for scope in ("global", "项目/苍鹭", "项目/苍鹭/docs"):
        call(laptop, "remember", content="A note.", scope=scope)
    assert call(laptop, "list_scopes").bodies == ["global: 1\n项目/苍鹭: 1\n项目/苍鹭/docs: 1"]


@pytest.mark.parametrize(
    "arguments", [{"cursor": "x"}, {"query": "a", "cursor": "-1"}, {"query": "a" * 4097}]
)
def test_a_bad_cursor_or_a_long_query_is_named(call, laptop, arguments):
    reply = call(laptop, "recall", **arguments)
    assert reply.failed
    assert list(arguments)[-1] in reply
