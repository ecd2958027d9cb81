import pytest

from gateway.domain.errors import Invalid
from gateway.domain.fields import check_fields
from gateway.domain.records import MemoryType

TODO, ISSUE, SECTION = MemoryType.TODO, MemoryType.ISSUE, MemoryType.SECTION


def test_todos_and_issues_start_open():
    assert check_fields(TODO, {"due": "May"}) == {"status": "open", "priority": "medium", "due": "May"}
    assert check_fields(ISSUE, {}) == {"status": "open", "severity": "minor"}


def test_choices_are_read_as_people_write_them():
    fields = check_fields(TODO, {"status": "Closed", "closed_reason": "Not planned", "priority": " HIGH"})
    assert fields == {"status": "closed", "closed_reason": "not_planned", "priority": "high"}


def test_closing_gives_a_reason_and_reopening_drops_it():
    closed = check_fields(ISSUE, {"status": "closed"})
    assert closed["closed_reason"] == "complete"
    assert "closed_reason" not in check_fields(ISSUE, {**closed, "status": "open"})


@pytest.mark.parametrize(
    ("type", "name", "value", "remedy"),
    [
        (TODO, "priority", "urgent", "high, medium, low"),
        (TODO, "status", True, "open, closed"),
        (ISSUE, "severity", 1, "critical, major, minor"),
        (ISSUE, "closed_reason", "bored", "complete, not_planned"),
        (SECTION, "section", " ", "short name"),
    ],
)
def test_a_bad_field_is_refused_with_what_is_allowed(type, name, value, remedy):
    with pytest.raises(Invalid, match=f"{name}.*{remedy}"):
        check_fields(type, {name: value})


def test_other_types_keep_any_metadata():
    assert check_fields(MemoryType.FACT, {"status": "draft"}) == {"status": "draft"}
