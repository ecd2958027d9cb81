import pytest

from gateway.domain import limits
from gateway.domain.errors import Denied, Invalid, NotFound, Stale
from gateway.domain.records import Draft
from gateway.memories.browsing import Shelf
from gateway.memories.bulk.operations import Operation, Verb
from gateway.memories.editing import Edit
from gateway.memories.queries import Query
from tests.support.secrets import github_token


@pytest.fixture
def write(services, owner):
    return lambda text, **fields: services.memories.remember(owner, Draft(content=text, **fields)).memory


@pytest.fixture
def current(services, owner):
    return lambda: {one.content: one for one in services.reader.recall(owner, Query(limit=100)).memories}


def test_a_preview_changes_nothing_and_the_run_is_one_line_with_one_undo(services, owner, write, current):
    ids = [write(f"Note{number}").id for number in range(19)]
    services.curation.pin(owner, ids[0])
    before = current()
    preview = services.bulk.run(owner, Operation(Verb.FORGET), ids, dry_run=True)
    assert (len(preview.changed), current()) == (19, before)
    result = services.bulk.run(owner, Operation(Verb.FORGET), ids)
    line = services.activity.changes(owner).events[0]
    assert (current(), line.verb, line.more, line.unit) == ({}, "forgot", 18, result.unit)
    services.undo.revert_action(owner, result.unit)
    assert current() == before
    with pytest.raises(Invalid, match="already been undone"):
        services.undo.revert_action(owner, result.unit)


def test_a_version_that_has_been_replaced_since_it_was_chosen_is_left(
    services, owner, principal, write, current
):
    stale, fresh = write("Old"), write("Fresh")
    services.memories.update(principal(), stale.id, Edit(content="Newer"))
    result = services.bulk.run(owner, Operation(Verb.FORGET), [stale.id, fresh.id, fresh.id.lower()])
    assert ([one.id for one, _ in result.skipped], list(current())) == ([stale.id], ["Newer"])
    with pytest.raises(Stale):
        services.bulk.run_one(owner, Operation(Verb.FORGET), stale.id)


def test_renaming_keeps_sub_scopes_pins_and_dates_and_warns_of_access(
    services, owner, principal, write, current, clock
):
    principal("coder", scopes=("work/heron",))
    top = services.curation.pin(owner, write("Top", scope="work/heron").id)
    write("Below", scope="work/heron/api")
    write("Beside", scope="work/heronry")
    clock.advance(days=3)
    operation = Operation(Verb.MOVE, to="Projects/Egret", renamed="Work/Heron")
    result = services.bulk.run(owner, operation, services.browsing.matching(owner, Query(scope="work/heron")))
    assert services.reader.scopes(owner) == {"projects/egret": 1, "projects/egret/api": 1, "work/heronry": 1}
    assert (current()["Top"].pinned, current()["Top"].occurred_at) == (True, top.occurred_at)
    assert services.bulk.access_changes(owner, operation, result.changed) == [
        "The client coder will no longer see 2 of them."
    ]
    assert services.activity.unit(owner, result.unit).verb == "moved"


def test_retagging_ignores_case_and_redacts(services, owner, write, current):
    memory, token = write("Tea", tags=("Drink", "hot")), github_token()
    services.bulk.run(owner, Operation(Verb.RETAG, add_tags=(token,), remove_tags=("drink",)), [memory.id])
    hot, added = current()["Tea"].tags
    assert (hot, token in added) == ("hot", False)


def test_of_two_proposals_for_one_memory_the_second_is_skipped(services, owner, principal, write, current):
    memory = write("Rust 1.85")
    for text in ("Rust 1.86", "Rust 1.87"):
        services.memories.update(principal(review=True), memory.id, Edit(content=text))
    ids = services.browsing.matching(owner, Query(), Shelf.INBOX)
    result = services.bulk.run(owner, Operation(Verb.APPROVE), ids)
    assert (list(current()), len(result.skipped)) == (["Rust 1.87"], 1)


def test_words_select_only_what_holds_them(services, owner, write):
    volvo, _ = write("The Volvo is red"), write("The car is red")
    assert services.browsing.matching(owner, Query(text="red vol")) == [volvo.id]


def test_bad_requests_change_nothing(services, owner, stranger, principal, write, current):
    id, forget = write("Mine").id, Operation(Verb.FORGET)
    for error, who, operation, ids in [
        (Denied, principal(), forget, [id]),
        (NotFound, stranger, forget, [id]),
        (NotFound, owner, forget, [id, "nonsense"]),
        (Invalid, owner, forget, [id] * (limits.BULK + 1)),
        (Invalid, owner, Operation(Verb.MOVE, to=" "), [id]),
        (Invalid, owner, Operation(Verb.RETAG, add_tags=("",)), [id]),
    ]:
        with pytest.raises(error):
            services.bulk.run(who, operation, ids)
    assert list(current()) == ["Mine"]
