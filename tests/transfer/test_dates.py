from datetime import UTC, datetime

import pytest

from gateway.domain.errors import Invalid
from gateway.transfer.dates import Ambiguous, read_date


@pytest.mark.parametrize(
    "text",
    [
        *("2026-10-25T09:12:00Z", "2026-10-25 09:12", "2026-10-25t11:12:00+02:00", "2026/10/25 9:12"),
        *("25/10/2026 09:12", "10/25/2026 9:12 AM", "25.10.2026 09:12", "2026年10月25日 09:12"),
        *("October 25th, 2026 at 9:12am", "Sun, 25 Oct 2026 09:12:00 GMT", "2026-10-25 09:12:00 UTC"),
        *("Sun Oct 25 2026 11:12:00 GMT+0200 (Central European Summer Time)", "1792919520", "1792919520000"),
    ],
)
def test_a_time_reads_the_same_however_it_is_spelled(text):
    assert read_date(text) == datetime(2026, 10, 25, 9, 12, tzinfo=UTC)


@pytest.mark.parametrize("text", ["01/02/2026", "1-2-2026", "25/10/26", "5 Oct 2026 09:12 CST"])
def test_a_date_with_two_readings_is_refused(text):
    with pytest.raises(Ambiguous):
        read_date(text)


@pytest.mark.parametrize("text", ["yesterday", "October 5", "46300", "2026-13-45", "9" * 500, "12:30"])
def test_nothing_missing_from_a_date_is_made_up(text):
    with pytest.raises(Invalid, match="Not a date"):
        read_date(text)
