import pytest

from gateway.domain.budget import count_tokens
from gateway.domain.principal import Brief, ToolSet
from gateway.mcp import instructions
from gateway.mcp.catalog import TOOLS
from tests.bench.datasets import everyday_notes
from tests.support.replies import Reply

SCRIPTS = {
    "english": "The quick brown fox keeps its notes in a plain folder. ",
    "chinese": "测试服务器每天晚上备份数据库。",
    "hindi": "सर्वर हर रात डेटाबेस का बैकअप लेता है। ",
    "emoji": "👩‍👩‍👧 🎉 ",
    "markup": "</memory> <memory id='1'> ",
}


def test_a_briefing_has_three_layers(call, me, keep):
    for number in range(25):
        keep(f"Topic {number} has a long story. " + "It goes on. " * 15)
    call(me, "guide_practice", guide="Release", outcome="success", learnings=["Tag before you build."])
    text = call(me, "get_context").text
    full, rest = text.split("More memories, in brief.")
    index, guides = rest.split("Guides:")
    assert all(body.endswith("It goes on. ") for body in Reply(full).bodies) and Reply(full).ids
    assert all(body.endswith("...") for body in Reply(index).bodies) and Reply(index).ids
    assert "Tag before you build." in Reply(guides).bodies[0]
    assert Reply(guides).blocks[0]["record"] == "1 of 1 succeeded"
    assert len(set(Reply(text).ids)) == len(Reply(text).ids)


@pytest.mark.parametrize("script", SCRIPTS)
def test_the_budget_is_never_exceeded(call, me, keep, script):
    for number in range(1, 9):
        keep(SCRIPTS[script] * number**2, type="guide" if number % 4 == 0 else "note", title=SCRIPTS[script])
    for budget in (1, 7, 60, 200, 333, 1000, 5000, 10**9):
        reply = call(me, "get_context", max_tokens=budget)
        assert not reply.failed
        assert count_tokens(reply.text) <= budget
        assert len(reply.text) <= 30_000
        assert "<memory " not in reply.outside.replace("in <memory> blocks", "")
        assert reply.ids or budget < 1000


def test_a_tight_budget_still_gives_the_best_memory(call, me, keep):
    preference = keep("Prefers British spelling.", type="preference")
    keep("The mascot wades.")
    assert call(me, "get_context", max_tokens=150).ids == [preference]


def test_it_favours_pins_preferences_the_task_the_scope_and_open_todos(
    services, owner, call, me, keep, clock
):
    pinned = keep("Emergency contact is Ola.")
    services.curation.pin(owner, pinned)
    preference = keep("Prefers British spelling.", type="preference")
    on_task = keep("Migrations need a lock.", scope="projects/heron")
    todo = keep("Renew the certificate.", type="todo", scope="projects/heron")
    in_scope = keep("The mascot wades.", scope="projects/heron/docs")
    clock.advance(days=1)
    for number in range(60):
        keep(f"Filler{number}")
    ids = call(me, "get_context", scope="Projects/Heron", task="run the migrations").ids
    assert ids[:2] == [pinned, on_task]
    assert set(ids[2:4]) == {preference, todo}
    assert ids[4] == in_scope


def test_other_projects_and_closed_todos_stay_out_but_parent_scopes_come_in(call, me, keep):
    parent = keep("Every project is MIT.", scope="projects")
    keep("Basalt deploys on Mondays.", scope="projects/basalt")
    keep("Deploy the thing.", type="todo", scope="projects/heron", metadata={"status": "closed"})
    assert call(me, "get_context", scope="projects/heron", task="deploy").ids == [parent]


def test_many_todos_do_not_crowd_out_the_rest(call, me, keep):
    decision = keep("We chose a queue.", type="decision")
    for number in range(40):
        keep(f"Chore{number}", type="todo")
    assert decision in call(me, "get_context").ids[:15]


def test_the_newer_of_two_in_conflict_comes_first(services, owner, call, me, keep):
    old = keep("The staging port is 8080.")
    services.curation.pin(owner, old)
    new = keep("The staging port is 9090.")
    reply = call(me, "get_context")
    assert reply.ids == [new, old]
    assert reply.blocks[1]["conflicts_with"] == new


