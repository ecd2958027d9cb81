import pytest

from gateway.domain.records import Draft, MemoryType
from gateway.memories.browsing import Shelf
from gateway.memories.editing import Edit
from gateway.memories.queries import Query


@pytest.fixture
def write(services, owner):
    return lambda text, who=owner: services.memories.remember(who, Draft(content=text)).memory


@pytest.fixture
def listed(services, owner):
    def contents(text=None, *filters, who=owner):
        return [
            one.content for one in services.browsing.listing(who, Query(text=text), *filters).page.memories
        ]

    return contents


def test_half_a_word_or_an_id_finds_a_memory(write, listed, stranger):
    memory = write("The Kubernetes cluster is 50% full")
    write("Lunch is at noon")
    assert listed("kuber") == listed("netes clus") == listed("%") == listed(memory.id) == [memory.content]
    assert listed("k_ber") == listed("kuber", who=stranger) == listed(memory.id, who=stranger) == []


def test_a_fragment_matches_whatever_its_case_and_accents(write, listed):
    for text in ("Émile lives in the Straße", "Emily is a chemist", "Встреча в МОСКВЕ"):
        write(text)
    assert (
        sorted(listed("émi")) == sorted(listed("EMI")) == ["Emily is a chemist", "Émile lives in the Straße"]
    )
    assert listed("mile strass") == ["Émile lives in the Straße"]
    assert listed("оскв") == ["Встреча в МОСКВЕ"]


def test_fragments_are_found_beyond_a_full_page_of_whole_words(services, owner, write):
    write("The database is backed up")
    for number in range(12):
        write(f"Base camp {number}")
    first = services.browsing.listing(owner, Query(text="base"))
    second = services.browsing.listing(owner, Query(text="base", cursor=first.page.cursor))
    assert len({one.id for one in first.page.memories + second.page.memories}) == first.total == 13
    assert (second.page.memories[-1].content, second.page.cursor) == ("The database is backed up", None)


def test_work_is_listed_by_when_it_is_due(services, owner, clock):
    for text, metadata in [
        ("Some day", {}),
        ("Late", {"due": "2001-01-01"}),
        ("In time", {"due": "2100-01-01"}),
        ("Done", {"due": "2001-01-01", "status": "closed"}),
    ]:
        services.memories.remember(owner, Draft(content=text, type=MemoryType.TODO, metadata=metadata))
    assert {
        state: [one.content for one in work] for state, work in services.browsing.work(owner).items()
    } == {
        "open": ["Late", "In time", "Some day"],
        "overdue": ["Late"],
        "closed": ["Done"],
    }


def test_each_shelf_holds_its_own(services, owner, principal, write, listed):
    laptop = principal()
    services.curation.pin(owner, write("Pinned").id)
    services.memories.forget(owner, write("Forgotten").id)
    services.memories.update(laptop, write("Old").id, Edit(content="New"))
    assert [listed(None, shelf) for shelf in Shelf] == [
        ["New", "Pinned"],
        ["Pinned"],
        ["Old"],
        ["Forgotten"],
        [],
    ]
    assert listed("forgotten", Shelf.TRASH) == ["Forgotten"]
    assert listed(None, Shelf.CURRENT, laptop.client_id) == ["New"]


def test_growth_counts_memories_and_not_versions(services, owner, write, clock):
    first = write("Long ago")
    clock.advance(days=200)
    write("Yesterday")
    clock.advance(days=1)
    services.memories.update(owner, first.id, Edit(content="Reworded"))
    services.memories.forget(owner, write("A mistake").id)
    write("Today, the password is " + "k3Z9" * 3)
    figures = services.browsing.figures(owner)
    assert [total for _, total in figures.growth] == [1] * 89 + [2, 3]
    assert (figures.types, figures.scopes, figures.redactions) == (
        {"fact": 3},
        {"global": 3},
        {"password": 1},
    )
