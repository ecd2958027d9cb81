from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway.domain.records import LinkType, new_id
from gateway.learning.guides.records import Manual, TrackRecord
from tests.support.secrets import github_token


@pytest.fixture
def laptop(principal):
    return principal("laptop")


@pytest.fixture
def practice(call, laptop):
    def practice(guide="Release checklist", outcome="success", by=laptop, **arguments):
        return call(by, "guide_practice", guide=guide, outcome=outcome, **arguments)

    return practice


@pytest.fixture
def guides(services, owner):
    return lambda: services.guides.every(owner)


def test_practice_makes_the_guide_and_keeps_its_record(practice, guides):
    first = practice(
        category="ops", learnings=["Tag first."], pitfalls="Tags, unless annotated, are skipped."
    )
    assert "Created" in first.outside
    assert practice("release-checklist", "failure").id == first.id
    last = practice(first.id.lower(), "partial", anti_patterns=["Publishing by hand."])
    (guide,) = guides()
    assert (guide.name, guide.category, guide.record) == ("Release checklist", "ops", TrackRecord(1, 1, 1))
    assert guide.manual.lists == (
        ("Tag first.",),
        ("Tags, unless annotated, are skipped.",),
        ("Publishing by hand.",),
    )
    assert (last.id, last.blocks[0]["success_rate"]) == (guide.memory.id, "50%")


def test_a_known_learning_makes_no_new_version_and_a_secret_is_redacted(practice, guides):
    secret = github_token()
    first = practice(learnings=[f"Publish with {secret}"])
    assert "Redacted before storing" in first.outside
    assert practice(learnings=[f"publish with {secret}."]).id == first.id
    assert secret not in guides()[0].memory.content


def test_a_guide_is_found_updated_merged_and_forgotten_as_a_memory(call, laptop, practice, guides):
    written = call(laptop, "remember", type="guide", title="Backups", content="Copy the database nightly.").id
    practice("backups", learnings=["Test a restore."])
    current = call(laptop, "recall", query="restore the database", type="guide").id
    assert guides()[0].manual == Manual("Copy the database nightly.", ("Test a restore.",))
    updated = call(laptop, "update", id=current, title="Database backups").id
    other = practice("Snapshots", "failure").id
    merged = call(
        laptop, "remember", content="Snapshot, then copy.", title="Both", supersedes=[updated, other]
    ).id
    assert practice(written).id == merged
    assert [guide.record for guide in guides()] == [TrackRecord(2, 0, 1)]
    call(laptop, "forget", id=merged)
    assert guides() == []
    assert "trash" in practice(merged)


def test_a_name_is_looked_for_from_the_scope_outwards(practice):
    heron, basalt = practice(scope="projects/heron").id, practice(scope="projects/basalt").id
    assert heron != basalt
    assert practice(scope="projects/heron/api").id == heron
    unclear = practice()
    assert unclear.failed
    assert heron in unclear
    shared = practice(scope="global").id
    assert [practice().id, practice(scope="work").id, practice(scope="projects/heron").id] == [
        shared,
        shared,
        heron,
    ]


def test_racing_learnings_all_reach_one_guide(practice, guides):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: practice(learnings=[f"Step {number}."]).id, range(8)))
    (guide,) = guides()
    assert (len(guide.manual.learnings), guide.record.uses) == (8, 8)


def test_distilling_adds_a_learning_and_links_both_ways(services, call, laptop, practice, guides):
    lesson = call(
        laptop, "remember", content="Vacuum after a purge.", type="lesson", scope="projects/heron"
    ).id
    first = call(laptop, "guide_distill", id=lesson, guide="SQLite").id
    assert call(laptop, "guide_distill", id=lesson, guide="sqlite").id == first
    call(laptop, "guide_distill", id=lesson, guide="SQLite", learning="Free pages keep old text.")
    (guide,) = guides()
    assert guide.manual.learnings == ("Vacuum after a purge.", "Free pages keep old text.")
    assert (guide.memory.scope, guide.record.uses) == ("projects/heron", 0)
    links = {
        (one.memory.id, one.link.type, one.outgoing)
        for one in services.links.page(laptop, guide.memory, limit=100).neighbours
    }
    assert links == {(lesson, LinkType.REFERENCES, True), (lesson, LinkType.SUPPORTS, False)}


def test_bad_calls_say_why_and_change_nothing(call, laptop, practice, guides):
    fact = call(laptop, "remember", content="long " * 1000).id
    replies = {
        "empty": practice(" "),
        "No memory": practice(new_id()),
        "not a guide": practice(fact),
        "4 kB": practice(learnings=["x" * 5000]),
        "limit of 100": practice(learnings=list(map(str, range(101)))),
        "as learning": call(laptop, "guide_distill", id=fact, guide="Long"),
    }
    assert [cause for cause, reply in replies.items() if not (reply.failed and cause in reply)] == []
    assert guides() == []


def test_a_guide_outside_the_grant_is_neither_seen_nor_changed(principal, practice, guides):
    hidden = practice(scope="private", learnings=["Hidden."]).id
    limited = principal(scopes=("work",))
    assert "No memory" in practice(hidden, by=limited)
    assert practice(by=limited, scope="private").failed
    own = practice(by=limited)
    assert (own.blocks[0]["scope"], "Hidden" in own) == ("work", False)
    assert [guide.record.uses for guide in guides()] == [1, 1]


def test_a_client_under_review_only_proposes(services, owner, principal, practice, guides):
    practice()
    reviewed = principal(review=True)
    assert practice(by=reviewed, outcome="failure").failed
    practice(by=reviewed, outcome="failure", learnings=["One."])
    proposal = practice(by=reviewed, outcome="failure", learnings=["Two."])
    assert proposal.blocks[0]["status"] == "pending"
    assert (guides()[0].manual.learnings, guides()[0].record) == ((), TrackRecord(1, 0, 0))
    services.curation.approve(owner, proposal.id)
    (guide,) = guides()
    assert (guide.manual.learnings, guide.record) == (("One.", "Two."), TrackRecord(1, 0, 2))
