import math
from datetime import timedelta
from itertools import islice

import pytest

from gateway.domain.times import parse_time
from gateway.style.runs import beats, weekly


@pytest.mark.parametrize(
    ("loss", "promoted"), [(1.9, True), (1.98, True), (1.981, False), (2.5, False), (math.nan, False)]
)
def test_promotion_needs_the_whole_margin(loss, promoted):
    assert beats(loss, 2.0, 0.02) is promoted


@pytest.mark.parametrize(
    ("start", "last_run", "first"),
    [
        ("2026-10-07T12:00", None, "2026-10-11T02:00"),
        ("2026-10-11T01:59", "2026-10-04T02:00", "2026-10-11T02:00"),
        ("2026-10-11T09:00+08:00", None, "2026-10-11T02:00"),
        ("2026-10-12T09:00", "2026-09-20T02:00", "2026-10-12T09:00"),
    ],
)
def test_runs_come_on_sunday_at_two_and_a_missed_one_is_made_up_once(start, last_run, first):
    now = parse_time(start)

    def sleep(seconds):
        nonlocal now
        now += timedelta(seconds=seconds)

    slots = weekly(lambda: now, last_run and parse_time(last_run), print, sleep)
    assert [now for _ in islice(slots, 2)] == [parse_time(first), parse_time("2026-10-18T02:00")]
