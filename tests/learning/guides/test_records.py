import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.learning.guides.records import Manual, Section, TrackRecord, same_name, with_items

WRITTEN = """\
Tag, then build.

```sh
# Pitfalls
make release
```

### learnings:
* Sign the tag
* Build twice,
    and compare

## Rollback
Re-tag the last good commit.

## Anti patterns
1. Releasing on Friday"""


def test_a_manual_is_read_as_people_write_markdown():
    manual = Manual.parse(WRITTEN)
    assert manual.learnings == ("Sign the tag", "Build twice,\nand compare")
    assert manual.pitfalls == ()
    assert manual.anti_patterns == ("Releasing on Friday",)
    assert "make release" in manual.text
    assert manual.text.endswith("## Rollback\nRe-tag the last good commit.")


def test_a_new_item_joins_its_list_and_nothing_else_moves():
    added = with_items(WRITTEN, Section.LEARNINGS, ["Clear the cache"])
    assert added == WRITTEN.replace("and compare\n", "and compare\n- Clear the cache\n")


def test_an_item_that_is_there_already_is_not_added_again():
    assert with_items(WRITTEN, Section.LEARNINGS, ["sign  the tag.", " "]) == WRITTEN


def test_the_lists_of_two_merged_guides_read_as_one():
    merged = "## Learnings\n- One\n\n## Learnings\n- Two"
    assert Manual.parse(merged).learnings == ("One", "Two")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(["a", "\n", "- ", "## Pitfalls", "```", " "]), max_size=8).map("".join))
def test_no_item_can_start_another_item_or_list(item):
    manual = Manual("Steps.", learnings=(f"x{item}y", "last"), pitfalls=("p",))
    assert Manual.parse(str(manual)) == manual


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [("Release checklist", "release-checklist", True), ("C", "C++", False), ("deploy", "deploy 2", False)],
)
def test_names_ignore_case_and_separators_only(one, other, same):
    assert same_name(one, other) is same


def test_a_partial_success_counts_as_half():
    assert TrackRecord(successes=1, partials=2, failures=1).rate == 0.5
    assert TrackRecord().rate is None
