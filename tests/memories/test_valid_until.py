"""The test clock starts on 5 October 2026."""

import pytest

PORTO = "Staying in Porto this week."


@pytest.fixture
def me(principal):
    return principal("laptop")


def test_a_fact_holds_through_its_last_day_and_is_then_labelled_and_ranked_low(call, me, clock):
    home = call(me, "remember", content="Often staying late at the office in Leeds.").id
    trip = call(me, "remember", content=PORTO, valid_until="2026-10-06").id
    clock.advance(days=1)
    reply = call(me, "recall", query="staying")
    assert reply.ids == [trip, home]
    assert reply.blocks[0]["valid_until"] == "2026-10-06"
    assert "expired" not in reply
    assert PORTO in call(me, "get_context")

    clock.advance(days=1)
    assert call(me, "recall", query="staying").ids == [home, trip]
    for reply in (call(me, "recall", query="Porto"), call(me, "recall"), call(me, "get", id=trip)):
        assert reply.blocks[0]["expired"] == "true"
    assert PORTO not in call(me, "get_context", task="Porto")
    assert "expired" not in call(me, "recall", query="Porto", as_of="2026-10-06")


def test_an_update_keeps_moves_or_removes_the_date(call, me):
    id = call(me, "remember", content=PORTO, valid_until="2026-10").id
    for change, expected in [
        ({"title": "Trip", "valid_until": ""}, "2026-10-31"),
        ({"valid_until": "2026-11-02T09:00Z"}, "2026-11-02"),
        ({"valid_until": "never"}, None),
    ]:
        reply = call(me, "update", id=id, **change)
        assert reply.id != id
        assert reply.blocks[0].attributes.get("valid_until") == expected
        id = reply.id


def test_the_same_words_with_another_end_are_not_a_duplicate(call, me):
    ends = ("2026-01-01", "2026-01-01", "2026-12-01", None)
    first, *others = (call(me, "remember", content=PORTO, valid_until=end).id for end in ends)
    assert [id == first for id in others] == [True, False, False]


@pytest.mark.parametrize("due", [{"valid_until": "2026-10-05"}, {"metadata": {"due": "2026-10-05"}}])
def test_a_late_todo_stays_in_briefings_as_overdue_until_closed(call, me, clock, due):
    id = call(me, "remember", content="Renew the passport.", type="todo", **due).id
    assert "overdue" not in call(me, "get_context")
    clock.advance(days=1)
    for reply in (call(me, "get_context"), call(me, "recall", query="passport")):
        assert reply.blocks[0]["overdue"] == "true"
    assert "overdue" not in call(me, "update", id=id, metadata={"status": "closed"})


def test_a_bad_date_is_named(call, me):
    reply = call(me, "remember", content=PORTO, valid_until="Sunday")
    assert reply.failed
    assert "valid_until: Not a date" in reply
