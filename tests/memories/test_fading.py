from datetime import UTC, datetime, timedelta

import pytest

from gateway.domain.records import DEFAULT_CONFIDENCE, MemoryType
from gateway.memories.fading import after_vote, weight

NOW = datetime(2026, 6, 1, tzinfo=UTC)


def weigh(days=0, type=MemoryType.FACT, confidence=DEFAULT_CONFIDENCE, pinned=False, uses=0):
    then = NOW - timedelta(days=days)
    return weight(type=type, confidence=confidence, pinned=pinned, uses=uses, last_touched=then, now=NOW)


def test_disuse_fades_by_elapsed_time_and_type_but_never_to_nothing():
    assert weigh() > weigh(60, MemoryType.PATTERN) > weigh(60) > weigh(60, MemoryType.WARNING)
    assert weigh(36_500, confidence=0) > 0.2


def test_preferences_and_pins_do_not_fade():
    assert weigh(3650, MemoryType.PREFERENCE) == weigh(3650, pinned=True) == pytest.approx(1)


def test_reads_slow_fading_and_earn_no_trust():
    assert weigh(60, uses=20) > weigh(60)
    assert weigh(uses=10_000) == weigh() == weigh(-5)


def test_three_bad_votes_outweigh_any_age():
    confidence = DEFAULT_CONFIDENCE
    for _ in range(3):
        confidence = after_vote(confidence, helpful=False)
    assert weigh(confidence=confidence) < weigh(36_500)


@pytest.mark.parametrize("helpful", [True, False])
def test_confidence_stays_above_zero_and_at_most_one(helpful):
    confidence = DEFAULT_CONFIDENCE
    for _ in range(100):
        confidence = after_vote(confidence, helpful)
    assert 0 < confidence <= 1
    assert (confidence > DEFAULT_CONFIDENCE) == helpful
