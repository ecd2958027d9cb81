import pytest

from gateway.memories.linker import MOST_LINKS


@pytest.fixture
def neighbours(services, owner):
    return lambda id: {
        one.memory.id
        for one in services.links.page(owner, services.reader.get(owner, id)[0], limit=100).neighbours
    }


def test_memories_on_one_topic_get_linked(services, keep, neighbours):
    port, system = keep("The staging server listens on port 8080."), keep("The staging server runs Debian.")
    bees = keep("Ola keeps bees.")
    assert (services.linker.step(), services.linker.step()) == (1, 0)
    assert (neighbours(port), neighbours(bees)) == ({system}, set())


def test_no_memory_gets_more_than_its_share(services, keep, neighbours):
    ids = [
        keep(f"Backup archive rotation mentions {'abcdefghijklmnopqrst'[number] * 4}") for number in range(20)
    ]
    services.linker.step()
    assert max(len(neighbours(id)) for id in ids) == MOST_LINKS


def test_memories_often_read_together_get_linked(services, call, me, principal, keep, neighbours):
    one, other = keep("Ola keeps bees."), keep("Honey sells well in autumn.")
    for reader, reads, linked in ((principal(read_only=True), 5, set()), (me, 2, set()), (me, 1, {other})):
        for _ in range(reads):
            call(reader, "recall", query="bees honey")
        services.usage.flush()
        services.linker.step()
        assert neighbours(one) == linked


def test_a_backlog_is_worked_off_in_steps(services, keep, monkeypatch):
    monkeypatch.setattr("gateway.memories.linker._MEMORIES_A_STEP", 2)
    for subject in ("Staging server", "Office printer", "Honey harvest"):
        keep(f"{subject} hums."), keep(f"{subject} waits.")
    assert [services.linker.step() for _ in range(4)] == [1, 1, 1, 0]


def test_being_listed_together_is_not_being_read_together(services, call, me, keep):
    keep("Ola keeps bees."), keep("Honey sells well in autumn.")
    for _ in range(5):
        call(me, "recall")
    services.usage.flush()
    assert services.linker.step() == 0


def test_a_link_that_was_removed_does_not_return(services, call, me, keep):
    one, other = keep("The staging server listens on port 8080."), keep("The staging server runs Debian.")
    services.linker.step()
    call(me, "relate", id=other, target=one, type="related_to", remove=True)
    for _ in range(5):
        call(me, "recall", query="staging")
    services.usage.flush()
    assert services.linker.step() == 0


def test_users_projects_and_proposals_are_not_linked_across(services, owner, stranger, principal, call, keep):
    keep("The staging server listens on port 8080.", scope="projects/heron")
    keep("The staging server runs Debian.", scope="projects/basalt")
    call(principal(of=stranger), "remember", content="The staging server is loud.", scope="projects/heron")
    proposal = call(
        principal(review=True), "remember", content="The staging server hums.", scope="projects/heron"
    )
    assert services.linker.step() == 0
    services.curation.approve(owner, proposal.id)
    assert services.linker.step() == 1
