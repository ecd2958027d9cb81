from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.accounts import policy
from gateway.domain.records import Draft
from gateway.memories.editing import Edit
from gateway.memories.queries import Mode, Query
from gateway.memories.sql.filters import Filter
from tests.bench.datasets import everyday_notes
from tests.support.embedding import model  # noqa: F401

LITERALS = {
    "multi-agent": ("We built a multi-agent planner.", "Each agent is multi talented, agent by agent."),
    "POL-358": ("POL-358 is about the export.", "POL-385 has 358 comments."),
    "don't": ("Please don't restart it.", "Don took the T line."),
    "GB/s": ("The link does 4 GB/s at best.", "It holds 4 GB."),
    "20.04": ("The agents run 20.04 still.", "Due on 04/20."),
    "C++": ("The engine is in C++ for speed.", "C is a language."),
    "C#": ("The tool is in C# for now.", "Vitamin C."),
    "a:b": ("Write the ratio as a:b there.", "Plan a or plan b."),
    "AND": ("Filters are joined with AND by default.", "Salt and pepper and oil."),
    "*": ("Use * to match any file.", "A star."),
    '"': ('The screen is 27" wide.', "A quote."),
}


@pytest.fixture
def remember(services, owner):
    return lambda content, by=owner, **fields: (
        services.memories.remember(by, Draft(content=content, **fields)).memory
    )


@pytest.fixture
def recall(services, owner):
    def contents(text, by=owner, **fields):
        return [memory.content for memory in services.reader.recall(by, Query(text=text, **fields)).memories]

    return contents


class TestKeywords:
    def test_a_rare_word_outweighs_a_common_one(self, remember, recall):
        for content in ("The heron flew.", "The server is slow.", "The server is new.", "A server broke."):
            remember(content)
        assert recall("heron server")[0] == "The heron flew."

    @settings(max_examples=25)
    @given(st.text(st.characters(exclude_categories=("Cs",)) | st.sampled_from(" '\"\\:&|!*()-\0a")))
    def test_no_text_breaks_an_engines_query_language(self, services, owner, remember, text):
        stored = remember(f"heron {text}")
        found = services.search.rank(stored.content, Filter(owner), Mode.KEYWORD, 100)
        assert stored.id in [hit.memory.id for hit in found]
        services.search.rank(text, Filter(owner), Mode.KEYWORD, 5)

    def test_a_title_is_searched(self, remember, recall):
        remember("Turn it off and on.", title="Router trouble")
        assert recall("router") == ["Turn it off and on."]

    def test_without_a_model_every_mode_goes_by_keywords(self, services, remember, recall):
        remember("The heron flew.")
        assert [recall("heron", mode=mode) for mode in Mode] == [["The heron flew."]] * 3
        assert (services.search.state, services.search.backlog()) == ("keyword", 0)

    def test_what_a_client_cannot_read_does_not_move_its_scores(
        self, services, remember, principal, stranger
    ):
        limited = principal(scopes=("work",))
        remember("The heron flew.", scope="work")
        remember("The otter swam.", scope="work")

        def scores():
            return [
                hit.score for hit in services.search.rank("heron otter", Filter(limited), Mode.KEYWORD, 5)
            ]

        before = scores()
        remember("A heron at home.", scope="home")
        remember("Another heron.", by=stranger, scope="work")
        assert scores() == before

    def test_each_change_by_another_process_shows_in_the_next_search(self, open_with, owner, recall):
        def both():
            return recall("heron"), recall("heron", tags=("bird",))

        assert both() == ([], [])
        with open_with() as other:
            first = other.memories.remember(owner, Draft(content="A heron.")).memory
            assert both() == (["A heron."], [])
            other.memories.update(owner, first.id, Edit(tags=("bird",)))
            assert both() == (["A heron."], ["A heron."])
            second = other.memories.update(owner, first.id, Edit(content="Two herons.")).memory
            assert both() == (["Two herons."], ["Two herons."])
            other.memories.forget(owner, second.id)
            assert both() == ([], [])
            other.memories.forget(owner, second.id, undo=True)
            assert both() == (["Two herons."], ["Two herons."])

    def test_a_burst_of_writes_between_two_searches_is_seen(self, services, owner, remember, recall):
        remember("The first heron.")
        assert len(recall("heron")) == 1
        drafts = [
            policy.authorize_and_redact(owner, Draft(content=f"Heron number {n}"), services.core.cleaner)
            for n in range(600)
        ]
        with services.core.db.write() as tx:
            for draft in drafts:
                services.writer.add(tx, owner, draft)
        assert recall("heron 599")[0] == "Heron number 599"

    def test_a_long_memory_does_not_crowd_out_the_others(self, remember, recall):
        remember("A heron stood by a grey heron pond. " * 3000)
        remember("Once, among a great many other birds of the marsh, we saw a heron.")
        assert len(recall("heron pond")) == 2

    def test_disuse_breaks_a_tie_but_does_not_beat_a_better_match(self, remember, recall, clock):
        remember("Heron pond depth")
        remember("Otter river")
        clock.advance(days=400)
        remember("Heron sighting")
        remember("Otter lake")
        assert recall("otter")[0] == "Otter lake"
        assert recall("heron pond")[0] == "Heron pond depth"

    def test_of_two_in_conflict_the_newer_comes_first(self, remember, recall, clock):
        remember("The staging server listens on port 8080.")
        clock.advance(minutes=1)
        remember("The staging server listens on port 9090.")
        assert "9090" in recall("staging server port 8080")[0]

    def test_similar_needs_more_than_a_stray_word(self, services, owner, remember):
        close = remember("The staging server listens on port 8080.")
        remember("A glass of port goes well with blue cheese.")
        hits = services.search.similar(Filter(owner), "The staging server listens on port 9090.", 5)
        assert [hit.memory.id for hit in hits] == [close.id]


