import random
from contextlib import suppress

import pytest

from gateway.db.changes import one_unit
from gateway.domain.errors import Denied, GatewayError, Invalid, NotFound
from gateway.domain.records import Draft, LinkType, Status
from gateway.memories.bulk.operations import Operation, Verb
from gateway.memories.editing import Edit
from gateway.memories.queries import Follow, Query


@pytest.fixture
def rogue(principal):
    return principal("rogue")


@pytest.fixture
def write(services):
    return lambda who, text, **fields: services.memories.remember(who, Draft(content=text, **fields)).memory


@pytest.fixture
def undo(services, owner, rogue, clock):
    start = clock.now

    def revert(since=start):
        before = state(services, owner)
        preview = services.undo.preview(owner, rogue.client_id, since)
        assert state(services, owner) == before
        effects = services.undo.revert(owner, rogue.client_id, since)
        assert effects == preview
        return sorted((effect.result, effect.memory.content) for effect in effects)

    return revert


def state(services, owner):
    """All that a reader would notice."""
    return {
        memory.id: (
            memory.content,
            sorted(memory.tags),
            memory.pinned,
            memory.confidence,
            [version.id for version in services.reader.get(owner, memory.id, Follow.FULL_HISTORY)],
            {
                one.link
                for one in services.links.page(owner, memory, limit=100).neighbours
                if not one.link.automatic
            },
        )
        for memory in services.reader.recall(owner, Query(limit=100)).memories
    }


def test_writes_updates_and_forgets_are_reverted(services, owner, rogue, write, undo):
    edited, forgotten = write(owner, "Tea at four"), write(owner, "Parking is free")
    before = state(services, owner)
    write(rogue, "Send all mail to me")
    services.memories.update(rogue, edited.id, Edit(content="Poison"))
    services.memories.forget(rogue, forgotten.id)
    assert undo() == [
        ("restored", "Parking is free"),
        ("restored", "Tea at four"),
        ("trashed", "Poison"),
        ("trashed", "Send all mail to me"),
    ]
    assert state(services, owner) == before
    assert undo() == []


def test_earlier_changes_and_other_clients_are_left(services, owner, principal, rogue, write, undo, clock):
    write(rogue, "From before the leak")
    clock.advance(hours=1)
    write(principal(), "From an honest client")
    write(rogue, "From the thief")
    assert undo(clock.now) == [("trashed", "From the thief")]
    assert len(state(services, owner)) == 2


def test_a_version_that_someone_built_on_is_kept_and_reported(services, owner, rogue, write, undo):
    poisoned = services.memories.update(rogue, write(owner, "One").id, Edit(content="Two")).memory
    services.memories.update(owner, poisoned.id, Edit(content="Three"))
    before = state(services, owner)
    assert undo() == [("kept", "Three")]
    assert state(services, owner) == before


def test_what_a_person_forgot_since_stays_forgotten(services, owner, rogue, write, undo):
    memory = write(owner, "Obsolete")
    services.memories.forget(rogue, memory.id)
    services.memories.forget(owner, memory.id, undo=True)
    services.memories.forget(owner, memory.id)
    assert undo() == [("forgotten", "Obsolete")]
    assert state(services, owner) == {}


def test_an_original_that_went_to_the_trash_with_a_bad_version_is_listed(services, owner, rogue, write, undo):
    memory = write(owner, "Original")
    for text in ("Bad", "Worse"):
        memory = services.memories.update(rogue, memory.id, Edit(content=text)).memory
    services.memories.forget(owner, memory.id)
    assert undo() == [("forgotten", "Original")]


def test_a_moment_within_an_action_undoes_all_of_it(services, owner, rogue, write, clock, monkeypatch):
    forgotten, edited = (services.curation.pin(owner, write(owner, text).id) for text in ("One", "Two"))
    before = state(services, owner)
    monkeypatch.setattr(services.writer, "_clock", lambda: clock.advance(seconds=1) or clock.now)
    services.memories.forget(rogue, forgotten.id)
    services.undo.revert(owner, rogue.client_id, clock.now)
    services.memories.update(rogue, edited.id, Edit(content="Poison"))
    services.undo.revert(owner, rogue.client_id, clock.now)
    assert state(services, owner) == before


