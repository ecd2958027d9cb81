import pytest

from gateway.domain.errors import Denied
from gateway.domain.records import Draft, LinkType
from gateway.memories.editing import Edit


def lines(log):
    return [(event.client.name, event.verb, event.memory.content) for event in log.events if event.memory]


def remember(services, who, text):
    return services.memories.remember(who, Draft(content=text)).memory


def test_one_action_is_one_line(services, owner, principal):
    laptop, intern = principal("laptop"), principal("intern", review=True)
    first, other = remember(services, laptop, "First"), remember(services, owner, "Other")
    services.curation.pin(owner, first.id)
    second = services.memories.update(laptop, first.id, Edit(content="Second")).memory
    services.links.relate(laptop, second.id, other.id, LinkType.SUPPORTS)
    services.memories.forget(laptop, second.id)
    services.memories.forget(owner, second.id, undo=True)
    services.curation.reject(owner, remember(services, intern, "Idea").id)
    assert lines(services.activity.changes(owner))[::-1] == [
        ("laptop", "added", "First"),
        ("cli", "added", "Other"),
        ("cli", "pinned", "First"),
        ("laptop", "updated", "Second"),
        ("laptop", "linked", "Second"),
        ("laptop", "forgot", "Second"),
        ("cli", "restored", "Second"),
        ("intern", "proposed", "Idea"),
        ("cli", "rejected", "Idea"),
    ]


def test_pages_of_one_clients_changes_neither_skip_nor_repeat(services, owner, principal):
    laptop = principal("laptop")
    words = [f"w{number}" for number in range(60)]
    for word in words:
        remember(services, laptop, word)
    remember(services, owner, "Not the laptop's")
    first = services.activity.changes(owner, laptop.client_id)
    second = services.activity.changes(owner, laptop.client_id, first.cursor)
    assert [text for _, _, text in lines(first) + lines(second)] == words[::-1]
    assert second.cursor is None


def test_a_cursor_does_not_count_other_users_changes(services, owner, stranger):
    for who in (owner, stranger):
        for number in range(51):
            remember(services, who, f"w{number}")
    assert services.activity.changes(owner).cursor == services.activity.changes(stranger).cursor == 50


def test_reads_are_counted_by_day_and_dropped_after_the_retention(services, owner, principal, clock):
    laptop, memory, activity = principal("laptop"), remember(services, owner, "Tea"), services.activity
    for days in (0, 0, 20):
        clock.advance(days=days)
        services.reader.get(laptop, memory.id)
        services.reader.get(owner, memory.id)
        services.usage.flush()
    assert [(event.client.name, event.times) for event in activity.reads(owner).events] == [
        ("laptop", 1),
        ("laptop", 2),
    ]
    assert [event.times for event in activity.readers(owner, memory)] == [3]
    clock.advance(days=11)
    activity.prune()
    assert [event.times for event in activity.reads(owner).events] == [1]


def test_no_retention_turns_the_read_log_off(open_with, principal, owner):
    with open_with(read_log_retention="0s") as services:
        activity = services.activity
        services.reader.get(principal(), remember(services, owner, "Tea").id)
        assert activity.reads(owner).events == []


def test_activity_is_shown_only_to_its_own_person(services, owner, stranger, principal):
    laptop, activity = principal(), services.activity
    services.reader.get(laptop, remember(services, laptop, "Tea").id)
    for log in (activity.changes, activity.reads):
        assert log(owner, laptop.client_id).events
        assert log(stranger, laptop.client_id).events == log(stranger).events == []
        with pytest.raises(Denied):
            log(laptop)
