import pytest

from gateway.domain.records import Draft
from gateway.memories.index.sqlite import SqliteIndex
from gateway.memories.sql.filters import Filter


@pytest.fixture
def database_url():
    return None


@pytest.mark.parametrize("older_asks_first", [True, False])
def test_searches_overlap_and_each_keeps_its_own_snapshot(services, owner, older_asks_first):
    index = SqliteIndex(services.core.db)
    services.memories.remember(owner, Draft(content="A heron."))
    with index.snapshot(Filter(owner)) as (_, older):
        services.memories.remember(owner, Draft(content="Another heron."))
        with index.snapshot(Filter(owner)) as (_, newer):
            asking = (older, newer) if older_asks_first else (newer, older)
            counts = {corpus: len(corpus.matches(["heron"]).holders[0]) for corpus in asking}
    assert (counts[older], counts[newer]) == (1, 2)