class TestWithTheModel:
    @pytest.fixture
    def services(self, open_with, model):  # noqa: F811
        with open_with(embedding_model=model) as services:
            yield services

    def test_a_memory_is_found_by_meaning_the_moment_it_is_stored(self, remember, recall):
        remember("Deployments are frozen on Fridays.")
        remember("Drives a Skoda Octavia estate.")
        assert recall("what car do I own")[0] == "Drives a Skoda Octavia estate."
        assert recall("what car do I own", mode=Mode.KEYWORD) == []

    def test_the_literal_match_ranks_first(self, remember, recall):
        for pair in LITERALS.values():
            for content in pair:
                remember(content)
        for mode in (Mode.HYBRID, Mode.KEYWORD):
            assert {query: recall(query, mode=mode)[0] for query in LITERALS} == {
                query: pair[0] for query, pair in LITERALS.items()
            }

    def test_text_without_spaces_or_with_accents_is_found(self, remember, recall):
        for content in ("今天玩成语接龙游戏", "我的猫很可爱", "İstanbul", "Perşembe", "Ankara"):
            remember(content)
        firsts = [recall(query)[0] for query in ("成语", "istanbul", "persembe")]
        assert firsts == ["今天玩成语接龙游戏", "İstanbul", "Perşembe"]

    def test_everyday_notes_are_found_in_other_words_and_gibberish_finds_none(self, remember, recall):
        notes = everyday_notes()
        for note in notes.notes:
            remember(note.content, occurred_at=note.occurred_at)
        recall("first", mode=Mode.SEMANTIC)
        found = [asked.evidence[0].content in recall(asked.text) for asked in notes.questions]
        assert sum(found) >= 0.85 * len(found)
        for gibberish in ("xqzv wkjh", "asdfghjkl", "zxqv blorptastic fnord", "qwertyuiop", "k3j4h5g6f7"):
            assert [recall(gibberish, mode=mode) for mode in Mode] == [[], [], []]

    @pytest.mark.parametrize(
        "query",
        [
            "spare key",
            pytest.param(
                "how can I get into the house when locked out",
                marks=pytest.mark.xfail(
                    reason="The default model finds the short note on the keyboard as near."
                ),
            ),
        ],
    )
    def test_a_sentence_deep_in_a_long_memory_is_found_and_shown(self, call, owner, remember, query):
        filler = "".join(f"Item {n} of the quarterly budget was approved without debate. " for n in range(60))
        long = remember(f"{filler}The spare door key is hidden under the blue flowerpot. {filler}")
        remember("The keyboard needs new batteries.")
        reply = call(owner, "recall", query=query)
        assert reply.id == long.id
        assert "under the blue flowerpot" in reply.bodies[0]

    def test_a_filter_applies_before_the_limit_in_every_mode(self, remember, recall, clock):
        for number in range(60):
            remember(f"Database backup plan {number}", occurred_at=clock() - timedelta(days=90))
        remember("Lunch, then a word about the backup.", occurred_at=clock() - timedelta(days=2))
        for mode in Mode:
            found = recall("database backup plan", mode=mode, after=clock() - timedelta(days=7))
            assert found == ["Lunch, then a word about the backup."]

    def test_a_date_or_a_name_in_the_query_favours_what_fits_it(self, remember, recall, clock):
        remember("The team agreed to hire a tester.", occurred_at=clock().replace(month=5))
        remember("The team agreed to move office.", occurred_at=clock() - timedelta(days=4))
        remember("The team agreed to drop the app.", occurred_at=clock().replace(month=2))
        assert "tester" in recall("what did the team agree in May 2026")[0]
        assert "office" in recall("what did the team agree last week")[0]
        remember("Priya asked Tomas for a monitor.")
        remember("Tomas asked Priya for a holiday.")
        assert "monitor" in recall("what did Priya ask for")[0]
        assert "holiday" in recall("what did Tomas ask for")[0]

    def test_pages_neither_overlap_nor_skip(self, services, owner, remember):
        stored = {remember(f"Heron sighting {n} at pond {n % 7}").id for n in range(130)}
        query = Query(text="heron at the pond", limit=30)
        services.reader.recall(owner, replace(query, mode=Mode.SEMANTIC))
        pages = [services.reader.recall(owner, query)]
        while pages[-1].more:
            pages.append(services.reader.recall(owner, replace(query, cursor=pages[-1].cursor)))
        assert sorted(memory.id for page in pages for memory in page.memories) == sorted(stored)

    def test_a_small_user_among_closer_strangers_gets_full_results(
        self, remember, recall, stranger, monkeypatch
    ):
        monkeypatch.setattr("gateway.memories.index.postgres.EXACT", 0)
        for number in range(70):
            remember(f"My car is an automobile, number {number}.", by=stranger)
        remember("Drives a Skoda Octavia estate.")
        assert recall("my car", mode=Mode.SEMANTIC) == ["Drives a Skoda Octavia estate."]
        assert len(recall("my car", by=stranger, mode=Mode.SEMANTIC)) == 10
