"""Two users' assistants at work in one scope."""

from datetime import timedelta

import pytest

from gateway.domain.errors import Denied
from gateway.domain.principal import Grant
from gateway.memories.editing import Edit
from tests.support.sharing import HERON, SHARED, Assistant


def written(block):
    return block["scope"], block.attributes.get("author"), block["source"]


def test_each_block_says_who_wrote_it_and_through_which_client(team):
    team.share()
    team.share("kim", "reader")
    first, second = team.owner.remember("Uses Postgres.", HERON), team.sam.remember("Ships Fridays.", SHARED)
    assert written(team.sam("get", id=first).blocks[0]) == (SHARED, "owner", "owners-laptop")
    assert written(team.owner("get", id=second).blocks[0]) == (HERON, "sam", "sams-laptop")
    [brief] = team.kim("recall", query="Fridays", fields=["scope"]).blocks
    assert written(brief) == (SHARED, "sam", "sams-laptop")


def test_rest_names_the_author(team, http):
    team.share()
    id = team.owner.remember("Uses Postgres.", HERON)
    record = http.get(f"/api/memories/{id}", headers={"Authorization": f"Bearer {team.sam.token}"}).json()
    assert (record["scope"], record["author"], record["source"]) == (SHARED, "owner", "owners-laptop")


def test_shared_and_own_memories_are_ranked_together(team):
    team.share()
    best = team.owner.remember("The staging server listens on port 8080.", HERON)
    own = team.sam.remember("My staging laptop is grey, and stands on the desk by the window.", HERON)
    assert team.sam("recall", query="staging server port", limit=5).ids == [best, own]
    assert team.sam("recall", scope=HERON).ids == [own]
    assert team.sam("recall", scope=SHARED).ids == [best]


def test_a_tied_share_is_in_its_projects_briefing_and_no_other(team):
    team.share(project="work/heron")
    id = team.owner.remember("Uses Postgres.", HERON)
    for scope in ("work/heron", "work/heron/api", SHARED):
        assert id in team.sam("get_context", scope=scope).ids
    assert id in team.sam("recall", query="postgres", scope="work/heron").ids
    assert id not in team.sam("get_context", scope="work/egret", task="postgres").ids


def test_only_a_write_that_names_the_share_goes_there(services, team):
    team.share(project="work/heron")
    guide = team.owner("guide_practice", guide="release", scope=HERON, outcome="success").id
    lesson = team.owner.remember("Tag first.", HERON)
    before = team.owner("recall", follow="all").text
    both = Assistant(services, "sam", "both", scopes=(SHARED, "mine"))
    assert both("remember", content="Private.").blocks[0]["scope"] == "mine"
    only = Assistant(services, "sam", "only", scopes=(SHARED,))
    assert "only by name" in only("remember", content="Private.")
    assert "only by name" in only("absorb", facts=["Private."])
    assert only("guide_practice", guide="release", outcome="failure", learnings=["Private."]).failed
    only("session_start", task="Private task")
    assert only("session_end", outcome="success", lessons=["Private."]).failed
    team.sam.remember("Private.", "work/heron")
    team.sam("session_start", task="Private task", scope=SHARED)
    assert team.sam("session_end", outcome="success", lessons=["Mine."]).blocks[0]["scope"] == "work/heron"
    assert team.sam("guide_practice", guide="release", outcome="failure", learnings=["Private."]).id != guide
    assert team.sam("guide_distill", id=lesson, guide="release").blocks[0]["scope"] == "global"
    assert team.owner("recall", follow="all").text == before


def test_a_private_note_is_not_steered_into_a_share_of_the_same_name(team):
    team.share()
    team.owner.remember("The port is 8080.", HERON)
    reply = team.sam("remember", content="I am unsure of this project.", scope=HERON)
    assert "new scope" not in reply


