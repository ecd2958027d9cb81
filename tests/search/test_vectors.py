import numpy as np

from gateway.models.embedder import unit
from gateway.search.vectors import Vectors, quantise


def clustered(count, dimensions=200):
    """Like a real model's: one direction that all share, then topics."""
    chance = np.random.default_rng(0)
    topics = chance.normal(size=(300, dimensions))
    rows = 3 * chance.normal(size=dimensions) + topics[np.arange(count) % 300]
    return unit((rows + chance.normal(size=rows.shape)).astype(np.float32))


def filled(rows):
    vectors = Vectors(rows.shape[1])
    for part in np.array_split(rows, 7):
        vectors.extend(quantise(part))
    return vectors


def test_bytes_keep_the_cosine():
    rows = clustered(500)
    assert np.allclose(filled(rows).cosines(rows[0], np.arange(500)), rows @ rows[0], atol=0.003)


def test_a_large_scan_finds_what_an_exact_one_does_and_only_what_is_allowed():
    rows = clustered(20_000)
    vectors, allowed = filled(rows), np.arange(20_000) % 7 > 0
    for query in rows[:10]:
        found = vectors.nearest(query, allowed, 50)
        assert allowed[found].all()
        assert set(np.argsort(-(rows @ query) * allowed)[:10]) <= set(found)


def test_a_row_added_after_a_scan_is_found_by_the_next():
    rows = clustered(5001)
    vectors = filled(rows[:-1])
    vectors.nearest(rows[0], np.ones(5000, bool), 1)
    vectors.extend(quantise(rows[-1:]))
    assert vectors.nearest(rows[-1], np.ones(5001, bool), 1).tolist() == [5000]


def test_a_large_snapshot_answers_the_same_after_a_later_one_is_taken():
    rows = quantise(np.random.default_rng(3).standard_normal((2100, 64), np.float32))
    vectors = Vectors(64)
    vectors.extend(rows[:2000])
    earlier, allowed = vectors.snapshot(), np.ones(2000, np.bool_)
    query = earlier.rows(np.array([7]))[0]
    before = earlier.nearest(query, allowed, 10)
    vectors.extend(rows[2000:])
    assert vectors.snapshot().count == 2100
    assert earlier.nearest(query, allowed, 10).tolist() == before.tolist()
