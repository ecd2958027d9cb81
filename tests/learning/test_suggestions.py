import re

import pytest

TWINS = (
    "Releases are signed with the hardware key.",
    "All releases are signed with the office hardware key.",
)


@pytest.fixture
def offered(services, me):
    return lambda: {one.kind: one for one in reversed(services.suggestions.list(me, 100))}


@pytest.fixture
def answer(call, me, offered):
    return lambda kind, accept: call(me, "suggestion_respond", id=offered()[kind].id, accept=accept)


def test_accepting_a_merge_keeps_the_fuller_text_and_all_tags(call, me, keep, offered, answer):
    keep(TWINS[1], tags=["a"]), keep(TWINS[0], tags=["b"])
    merged = answer("merge", True)
    assert (merged.bodies, merged.blocks[0]["tags"]) == ([TWINS[1]], "a, b")
    assert call(me, "recall").ids == merged.ids
    assert not offered()


def test_a_merge_loses_no_words_when_neither_covers_the_other(keep, answer):
    texts = [
        f"Signed releases leave the office build machine after a manual {end}." for end in ("audit", "check")
    ]
    keep(texts[0], type="note"), keep(texts[1], type="note")
    assert sorted(answer("merge", True).bodies[0].split("\n\n")) == texts


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"content": "Releases are signed by the key."}, {"content": "Releases are not signed by the key."}),
        (
            {"content": "Alice reviews every signed release build note."},
            {"content": "Bob reviews every signed release build note."},
        ),
        ({"content": "Alice reports to Bob."}, {"content": "Bob reports to Alice."}),
        ({"content": TWINS[0]}, {"content": TWINS[1], "scope": "work"}),
        ({"content": TWINS[0], "occurred_at": "2024"}, {"content": TWINS[0], "occurred_at": "2025"}),
    ],
)
def test_different_facts_are_not_offered_as_duplicates(keep, offered, one, other):
    keep(**one), keep(**other)
    assert not offered()


def test_recurring_lessons_are_distilled_into_one_guide(keep, offered, answer):
    lessons = [
        f"Database migrations {rest}" for rest in ("need a lock.", "want a backup first.", "should be tiny.")
    ]
    for lesson in lessons:
        keep(lesson, type="lesson")
    guide = answer("distil", True).blocks[0]
    assert guide["type"] == "guide" and guide["title"] == "Database migrations need a lock"
    assert all(lesson in guide.body for lesson in lessons)
    assert not offered()


@pytest.mark.parametrize("elsewhere", ["global", "projects/other"])
def test_distilling_moves_no_text_to_another_scope(call, me, keep, answer, elsewhere):
    call(me, "guide_practice", guide="Database migrations need a lock", outcome="success", scope=elsewhere)
    for rest in ("a lock.", "backups first.", "quiet hours."):
        keep(f"Database migrations need {rest}", type="lesson", scope="projects/private")
    guide = answer("distil", True).blocks[0]
    assert (guide["title"], guide["scope"]) == ("Database migrations need a lock", "projects/private")


def test_a_pattern_that_is_read_often_joins_the_guide_on_its_subject(services, call, me, keep, answer):
    call(me, "guide_practice", guide="Retries", outcome="success")
    pattern = keep("Add jitter to retries.", type="pattern")
    for _ in range(5):
        call(me, "get", id=pattern)
    services.usage.flush()
    guide = answer("distil", True).blocks[0]
    assert guide["title"] == "Retries" and "jitter" in guide.body


def test_a_dismissal_outlasts_new_versions(call, me, offered, answer):
    for _ in range(3):
        call(me, "guide_practice", guide="Hotfix", outcome="failure")
    assert "failed in 3 of 3" in offered()["refine"].message
    answer("refine", False)
    call(me, "guide_practice", guide="Hotfix", outcome="failure", learnings=["Still bad."])
    assert not offered()


def test_only_the_stale_is_archived_and_it_can_come_back(
    services, owner, call, me, keep, offered, answer, clock
):
    stale = keep("The lift is broken.", type="warning")
    keep("Prefers tea.", type="preference")
    services.curation.pin(owner, keep("Ola keeps bees."))
    clock.advance(days=50)
    assert not offered()
    clock.advance(days=900)
    assert answer("archive", True).blocks[0]["status"] == "trashed"
    assert not offered()
    assert call(me, "forget", id=stale, undo=True).id == stale


def test_a_kind_that_is_dismissed_is_offered_less(services, me, keep, answer, clock):
    for number in range(12):
        keep(f"Trivia{number}")
    clock.advance(days=400)
    counts = []
    for _ in range(6):
        counts.append(len(services.suggestions.list(me)))
        answer("archive", False)
    assert counts == [5, 4, 3, 2, 1, 1]
    clock.advance(days=2)
    assert services.suggestions.nudge(me) is None


def test_one_rides_on_a_write_at_most_once_a_day_and_never_twice(call, me, keep, clock):
    def nudged(content):
        return re.findall(r'suggestion_respond\(id="([^"]+)"', call(me, "remember", content=content).outside)

    keep(TWINS[0])
    (first,) = nudged(TWINS[1])
    assert not nudged("Invoices go to the finance inbox.") + nudged(
        "Invoices go to the shared finance inbox."
    )
    clock.advance(days=1)
    (second,) = nudged("Ola keeps bees.")
    clock.advance(days=1)
    assert first != second and not nudged("Tom rows.")
    assert "Merged" in call(me, "suggestion_respond", id=first, accept=True)


def test_a_suggestion_lapses_when_its_memories_change(call, me, keep, offered):
    first = keep(TWINS[0])
    keep(TWINS[1])
    id = offered()["merge"].id
    call(me, "update", id=first, content="Releases are cancelled.")
    assert "not open" in call(me, "suggestion_respond", id=id, accept=True)


def test_suggestions_stay_within_the_grant(services, stranger, principal, call, keep, offered):
    keep(TWINS[0]), keep(TWINS[1])
    id = offered()["merge"].id
    for grant in ({"scopes": ("work",)}, {"of": stranger}):
        assert not services.suggestions.list(principal(**grant))
    for grant in ({"scopes": ("work",)}, {"of": stranger}, {"review": True}, {"read_only": True}):
        assert call(principal(**grant), "suggestion_respond", id=id, accept=False).failed
    assert offered()["merge"].id == id