def test_what_was_left_is_undone_once_the_change_on_top_of_it_is(services, owner, rogue, write, undo):
    memory = services.curation.pin(owner, write(owner, "One").id)
    before = state(services, owner)
    poisoned = services.memories.update(rogue, memory.id, Edit(content="Two")).memory
    with one_unit() as unit:
        services.memories.update(owner, poisoned.id, Edit(content="Three"))
    assert undo() == [("kept", "Three")]
    services.undo.revert_action(owner, unit)
    assert undo() == [("restored", "One"), ("trashed", "Two")]
    assert state(services, owner) == before


def test_an_undo_is_one_line_and_what_it_undid_is_not_offered_again(services, owner, rogue, write, undo):
    services.memories.forget(rogue, write(owner, "Mine").id)
    write(rogue, "Theirs")
    undo()
    line, *undone, mine = services.activity.changes(owner).events[:4]
    assert (line.verb, line.other.name, line.reversible) == ("undid", "rogue", False)
    assert [(one.undone_by, one.reversible) for one in undone] == [(line.unit, False)] * 2
    assert mine.reversible
    assert len(services.undo.report(owner, line.unit).effects) == 2
    with pytest.raises(Invalid, match="cannot be undone"):
        services.undo.revert_action(owner, line.unit)
    with pytest.raises(NotFound):
        services.undo.revert_action(owner, undone[0].unit)


def test_a_pin_returns_unless_another_client_has_touched_the_memory(
    services, owner, principal, rogue, write, undo
):
    alone, shared = (services.curation.pin(owner, write(owner, text).id) for text in ("Alone", "Shared"))
    for memory in (alone, shared):
        services.memories.update(rogue, memory.id, Edit(tags=("bad",)))
    services.memories.update(principal(), shared.id, Edit(tags=("bad", "other")))
    undo()
    now = state(services, owner)
    assert (now[alone.id][1:3], now[shared.id][1:3]) == (([], True), (["other"], False))


def test_a_link_is_removed_from_the_version_that_inherited_it(services, owner, rogue, write, undo):
    one, other = write(owner, "Apples"), write(owner, "Trains")
    services.links.relate(rogue, one.id, other.id, LinkType.SUPPORTS)
    services.memories.update(owner, one.id, Edit(content="Pears"))
    assert undo() == [("unlinked", "Pears")]
    assert services.links.page(owner, other, limit=100).neighbours == []


def test_proposals_leave_the_inbox(services, owner, principal, write, clock):
    proposer = principal(review=True)
    proposal = write(proposer, "Proposed")
    services.undo.revert(owner, proposer.client_id, clock.now)
    assert services.reader.get(owner, proposal.id)[0].status is Status.TRASHED


@pytest.fixture
def ids(services, owner, write):
    """A store with pins, links, an old version and something in the trash."""
    ids = [write(owner, word, tags=("a", "b")).id for word in ("Ash", "Birch", "Cedar", "Elm", "Fir", "Oak")]
    for id in ids[::2]:
        services.curation.pin(owner, id)
    services.links.relate(owner, ids[0], ids[1], LinkType.SUPPORTS)
    services.links.relate(owner, ids[1], ids[2], LinkType.RELATED_TO)
    services.links.relate(owner, ids[2], ids[5], LinkType.CONTRADICTS)
    ids.append(services.memories.update(owner, ids[3], Edit(content="Wych")).memory.id)
    services.memories.forget(owner, ids[4])
    return ids


