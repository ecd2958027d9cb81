from itertools import pairwise

import pytest

from gateway.domain.errors import NotFound
from gateway.domain.records import Draft, LinkType
from gateway.memories.queries import Query

TREES = ["ash", "birch", "cedar", "elm", "fir", "hazel", "larch", "oak", "pine", "yew"]


@pytest.fixture
def row(services, owner):
    """Ten memories, each linked to the next. The first half are in a project."""
    drafts = [Draft(content=tree, scope="projects/wood" if at < 5 else None) for at, tree in enumerate(TREES)]
    ids = [services.memories.remember(owner, draft).memory.id for draft in drafts]
    for one, other in pairwise(ids):
        services.links.relate(owner, one, other, LinkType.EXTENDS)
    return ids


def labels(map):
    return sorted(node.label for node in map.nodes)


def test_a_small_store_is_drawn_whole_without_its_trash(services, owner, row):
    services.memories.forget(owner, row[-1])
    map = services.graph.map(owner, Query())
    assert (labels(map), len(map.links), map.total) == (TREES[:-1], 8, 9)


def test_a_large_store_shows_the_neighbourhood_of_what_matters_most(services, owner, row):
    services.curation.pin(owner, row[0])
    map = services.graph.map(owner, Query(), limit=3)
    assert (labels(map), len(map.links), map.total) == (TREES[:3], 2, 10)


def test_a_focus_shows_three_steps_around_it_and_a_search_one(services, owner, row):
    assert labels(services.graph.map(owner, Query(), focus=row[0])) == TREES[:4]
    found = services.graph.map(owner, Query(text="ye"))
    assert (labels(found), found.matches) == (TREES[-2:], row[-1:])


def test_no_link_leads_out_of_a_filter_or_a_grant(services, owner, principal, stranger, row):
    filtered = services.graph.map(owner, Query(scope="projects"))
    granted = services.graph.map(principal(scopes=("projects",)), Query())
    assert [(labels(map), len(map.links)) for map in (filtered, granted)] == [(TREES[:5], 4)] * 2
    with pytest.raises(NotFound):
        services.graph.map(stranger, Query(), focus=row[0])