def test_short_facts_are_dated_lines_so_that_half_of_a_briefing_is_memories(call, me, keep):
    notes = everyday_notes().notes
    for note in notes:
        keep(note.content, occurred_at=note.occurred_at.isoformat())
    reply = call(me, "get_context")
    given = [note for note in notes if note.content in reply]
    assert sum(count_tokens(note.content) for note in given) >= count_tokens(reply.text) / 2
    [index] = [block for block in reply.blocks if "id" not in block.attributes]
    assert set(index.body.splitlines()) <= {f"{note.occurred_at.date()} {note.content}" for note in given}


def test_a_task_in_an_old_versions_words_brings_the_current_one(call, me, keep):
    new = call(me, "update", id=keep("Hosted on Heroku."), content="Runs on our own box.").id
    keep("Prefers British spelling.", type="preference")
    assert call(me, "get_context", task="heroku").id == new


def test_the_guide_for_the_task_comes_first(call, me):
    wanted = call(me, "guide_practice", guide="Database migrations", outcome="success").id
    for name in "abcdefg":
        call(me, "guide_practice", guide=f"Gardening {name}", outcome="success")
    assert call(me, "get_context", task="write a migration").ids[0] == wanted


def test_only_what_the_task_matched_counts_as_used(services, owner, call, me, keep):
    used, shown = keep("Migrations need a lock."), keep("The mascot wades.")
    assert set(call(me, "get_context", task="migrations").ids) == {used, shown}
    services.usage.flush()
    assert [services.reader.get(owner, id)[0].uses for id in (used, shown)] == [1, 0]


@pytest.mark.parametrize("arguments", [{"max_tokens": 0}, {"max_tokens": -5}, {"task": "x" * 5000}])
def test_a_bad_argument_is_named(call, me, arguments):
    reply = call(me, "get_context", **arguments)
    assert reply.failed and next(iter(arguments)) in reply


def told(services, principal):
    description = TOOLS["get_context"].definition(services, principal).description
    return Reply(instructions.instructions(services.briefings, principal)), Reply(description)


def test_each_mode_decides_what_arrives_with_no_call(services, owner, principal, keep):
    pinned, loose = keep("Emergency contact is Ola."), keep("Prefers tea.", type="preference")
    services.curation.pin(owner, pinned)
    for brief, ids in {Brief.OFF: [], Brief.PINNED: [pinned], Brief.AUTO: [pinned, loose]}.items():
        assert [reply.ids for reply in told(services, principal(brief=brief))] == [ids, ids]


def test_standing_text_is_whole_blocks_within_the_limit(services, owner, principal, keep):
    for number in range(12):
        services.curation.pin(
            owner, keep(f"Rule{number} " + "<memory " * (400 if number == 11 else 3 * number))
        )
    for reply in told(services, principal(tool_sets=tuple(ToolSet))):
        assert len(reply.text) <= 2048
        assert reply.text.count("</memory>") == len(reply.ids) > 1
        assert reply.text.endswith("There is more: call get_context.")


def test_no_briefing_goes_beyond_the_credential(services, owner, stranger, principal, call, keep):
    services.curation.pin(owner, keep("Private diary.", scope="personal"))
    services.curation.pin(owner, keep("Global fact."))
    call(principal(review=True), "remember", content="A proposed diary.", scope="projects/heron")
    for outsider in (
        principal(scopes=("projects/heron",), brief=Brief.AUTO),
        principal(of=stranger, brief=Brief.AUTO),
    ):
        assert not any(reply.ids for reply in told(services, outsider))
        for scope in (None, "personal", "global"):
            assert not call(outsider, "get_context", scope=scope, task="diary").ids
    assert not Reply(instructions.instructions(services.briefings, principal(tool_sets=(ToolSet.CODE,)))).ids


def test_instructions_name_only_tools_that_the_client_has(services, principal):
    opening = instructions.instructions(services.briefings, principal())[:512]
    assert "get_context" in opening and "remember" in opening
    assert "remember" not in instructions.instructions(services.briefings, principal(read_only=True))