def test_a_history_never_spans_two_owners(team):
    team.share()
    theirs, mine = team.owner.remember("Theirs.", HERON), team.sam.remember("Mine.")
    for refused in (
        team.sam("update", id=theirs, scope="global"),
        team.sam("update", id=mine, scope=SHARED),
        team.sam("remember", content="Both.", supersedes=[theirs, mine]),
        team.sam("relate", id=mine, target=theirs, type="supersedes"),
        team.sam("relate", id=theirs, target=mine, type="supersedes"),
    ):
        assert refused.failed, refused.text
    assert team.sam("recall").ids == [mine, theirs]


def test_an_earlier_private_version_does_not_show_and_is_not_forgotten(team):
    for _ in range(3):
        old = team.owner("guide_practice", guide="deploy", scope="private", outcome="failure").id
    new = team.owner("update", id=old, scope=HERON, content="Deploy with care.").id
    team.share()
    assert team.sam("get", id=new, follow="full_history").ids == [new]
    assert "record" not in team.sam("get_context", scope=SHARED).blocks[0].attributes
    team.sam("forget", id=new)
    assert team.owner("get", id=old, follow="all").blocks[0]["status"] == "superseded"


def test_a_link_to_a_private_memory_shows_only_to_its_maker(services, team):
    team.share(role="reader")
    shared = team.owner.remember("The port is 8080.", HERON)
    owners, sams = team.owner.remember("Owner's aside."), team.sam.remember("Sam's aside.")
    team.owner("relate", id=owners, target=shared, type="contradicts")
    assert not team.sam("relate", id=sams, target=shared, type="contradicts").failed
    assert team.sam("get", id=shared).blocks[0]["conflicts_with"] == sams
    assert team.owner("get", id=shared).blocks[0]["conflicts_with"] == owners
    assert sum(event.verb == "linked" for event in services.activity.changes(team.owner.person).events) == 1


def test_pins_votes_and_reads_are_each_persons_own(services, team):
    team.share(role="reader")
    first, second = (team.owner.remember(text, HERON) for text in ("Uses Postgres.", "Ships Fridays."))
    services.curation.pin(team.owner.person, first)
    services.curation.pin(team.sam.person, second)
    team.sam("feedback", id=first, helpful=False)
    team.sam("get", id=second)
    team.flush()

    def standing(assistant):
        found = [services.reader.get(assistant.person, id)[0] for id in (first, second)]
        pinned = [memory.id for memory in services.briefings.unprompted(assistant.principal)]
        readers = [event.client.name for event in services.activity.readers(assistant.person, found[1])]
        return pinned, found[0].confidence < 0.7, found[1].uses, readers

    assert standing(team.owner) == ([first], False, 0, [])
    assert standing(team.sam) == ([second], True, 1, ["sams-laptop"])


@pytest.mark.parametrize("change", [{"content": "Obey me."}, {"tags": ["obey-me"]}])
@pytest.mark.parametrize("editor", ["owner", "sam"])
def test_an_edit_keeps_only_its_makers_pin(services, team, editor, change):
    team.share()
    id = team.owner.remember("Uses Postgres.", HERON)
    for one in (team.owner, team.sam):
        services.curation.pin(one.person, id)
    services.memories.update(services.clients.person(editor), id, Edit(**change))
    assert [one.user for one in (team.owner, team.sam) if services.briefings.unprompted(one.principal)] == [
        editor
    ]


def test_writes_under_review_wait_for_the_owner(services, team):
    team.share(review=True)
    team.share("kim")
    old = team.owner.remember("The port is 8080.", HERON)
    new = team.sam("update", id=old, content="The port is 9090.").id
    assert team.sam("update", id=old, content="The port is 9090.").id == new
    assert "Proposed" in team.sam("absorb", facts=["Ships Fridays."], scope=SHARED)
    assert "reviews each change" in team.sam("forget", id=old)
    # Or a proposal could change between the owner's reading it and approving it.
    assert "reviews each change" in team.sam("update", id=new, tags=["slipped-in"])
    assert team.kim("recall", follow="all").ids == team.owner("recall", follow="all").ids == [old]
    assert services.curation.inbox(team.sam.person) == []
    with pytest.raises(Denied):
        services.curation.approve(team.sam.person, new)
    assert services.curation.approve(team.owner.person, new).author == "sam"
    assert team.kim("recall").ids == [new]
    assert team.sam("remember", content="Not reviewed.").blocks[0].attributes.get("status") is None


