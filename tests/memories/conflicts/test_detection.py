"""A changed fact, from the write that changes it to the call that settles it, with the real model."""

import pytest

from gateway.accounts import policy
from gateway.domain.records import Draft
from tests.support.embedding import model  # noqa: F401

BERLIN, LISBON = "Lives in Berlin, in Neukölln.", "Moved to Lisbon in October."
OTHERS = ("Allergic to penicillin.", "Plays the cello.", "Has a cat called Miso.", "Prefers green tea.")
WHERE = "Where do I live?"


@pytest.fixture
def services(open_with, model):  # noqa: F811
    with open_with(embedding_model=model) as services:
        yield services


@pytest.fixture
def berlin(call, me, clock):
    id = call(me, "remember", content=BERLIN).id
    for content in OTHERS:
        call(me, "remember", content=content)
    clock.advance(days=1)
    return id


def labels(reply):
    return {
        one["id"]: one["maybe_replaced_by"] for one in reply.blocks if "maybe_replaced_by" in one.attributes
    }


def test_a_change_is_shown_ranked_and_listed_until_its_call_settles_it(services, call, me, berlin):
    written = call(me, "remember", content=LISBON)
    lisbon = written.id
    assert written.ids[1] == berlin
    assert f'relate(id="{lisbon}", target="{berlin}", type="supersedes")' in written.outside
    assert services.search.backlog() == 0

    assert call(me, "recall", query=WHERE).ids[:2] == [lisbon, berlin]
    for reply in (
        call(me, "recall", query=WHERE),
        call(me, "get_context"),
        call(me, "review", topic="conflicts"),
    ):
        assert labels(reply)[berlin] == lisbon
        assert reply.ids.index(lisbon) < reply.ids.index(berlin)
    assert (berlin, lisbon) in [(one.old.id, one.new.id) for one in services.conflicts.open(me)]

    call(me, "relate", id=lisbon, target=berlin, type="supersedes")
    reply = call(me, "recall", query=WHERE)
    assert reply.id == lisbon
    assert berlin not in reply


def test_the_old_value_typed_as_a_keyword_comes_first_and_names_the_new(call, me, berlin):
    lisbon = call(me, "remember", content=LISBON).id
    reply = call(me, "recall", query="Neukölln")
    assert (reply.ids[:2], labels(reply)[berlin]) == ([berlin, lisbon], lisbon)


def test_a_pair_said_to_hold_is_left_alone(call, me, berlin):
    lisbon = call(me, "remember", content=LISBON).id
    call(me, "relate", id=lisbon, target=berlin, type="contradicts", remove=True)
    assert berlin not in labels(call(me, "recall", query=WHERE))
    assert berlin not in call(me, "review", topic="conflicts")


def test_a_backdated_write_is_the_one_that_is_replaced(call, me):
    lisbon = call(me, "remember", content=LISBON).id
    written = call(me, "remember", content=BERLIN, occurred_at="2020")
    assert labels(written) == {written.id: lisbon}
    assert f'relate(id="{lisbon}", target="{written.id}", type="supersedes")' in written.outside


def test_retitling_the_older_does_not_make_it_the_newer(call, me, berlin, clock):
    lisbon = call(me, "remember", content=LISBON).id
    clock.advance(days=1)
    retitled = call(me, "update", id=berlin, title="Home").id
    assert call(me, "recall", query=WHERE).ids[:2] == [lisbon, retitled]
    briefing = call(me, "get_context")
    assert briefing.ids.index(lisbon) < briefing.ids.index(retitled)
    assert f'relate(id="{lisbon}", target="{retitled}", type="supersedes")' in call(
        me, "review", topic="conflicts"
    )


@pytest.mark.parametrize(
    "other",
    [
        {"content": "My sister has moved to Porto."},
        {"content": "Lives in Porto.", "valid_until": "2026-10-11"},
        {"content": "Move to Lisbon.", "type": "todo"},
        {"content": LISBON, "scope": "projects/novel"},
    ],
)
def test_another_person_a_trip_a_plan_or_another_scope_replaces_nothing(call, me, berlin, other):
    assert f'target="{berlin}"' not in call(me, "remember", **other)
    assert berlin not in labels(call(me, "recall", query=WHERE))


def test_a_replacement_that_may_not_be_read_is_never_named(call, me, principal, berlin):
    proposal = call(principal(review=True), "remember", content=LISBON)
    assert "relate(" not in proposal
    for reply in (call(me, "recall", query=WHERE), call(me, "get_context"), call(me, "get", id=berlin)):
        assert proposal.id not in reply


def test_a_filter_keeps_the_newer_out_but_the_older_still_names_it(call, me, berlin):
    lisbon = call(me, "remember", content=LISBON, type="note").id
    reply = call(me, "recall", query=WHERE, type="fact")
    assert (lisbon in reply.ids, labels(reply)[berlin]) == (False, lisbon)


def test_absorb_compares_by_meaning_and_takes_a_type_and_a_date(call, me, berlin):
    dry = call(me, "absorb", facts=[LISBON], dry_run=True)
    assert f"It may replace {berlin}." in dry
    assert "relate(" not in dry
    reply = call(me, "absorb", facts=[LISBON, "Bakes rye bread."], type="note", occurred_at="2026-10-06")
    assert f'relate(id="{reply.id}", target="{berlin}", type="supersedes")' in reply.outside
    assert (reply.blocks[0]["type"], reply.blocks[0]["occurred_at"]) == ("note", "2026-10-06")


def test_facts_of_one_call_are_compared_by_meaning(call, me):
    reply = call(me, "absorb", facts=[BERLIN, *OTHERS, LISBON])
    assert labels(reply)[reply.ids[0]] == reply.ids[5]


def test_what_arrived_without_a_comparison_gets_one_in_the_background(services, owner, call):
    drafts = [Draft(content=content) for content in (BERLIN, *OTHERS, LISBON)]
    with services.core.db.write() as tx:
        ids = [
            services.writer.add(tx, owner, policy.authorize_and_redact(owner, draft, services.core.cleaner))
            for draft in drafts
        ]
    assert services.detector.step() == 0  # They have no vectors yet.
    assert not labels(call(owner, "recall", query=WHERE))
    assert [services.detector.step(), services.detector.step()] == [6, 0]
    assert labels(call(owner, "recall", query=WHERE))[ids[0]] == ids[-1]
