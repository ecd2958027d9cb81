"""Pins, superseding, old versions and dismissals survive what a person does, or can be had back."""

import pytest

from gateway.db.changes import one_unit
from gateway.domain.errors import Stale
from gateway.domain.records import Draft, MemoryType
from gateway.memories.browsing import Shelf
from gateway.memories.editing import Edit
from gateway.memories.queries import Query


@pytest.fixture
def write(services, owner):
    return lambda text, **fields: services.memories.remember(owner, Draft(content=text, **fields)).memory


@pytest.fixture
def pinned(services, owner, write):
    return services.curation.pin(owner, write("The staging server listens on port 8080.").id)


@pytest.fixture
def listed(services, owner):
    return lambda shelf: [
        one.content for one in services.browsing.listing(owner, Query(), shelf).page.memories
    ]


def test_only_a_persons_restore_brings_back_the_pin(services, owner, principal, pinned):
    services.memories.forget(owner, pinned.id)
    assert services.memories.forget(owner, pinned.id, undo=True).pinned
    services.memories.forget(owner, pinned.id)
    assert not services.memories.forget(principal(), pinned.id, undo=True).pinned
    services.memories.forget(owner, pinned.id)
    assert not services.memories.forget(owner, pinned.id, undo=True).pinned


def test_approving_and_settling_pass_the_pin_on(services, owner, principal, pinned, write, listed):
    proposal = services.memories.update(principal(review=True), pinned.id, Edit(content="Port 81")).memory
    assert services.curation.approve(owner, proposal.id).pinned
    services.conflicts.settle(owner, write("Port 82").id, proposal.id)
    assert listed(Shelf.PINNED) == ["Port 82"]


def test_a_model_takes_back_a_wrong_settlement_after_an_edit(services, call, principal, write, listed):
    model, right, wrong = principal(), write("Right"), write("Wrong")
    assert "remove=true" in call(model, "relate", id=wrong.id, target=right.id, type="supersedes").text
    edited = services.memories.update(model, wrong.id, Edit(title="Edited")).memory
    reply = call(model, "relate", id=edited.id, target=right.id, type="supersedes", remove=True)
    assert ("current again" in reply.text, listed(Shelf.CURRENT)) == (True, ["Wrong", "Right"])


def test_the_trash_has_a_row_for_each_memory_in_the_order_of_forgetting(
    services, owner, write, listed, clock
):
    first, second = write("First"), write("Second")
    second = services.memories.update(owner, second.id, Edit(content="Second, edited")).memory
    for memory in (second, first):
        clock.advance(minutes=1)
        services.memories.forget(owner, memory.id)
    assert listed(Shelf.TRASH) == ["First", "Second, edited"]


def test_an_old_version_is_restored_even_from_the_trash(services, owner, pinned, listed):
    newer = services.memories.update(owner, pinned.id, Edit(content="Newer")).memory
    services.memories.forget(owner, newer.id)
    services.curation.restore_version(owner, pinned.id, newer.id)
    assert listed(Shelf.PINNED) == listed(Shelf.CURRENT) == [pinned.content]
    with pytest.raises(Stale):
        services.curation.restore_version(owner, pinned.id, newer.id)


def test_a_dismissal_outlasts_new_titles_and_not_its_undo(services, owner, pinned, write):
    newer = write("The staging server listens on port 9090.")
    with one_unit() as unit:
        services.conflicts.dismiss(owner, pinned.id, newer.id)
    for memory in (pinned, newer):
        services.memories.update(owner, memory.id, Edit(title="Staging"))
    services.detector.step()
    assert services.conflicts.scan(owner) == []
    services.undo.revert_action(owner, unit)
    assert len(services.conflicts.open(owner)) == 1


@pytest.mark.parametrize("accept", [True, False])
@pytest.mark.parametrize(
    ("tags", "name"),
    [(("schema",), "Lessons on schema"), ((), "Back up the database before a schema migration")],
)
def test_an_answer_to_a_suggestion_is_one_action(services, owner, write, listed, accept, tags, name):
    for ending in (".", " on staging too.", ", however small it is."):
        write(f"Back up the database before a schema migration{ending}", type=MemoryType.LESSON, tags=tags)
    [suggestion] = [one for one in services.suggestions.list(owner) if one.kind == "distil"]
    before = listed(Shelf.CURRENT)
    with one_unit() as unit:
        services.suggestions.respond(owner, suggestion.id, accept)
    assert [guide.name for guide in services.guides.every(owner)] == [name] * accept
    assert services.activity.unit(owner, unit).more == 0
    services.undo.revert_action(owner, unit)
    assert listed(Shelf.CURRENT) == before
    assert suggestion.id in [one.id for one in services.suggestions.list(owner)]
