import re
from pathlib import Path

import pytest

from gateway.safety.cleaning import Cleaner
from tests.support.redaction_cases import MARKER, make, pieces, read_cases

cleaner = Cleaner({})


@pytest.mark.parametrize("case", read_cases(Path(__file__).with_name("with_secrets.txt")))
def test_the_value_goes_and_its_context_stays(case):
    for seed in range(5):
        parts = pieces(case, seed)
        cleaned = cleaner.clean("".join(parts))
        assert MARKER.sub("□", cleaned) == "□".join(parts[::2])
        assert cleaner.clean(cleaned) == cleaned


@pytest.mark.parametrize("case", read_cases(Path(__file__).with_name("without_secrets.txt")))
def test_talk_about_secrets_survives(case):
    assert cleaner.clean(make(case)) == make(case)


@pytest.mark.parametrize("line", ["password={} next", 'password="{}" next', "Authorization: Bearer {} next"])
def test_a_very_long_value_leaves_no_tail(line):
    cleaned = cleaner.clean(line.format("k3Z9q" * 2000))
    assert re.sub(r"\[REDACTED:[a-z-]+\]", "{}", cleaned) == line
