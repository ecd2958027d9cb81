"""A memory that moved from one scope to another, and a client that has only the second."""

from datetime import timedelta

import pytest

from gateway.domain.errors import GatewayError
from gateway.domain.records import Draft, LinkType
from gateway.memories.editing import Edit


@pytest.fixture
def moved(services, owner):
    private = services.memories.remember(owner, Draft(content="Salary talks", scope="private")).memory.id
    return private, services.memories.update(owner, private, Edit(scope="work")).memory.id


@pytest.fixture
def client(principal):
    return principal(scopes=("work",))


@pytest.fixture
def statuses(services):
    def read():
        with services.core.db.read() as tx:
            return tx.column("SELECT status FROM memories ORDER BY seq")

    return read


def test_forgetting_and_restoring_leave_the_earlier_version(services, moved, client, statuses):
    services.memories.forget(client, moved[1])
    assert statuses() == ["superseded", "trashed"]
    services.memories.forget(client, moved[1], undo=True)
    assert statuses() == ["superseded", "active"]


def test_restoring_leaves_what_the_owner_trashed_outside_the_grant(services, owner, moved, client, statuses):
    services.memories.forget(owner, moved[1])
    services.memories.forget(client, moved[1], undo=True)
    assert statuses() == ["trashed", "active"]


def test_emptying_the_trash_spares_it(services, owner, moved, client, statuses):
    services.memories.forget(client, moved[1])
    assert services.purger.purge(owner, [], trash=True).erased == [moved[1]]
    assert statuses() == ["superseded"]


def test_undoing_the_client_puts_all_back(services, owner, moved, client, statuses, clock):
    newer = services.memories.update(client, moved[1], Edit(content="Other talks")).memory.id
    services.memories.forget(client, newer)
    assert statuses() == ["superseded", "trashed", "trashed"]
    services.undo.revert(owner, client.client_id, clock() - timedelta(days=1))
    assert statuses() == ["superseded", "active", "trashed"]


def test_it_cannot_be_detached_merged_or_forgotten_by_its_id(services, moved, client, statuses):
    private, work = moved
    for attempt in (
        lambda: services.links.relate(client, work, private, LinkType.SUPERSEDES, remove=True),
        lambda: services.memories.merge(client, [private], Edit(content="Merged")),
        lambda: services.memories.forget(client, private),
    ):
        with pytest.raises(GatewayError, match="No memory has that id"):
            attempt()
    assert statuses() == ["superseded", "active"]