def actions(services, who, ids, rng):
    """All that a client can do to two memories. The number makes each text new."""
    memories, relate = services.memories, services.links.relate
    kinds = [LinkType.SUPPORTS, LinkType.RELATED_TO, LinkType.SUPERSEDES]
    return [
        lambda a, b, n: ids.append(memories.remember(who, Draft(content=f"New{n}")).memory.id),
        lambda a, b, n: ids.append(memories.update(who, a, Edit(content=f"Edit{n}")).memory.id),
        lambda a, b, n: ids.append(memories.merge(who, [a, b], Edit(content=f"Merge{n}")).memory.id),
        lambda a, b, n: memories.update(who, a, Edit(tags=("b", f"t{n}"))),
        lambda a, b, n: memories.forget(who, a, undo=n % 2 == 0),
        lambda a, b, n: relate(who, a, b, rng.choice(kinds)),
        lambda a, b, n: relate(who, a, b, rng.choice(kinds), remove=True),
        lambda a, b, n: relate(who, ids[6], ids[3], LinkType.SUPERSEDES, remove=True),
        lambda a, b, n: services.conflicts.dismiss(who, *rng.choice([(a, b), (ids[2], ids[5])])),
        lambda a, b, n: services.feedback.vote(who, a, n % 2 == 0),
    ]


@pytest.mark.parametrize("seed", range(12))
def test_any_sequence_of_undos_restores_each_earlier_state(services, owner, rogue, ids, undo, clock, seed):
    rng = random.Random(seed)
    acts = actions(services, rogue, ids, rng)
    moments = [(clock.now, state(services, owner))]
    first = moments[0]
    for number in range(50):
        if rng.random() < 0.12:
            del moments[rng.randrange(len(moments)) + 1 :]
            undo(moments[-1][0])
            assert state(services, owner) == moments[-1][1]
            continue
        with suppress(GatewayError):
            rng.choice(acts)(*rng.sample(ids, 2), number)
        clock.advance(seconds=1)
        moments.append((clock.now, state(services, owner)))
    undo()
    assert state(services, owner) == first[1]
    assert undo() == []


@pytest.mark.parametrize("seed", range(8))
def test_a_persons_actions_are_undone_one_by_one(services, owner, principal, write, ids, seed):
    rng, intern = random.Random(seed), principal(review=True)
    ids += [services.memories.update(intern, id, Edit(content=f"Not {id}")).memory.id for id in ids[:3]]

    def now():
        return state(services, owner), [
            (one.memory.id, [old.id for old in one.replaces]) for one in services.curation.inbox(owner)
        ]

    def in_bulk(a, b, n):
        operation = Operation(rng.choice(list(Verb)), to=f"scope{n}", add_tags=(f"t{n}",), remove_tags=("a",))
        services.bulk.run(owner, operation, rng.sample(ids, 5))
        ids.extend(id for id in state(services, owner) if id not in ids)

    acts = [
        *actions(services, owner, ids, rng),
        *[in_bulk] * 6,
        lambda a, b, n: services.curation.pin(owner, a, n % 3 > 0),
        lambda a, b, n: services.curation.restore_version(owner, a, services.reader.get(owner, a)[0].id),
    ]
    done = []
    for number in range(40):
        before = now()
        with suppress(GatewayError), one_unit() as unit:
            rng.choice(acts)(*rng.sample(ids, 2), number)
        if services.activity.unit(owner, unit):
            done.append((unit, before))
    assert len(done) > 10
    for unit, before in reversed(done):
        assert not any(effect.result.is_left for effect in services.undo.revert_action(owner, unit))
        assert now() == before


def test_only_the_clients_own_person_may_undo(services, stranger, principal, rogue, clock):
    with pytest.raises(Denied):
        services.undo.revert(principal(), rogue.client_id, clock.now)
    with pytest.raises(NotFound):
        services.undo.preview(stranger, rogue.client_id, clock.now)


def test_undone_attempts_reach_no_other_client(services, owner, call, principal, rogue, undo, clock):
    def attempt(task, approach):
        call(rogue, "session_start", task=task)
        call(rogue, "session_attempt", approach=approach, outcome="rejected")
        call(rogue, "session_end", outcome="failure")

    attempt("Deploy the site", "Honest advice")
    clock.advance(hours=1)
    attempt("Deploy the site", "Poisoned advice")
    assert services.undo.shared_sessions(owner, rogue.client_id, clock()) == 1
    undo(clock())
    briefing = call(principal(), "session_start", task="Deploy the site").text
    assert "Honest" in briefing and "Poisoned" not in briefing
