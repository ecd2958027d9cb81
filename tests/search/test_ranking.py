"""The ranker alone, on passages in a list and vectors that each test chooses."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np

from gateway.models.embedder import unit
from gateway.search import ranking
from gateway.search.dates import Period
from gateway.search.ranking import QueryVector, Question
from tests.support.corpus import Listed

START = datetime(2026, 1, 1, tzinfo=UTC)
MODEL = SimpleNamespace(floor=0.2, noise=np.zeros(3, np.float32), knows=lambda text: True)


def monthly(texts, vectors=None):
    """Each passage occurred a month after the one before."""
    return Listed(texts, [START + timedelta(days=30 * n) for n in range(len(texts))], vectors)


def order(corpus, text, vector=None, **options):
    meaning = vector and QueryVector(unit(np.array(vector, np.float32)), MODEL)
    return [id for id, _ in next(ranking.rank(corpus, Question(text, meaning=meaning, **options))).passages]


def test_a_rare_word_outweighs_a_common_one():
    assert order(monthly(["a grey heron", "a slow server", "a new server"]), "heron server")[0] == 0


def test_of_equal_passages_the_later_comes_first():
    assert order(monthly(["a heron", "a heron", "an otter"]), "heron") == [1, 0]


def test_a_literal_match_beats_a_closer_meaning():
    corpus = monthly(["see POL-358", "POL has 358 notes"], [[1, 1, 0], [1, 0, 0]])
    assert order(corpus, "POL-358", [1, 0, 0]) == [0, 1]


def test_meaning_finds_what_shares_no_word_but_nothing_under_the_floor():
    corpus = monthly(["drives a Skoda", "likes tea"], [[1, 0.2, 0], [0, 0, 1]])
    assert order(corpus, "car", [1, 0, 0]) == [0]


def test_without_words_a_shared_word_counts_for_nothing():
    corpus = monthly(["drives a Skoda", "car park fees"], [[1, 0.2, 0], [0, 0, 1]])
    assert order(corpus, "car", [1, 0, 0], with_words=False) == [0]


def test_a_passage_that_awaits_its_vector_is_ranked_by_its_words():
    corpus = monthly(["likes tea", "the grey heron"], [[1, 1, 0], [0, 0, 0]])
    assert order(corpus, "grey heron", [1, 0, 0])[0] == 1


def test_a_named_period_favours_what_occurred_in_it():
    period = Period(START, START + timedelta(days=7))
    assert order(monthly(["team lunch", "team lunch"]), "lunch", period=period) == [0, 1]


def test_pools_widen_until_they_hold_every_match():
    pools = ranking.rank(monthly([f"heron {n}" for n in range(300)]), Question("heron"))
    assert [len(pool.passages) for pool in pools] == [50, 200, 300]


def test_overlap_needs_more_than_a_stray_word():
    corpus = monthly(["the staging server listens on port 8080", "port goes with blue cheese"])
    found = ranking.by_overlap(corpus, "the staging server listens on port 9090", 5)
    assert [id for id, _ in found.passages] == [0]
