from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.memories.conflicts.rules import Reason, conflict

SETS = sorted(Path(__file__).parent.glob("conflict_pairs*.txt"))


def flagged_share(path, label):
    rows = [line.split(" | ") for line in path.read_text(encoding="utf-8").splitlines() if line[0] != "#"]
    assert len(rows) >= 100
    verdicts = [bool(conflict(old, new)) for given, _, old, new in rows if given == label]
    return sum(verdicts) / len(verdicts)


@pytest.mark.parametrize("path", SETS, ids=lambda path: path.stem)
def test_most_conflicts_and_few_compatible_pairs_are_flagged(path):
    assert flagged_share(path, "conflict") >= 0.8
    assert flagged_share(path, "compatible") <= 0.15


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("port 8080", "port 9090", Reason.NUMBER),
        ("The freezer is at -5 degrees.", "The freezer is at 5 degrees.", Reason.NUMBER),
        ("The launch is on Tuesday.", "The launch is on Thursday.", Reason.DATE),
        ("Alice is the team lead.", "Bob is the team lead.", Reason.NAME),
        ("The user prefers tabs.", "The user prefers spaces.", Reason.VALUE),
        ("The build isn’t reproducible.", "The build is reproducible.", Reason.NEGATION),
        ("Caching is enabled.", "Caching is disabled.", Reason.OPPOSITE),
    ],
)
def test_the_reason_names_what_changed(old, new, reason):
    assert conflict(old, new) == conflict(new, old) == reason


def test_one_sentence_of_a_longer_memory_can_conflict():
    old = "Staging runs Debian. The staging server listens on port 8080. Ask Ola for access."
    assert conflict(old, "The staging server listens on port 9090.") == Reason.NUMBER


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The port is 8080.", "Is the port 9090?"),
        ("Mel: My flat is in Leeds.", "Jon: My flat is in Derby."),
        ("The fee is 5 euros.", "The fee is 5 euros. The fee is 8 euros."),
        ("The key is [REDACTED:openai].", "The key is [REDACTED:github]."),
    ],
)
def test_questions_speakers_repeats_and_markers_do_not_conflict(old, new):
    assert conflict(old, new) is None


WORDS = (
    "the is not 5 5pm am may 3rd v1.2 -4 ² ٣ , : % from to now over on use Bob 不 tabs spaces 1e9 one k . \n"
)
TEXTS = st.text() | st.lists(st.sampled_from(WORDS.split(" ")), max_size=12).map(" ".join)


@given(TEXTS, TEXTS)
def test_any_text_can_be_compared_and_none_conflicts_with_itself(one, other):
    assert conflict(one, other) in (None, *Reason)
    assert conflict(one, one) is None


@pytest.mark.parametrize("text", ["9" * 300_000, "a-" * 150_000, "not 1 " * 50_000, "1st " + "²" * 5000])
def test_long_odd_text_is_compared(text):
    assert conflict(text, text + " more") is None
