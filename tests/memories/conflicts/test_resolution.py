import pytest

from gateway.accounts import policy
from gateway.domain.records import Draft

OLD = "The staging server listens on port 8080."
NEW = "The staging server listens on port 9090."


@pytest.fixture
def unchecked(services, owner):
    """Stores a memory as an import does, with no conflict check."""

    def place(content, **more):
        draft = policy.authorize_and_redact(owner, Draft(content=content, **more), services.core.cleaner)
        with services.core.db.write() as tx:
            return services.writer.add(tx, owner, draft)

    return place


def pairs(conflicts):
    return [(one.old.id, one.new.id, one.linked) for one in conflicts]


def test_a_write_links_a_conflict_and_settling_ends_it(services, owner, call, me):
    old, new = (call(me, "remember", content=text).id for text in (OLD, NEW))
    assert (
        pairs(services.conflicts.open(owner)) == pairs(services.conflicts.scan(owner)) == [(old, new, True)]
    )
    assert call(me, "recall", query="staging port 8080").ids == [new, old]
    services.conflicts.settle(owner, old, new)
    assert services.conflicts.count(owner) == 0
    assert "conflicts_with" not in call(me, "recall", query="staging")


def test_a_scan_finds_what_no_write_checked_within_nested_scopes(services, owner, unchecked):
    old, new = unchecked(OLD, scope="projects/heron"), unchecked(NEW, scope="projects/heron/api")
    unchecked(OLD.replace("8080", "1"), scope="projects/basalt")
    unchecked(OLD.replace("8080", "2"), scope="projects/heron", type="todo")
    assert pairs(services.conflicts.scan(owner)) == [(old, new, False)]
    assert not services.conflicts.open(owner)
    assert not services.conflicts.scan(services.review.narrowed(owner, "projects/basalt"))


@pytest.mark.parametrize("linked", [True, False])
def test_a_pair_said_to_hold_is_not_reported_again(call, me, unchecked, linked):
    old = unchecked(OLD)
    new = call(me, "remember", content=NEW).id if linked else unchecked(NEW)
    assert call(me, "review", topic="conflicts").ids == [new, old]
    assert not call(me, "relate", id=new, target=old, type="contradicts", remove=True).failed
    assert call(me, "review", topic="conflicts").text == "No conflicts found."


def test_a_conflict_shows_nothing_outside_the_grant(services, stranger, principal, call, me):
    call(me, "remember", content=OLD, scope="projects")
    call(me, "remember", content=NEW, scope="projects/heron")
    assert services.conflicts.count(me) == 1
    for outsider in (principal(scopes=("projects/heron",)), stranger):
        assert not services.conflicts.scan(outsider)
        assert services.conflicts.count(outsider) == 0


def test_a_scan_leaves_other_people_and_temporary_facts_alone(services, call, owner):
    call(owner, "remember", content="I live in Leeds.")
    call(owner, "remember", content="My sister lives in Porto.")
    call(owner, "remember", content="I live in Madrid.", valid_until="2026-11")
    assert not services.conflicts.scan(owner)
