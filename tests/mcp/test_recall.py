"""What a search's reply holds besides its best matches, and what it leaves out."""

import pytest

from gateway.domain.principal import ToolSet
from gateway.memories.index import profile
from gateway.memories.queries import Query
from tests.support.embedding import model  # noqa: F401

HERON = "projects/heron"


def unsure(reply):
    return "\nNo close match" in reply.text.partition("<memory ")[0]


def test_old_wording_leads_to_the_current_version_within_the_grant_and_filters(call, me, keep, principal):
    old = keep("The office is in Lisbon.", scope="work", tags=["a"])
    new = call(me, "update", id=old, content="Works remotely now.", scope="home", tags=["b"]).id
    reply = call(me, "recall", query="Lisbon")
    assert (reply.ids, reply.blocks[0]["matched"]) == ([new], "an earlier version")
    for filters in ({"scope": "work"}, {"tags": ["a"]}, {"follow": "active"}):
        assert not call(me, "recall", query="Lisbon", **filters).ids
    for scope in ("work", "home"):
        assert not call(principal(scopes=(scope,)), "recall", query="Lisbon").ids
    call(me, "forget", id=new)
    assert not call(me, "recall", query="Lisbon").ids


def test_with_no_limit_the_weak_tail_waits_behind_the_cursor(call, me, keep):
    best = keep("The grey heron nests by the pond.")
    weak = {keep(f"Pond{n}: a pond.", scope=f"s{n}") for n in range(8)}
    assert len(call(me, "recall", query="grey heron pond", limit=10).ids) == 9
    reply = call(me, "recall", query="grey heron pond")
    assert (reply.ids, 'cursor="1"' in reply) == ([best], True)
    assert set(call(me, "recall", query="grey heron pond", cursor="1").ids) == weak


def test_by_keywords_one_stray_word_is_no_close_match(call, me, keep):
    keep("Types on a split keyboard.")
    assert unsure(call(me, "recall", query="What is my blood type?"))
    assert not unsure(call(me, "recall", query="Which keyboard do I type on?"))


def test_an_unknown_scope_suggests_one_that_the_caller_may_read(call, me, keep, principal):
    keep("Deploys on Mondays.", scope=HERON)
    for arguments in ({"query": "deploys"}, {}):
        assert call(me, "recall", scope="heron", **arguments).bodies == [HERON]
    assert not call(me, "recall", scope=HERON, query="otter").blocks
    assert HERON not in call(principal(scopes=("global",)), "recall", scope="heron")


@pytest.mark.parametrize(
    ("scope", "twin"),
    [
        *((scope, True) for scope in ("heron", "project/heron", "projects/herron", "projects-heron")),
        *(
            (scope, False)
            for scope in ("projects/otter", "projects/heron/docs", "projects/heron-2", "projects")
        ),
    ],
)
def test_the_first_write_to_a_near_twin_of_a_scope_says_so(call, me, keep, scope, twin):
    keep("Deploys on Mondays.", scope=HERON)
    assert (HERON in call(me, "remember", content="Uses tabs.", scope=scope).bodies) == twin
    assert HERON not in call(me, "remember", content="Has a logo.", scope=scope).bodies


def test_absorb_says_so_too(call, me, keep):
    keep("Deploys on Mondays.", scope=HERON)
    assert HERON in call(me, "absorb", facts=["Uses tabs.", "Has a logo."], scope="heron").bodies


def test_a_closer_match_in_global_is_pointed_to_but_not_given(call, me, keep, principal):
    tabs = keep("Prefers tabs to spaces.")
    keep("Parking spaces are behind the office.", scope=HERON)
    reply = call(me, "recall", query="tabs or spaces", scope=HERON)
    assert 'scope="global"' in reply.outside
    assert tabs not in reply
    assert "global" not in call(me, "recall", query="parking spaces", scope=HERON)
    assert "global" not in call(principal(scopes=(HERON,)), "recall", query="tabs or spaces", scope=HERON)


def test_a_rejected_attempt_is_shown_to_those_who_may_see_it(call, me, principal):
    call(me, "session_start", task="Speed up the build", scope=HERON)
    call(
        me, "session_attempt", approach="Cache wheels in Redis", outcome="rejected", reason="Evicted too soon"
    )
    call(me, "session_attempt", approach="Pin Redis", outcome="promising")
    [attempt] = call(me, "recall", query="redis cache").blocks
    assert (attempt["kind"], "Evicted too soon" in attempt.body) == ("attempt", True)
    assert not call(me, "recall", query="redis cache", scope="projects/otter").blocks
    assert not call(me, "recall", query="what is the logo").blocks
    for outsider in (principal(scopes=("global",)), principal(tool_sets=(ToolSet.MEMORY,))):
        assert not call(outsider, "recall", query="redis cache").blocks


@pytest.mark.parametrize(
    "text",
    [
        "What do you know about me?",
        "tell me about myself",
        "Who am I",
        "Was weißt du über mich?",
        "私について何を知っていますか？",
    ],
)
def test_a_question_about_the_user_gives_the_profile(call, me, keep, text):
    wanted = {keep("Lives in Leeds."), keep("Prefers short answers.", type="preference")}
    keep("Nobody knows about the old router.", type="note", scope=HERON)
    keep("In Porto.", valid_until="2026-01-01")
    reply = call(me, "recall", query=text)
    assert (set(reply.ids), unsure(reply)) == (wanted, False)


@pytest.mark.parametrize(
    "text", ["What do you know about my sister?", "Who am I meeting?", "user", "profile"]
)
def test_other_questions_do_not(text):
    assert not profile.is_asked_for(text)


class TestWithTheModel:
    @pytest.fixture
    def services(self, open_with, model):  # noqa: F811
        with open_with(embedding_model=model) as services:
            yield services

    def test_a_question_that_nothing_answers_says_so_and_an_answer_is_strong(self, services, call, me, keep):
        for content in ("Drives a Skoda Octavia.", "Deployments are frozen on Fridays.", "Plays the cello."):
            keep(content)
        unknown = call(me, "recall", query="What is my blood type?")
        assert unsure(unknown) or not unknown.ids
        assert not unsure(call(me, "recall", query="What car do I own?"))
        for text, expected in {
            "Can I deploy on Friday?": ["Deployments are frozen on Fridays."],
            "Fix the typo": [],
        }.items():
            page = services.reader.recall(me, Query(text=text))
            assert [one.memory.content for one in page.found if one.strong] == expected

    def test_a_fact_that_people_seldom_store_is_not_doubted_for_that(self, call, me, keep):
        answers = {
            "What is my blood type?": "Blood group is O negative.",
            "Who is my dentist?": "Sees Dr. Okafor for her teeth, at the dental practice on Mill Lane.",
            "What is my shoe size?": "Wears size 41 shoes.",
            "When is my sister's birthday?": "Her sister Ilka was born on 3 March.",
            "Wie groß bin ich?": "Ist 1,78 m groß.",
        }
        for content in answers.values():
            keep(content)
        for question, content in answers.items():
            reply = call(me, "recall", query=question)
            assert content in reply.bodies
            assert not unsure(reply), question

    def test_the_profile_opens_with_who_the_user_is(self, call, me, keep):
        name = keep("The user's name is Teodor.")
        for number in range(15):
            keep(f"Invoice {number} was paid.")
        assert call(me, "recall", query="What do you know about me?").id == name
