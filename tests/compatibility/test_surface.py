import pytest

from tests.compatibility.specimen import FOLDER
from tests.compatibility.surface import SNAPSHOT, breaks, surface
from tests.support.programs import need


@pytest.fixture(scope="module")
def facts():
    need("litestream")
    return set(SNAPSHOT.read_text().splitlines()), surface()


def test_nothing_released_is_removed_or_made_incompatible(facts):
    assert breaks(*facts) == []


@pytest.mark.parametrize("pinned", sorted(FOLDER.glob("*/surface.txt")), ids=lambda path: path.parent.name)
def test_each_pinned_surface_still_holds(facts, pinned):
    """1.0.0's is part of 1.1.0's."""
    assert breaks(set(pinned.read_text().splitlines()), facts[1]) == []


def test_the_snapshot_holds_all_of_the_surface(facts):
    released, current = facts
    assert sorted(current - released) == [], "Run: python -m tests.compatibility.surface"


@pytest.mark.parametrize(
    ("current", "broken"),
    [
        ({"tool a", "tool a: x is string", "tool b", "tool b: y is required"}, []),
        ({"tool a", "tool a: x is integer"}, ["tool a: x is string"]),
        ({"tool a", "tool a: x is string", "tool a: y is required"}, ["tool a: y is required"]),
    ],
)
def test_what_counts_as_a_break(current, broken):
    assert breaks({"tool a", "tool a: x is string", "tool a: x is required"}, current) == broken
