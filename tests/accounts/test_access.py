"""What a limited credential can do and learn, through the services themselves."""

import pytest

from gateway.domain.errors import Denied, NotFound, Stale
from gateway.domain.records import Draft, LinkType, Status
from gateway.memories.editing import Edit
from gateway.memories.queries import Query


@pytest.fixture
def private(call, owner):
    return call(owner, "remember", content="The vault door opens at 8 sharp.", scope="private").id


def test_a_read_only_client_changes_nothing(services, principal, private):
    reader = principal(read_only=True)
    attempts = (
        lambda: services.memories.remember(reader, Draft(content="x")),
        lambda: services.memories.update(reader, private, Edit(tags=("x",))),
        lambda: services.memories.merge(reader, [private], Edit(content="x")),
        lambda: services.memories.forget(reader, private),
        lambda: services.links.relate(reader, private, private, LinkType.SUPPORTS),
    )
    for attempt in attempts:
        with pytest.raises(Denied, match="read-only"):
            attempt()


def test_a_scoped_client_writes_to_its_first_scope_and_nowhere_outside(call, principal):
    work = principal(scopes=("work", "shared"))
    stored = call(work, "remember", content="Stand-up is at ten.")
    assert stored.blocks[0]["scope"] == "work"
    for scope in ("global", "work-old", "private/work"):
        assert call(work, "remember", content="x", scope=scope).failed
        assert call(work, "update", id=stored.id, scope=scope).failed


@pytest.mark.parametrize("outsider", ["another scope", "another user"])
def test_a_memory_outside_the_grant_is_answered_as_one_that_does_not_exist(
    call, principal, stranger, private, outsider
):
    caller = principal(scopes=("work",)) if outsider == "another scope" else principal(of=stranger)
    for tool, arguments in (("get", {}), ("fetch", {}), ("forget", {}), ("update", {"content": "x"})):
        assert call(caller, tool, id=private, **arguments) == call(caller, tool, id="0" * 26, **arguments)
    similar = call(caller, "remember", content="The vault door opens at 9 sharp.")
    seen = [similar, call(caller, "list_scopes"), call(caller, "recall", query="vault door", follow="all")]
    assert not any(word in reply for reply in seen for word in (private, "private", "8 sharp"))
    assert call(caller, "remember", content="x", supersedes=[private]).failed


def test_a_move_out_of_the_grant_hides_the_new_version(services, call, owner, principal):
    work = principal(scopes=("work",))
    old = call(work, "remember", content="Salary review is in May.").id
    new = call(owner, "update", id=old, scope="private", content="Salary is 100.").id
    replies = [call(work, "get", id=old, follow=follow) for follow in ("latest", "full_history", "all")]
    replies += [call(work, "recall", query="salary", follow=follow) for follow in ("latest", "full_history")]
    replies += [call(work, "update", id=old, content="x"), call(work, "forget", id=old)]
    assert not any(word in reply for reply in replies for word in (new, "is 100", "private"))
    assert services.reader.get(owner, new)[0].status is Status.ACTIVE


def test_links_reveal_nothing_outside_the_grant(services, call, owner, principal, private):
    work = principal(scopes=("work",))
    mine = call(work, "remember", content="Stand-up is at ten.").id
    services.links.relate(owner, mine, private, LinkType.CONTRADICTS)
    assert private in call(owner, "get", id=mine)
    assert private not in call(work, "get", id=mine)
    with pytest.raises(NotFound):
        services.links.relate(work, mine, private, LinkType.CONTRADICTS, remove=True)


def test_a_tool_outside_the_granted_sets_is_refused(call, principal):
    assert "lacks the memory tools" in call(principal(tool_sets=("code",)), "recall")


def test_a_proposal_is_seen_by_no_other_client_until_approved(services, call, owner, principal):
    proposer, other = principal(review=True), principal()
    proposed = call(proposer, "remember", content="Prefers tabs.")
    assert proposed.blocks[0]["status"] == "pending"
    assert call(proposer, "remember", content="Prefers tabs.").id == proposed.id
    assert call(proposer, "recall", query="tabs").ids == [proposed.id]
    assert call(other, "recall", query="tabs", follow="all").ids == []
    assert call(other, "get", id=proposed.id).failed
    assert [one.memory.id for one in services.curation.inbox(owner)] == [proposed.id]
    services.curation.approve(owner, proposed.id)
    assert call(other, "recall", query="tabs").ids == [proposed.id]


def test_a_proposed_version_supersedes_nothing_until_approved(services, call, owner, principal, private):
    proposer = principal(review=True)
    first = call(proposer, "update", id=private, content="It opens at 9.").id
    second = call(proposer, "update", id=first, content="It opens at 10.").id
    assert call(proposer, "update", id=first, content="It opens at 10.").id == second
    assert call(owner, "recall").ids == [private]
    [proposal] = services.curation.inbox(owner)
    assert (proposal.memory.id, [old.id for old in proposal.replaces]) == (second, [private])
    services.curation.approve(owner, second)
    assert call(owner, "get", id=private).bodies == ["It opens at 10."]


def test_a_stale_proposal_cannot_be_approved_and_a_rejected_one_stays_hidden(
    services, call, owner, principal, private
):
    proposed = call(principal(review=True), "update", id=private, content="It never opens.").id
    call(owner, "update", id=private, content="It opens at 7.")
    with pytest.raises(Stale):
        services.curation.approve(owner, proposed)
    services.curation.reject(owner, proposed)
    assert call(principal(), "forget", id=proposed, undo=True).failed
    assert services.memories.forget(owner, proposed, undo=True).status is Status.PENDING


def test_a_client_under_review_cannot_forget_retag_or_link(services, call, owner, principal, private):
    proposer = principal(review=True)
    assert call(proposer, "forget", id=private).failed
    assert call(proposer, "update", id=private, tags=["x"]).failed
    call(proposer, "remember", content="The vault door opens at 8 sharp.", scope="private", tags=["x"])
    with pytest.raises(Denied):
        services.links.relate(proposer, private, private, LinkType.SUPPORTS)
    assert services.reader.recall(owner, Query()).memories[0].tags == ()


@pytest.mark.parametrize(
    ("tool", "change"),
    [("update", {"tags": ["x"]}), ("update", {"title": "x"}), ("forget", {})],
)
def test_only_a_person_pins_and_any_change_by_a_client_unpins(
    services, call, owner, principal, private, tool, change
):
    client = principal()
    with pytest.raises(Denied):
        services.curation.pin(client, private)
    services.curation.pin(owner, private)
    edited = call(owner, "update", id=private, content="It opens at 9.")
    assert edited.blocks[0]["pinned"] == "true"
    call(client, tool, id=edited.id, **change)
    assert not services.memories.forget(client, private, undo=True).pinned