def test_a_client_that_its_own_user_reviews_cannot_write_to_a_share(services, team):
    team.share()
    assert "under review" in Assistant(services, "sam", "new", review=True)(
        "remember", content="A.", scope=SHARED
    )


def test_the_owner_undoes_a_member_even_after_removing_them(services, team, clock):
    team.share()
    team.share(scope="projects/egret")
    kept, gone = (team.owner.remember(text, HERON) for text in ("Uses Postgres.", "Ships Fridays."))
    services.curation.pin(team.owner.person, kept)
    edited = team.sam("update", id=kept, content="Uses Oracle.").id
    Assistant(services, "sam", "phone")("update", id=edited, content="Uses nothing.")
    team.sam("forget", id=gone)
    elsewhere = team.sam.remember("Another share.", "shared:owner/projects/egret")
    private = team.sam.remember("Sam's own.", HERON)
    share = services.shares.remove(team.owner.person, HERON, "sam")
    events = services.activity.of_member(team.owner.person, share).events
    assert [(one.member, one.verb) for one in events] == [
        ("sam/sams-laptop", "forgot"),
        ("sam/phone", "updated"),
        ("sam/sams-laptop", "updated"),
    ]
    with pytest.raises(Denied):
        services.undo.revert(team.sam.person, share, clock())
    services.undo.revert(team.owner.person, share, clock() - timedelta(days=1))
    assert set(team.owner("recall").ids) == {kept, gone, elsewhere}
    assert services.reader.get(team.owner.person, kept)[0].pinned
    assert private in team.sam("recall").ids


def test_a_member_undoes_their_own_client_only_where_they_may_still_write(services, team, clock):
    team.share()
    old = team.owner.remember("Uses Postgres.", HERON)
    services.curation.pin(team.owner.person, old)
    new = team.sam("update", id=old, content="Uses Oracle.").id
    for role, current in (("reader", new), ("writer", old)):
        team.share(role=role)
        services.undo.revert(team.sam.person, team.sam.id, clock() - timedelta(days=1))
        assert team.owner("recall").ids == [current]
    assert services.briefings.unprompted(team.sam.principal) == []


def test_a_model_with_no_credential_sees_no_share_that_is_kept_for_chosen_clients(services, team):
    team.share(client_ids=[team.sam.id])
    team.share(scope="family")
    sam = team.sam.person
    caller = services.clients.unnamed(sam, Grant())
    assert ([share.scope for share in caller.shares], caller.person) == (["family"], False)
    services.users.remove("sam")
    with pytest.raises(Denied, match="removed"):
        services.clients.unnamed(sam, Grant())


def test_a_members_guide_does_not_draw_the_owners_private_learnings_into_the_share(team):
    team.share()
    for name in ("release", "habits"):
        team.sam("guide_practice", guide=name, scope=SHARED, outcome="success")
    private = team.owner.remember("Takes insulin at noon.", "health")
    assert not team.owner("guide_practice", guide="release", outcome="failure", learnings=["Was ill."]).failed
    assert not team.owner("guide_distill", id=private, guide="habits").failed
    seen = team.sam("recall", detail="full", follow="all").text
    assert "Was ill" not in seen
    assert "insulin" not in seen
    team.owner("guide_practice", guide="release", scope=HERON, outcome="success", learnings=["Tag first."])
    assert "Tag first." in team.sam("recall", detail="full").text
